"""Makes glibc give freed memory back to the system. With another C library, this does nothing."""

import ctypes
import platform

M_ARENA_MAX = -8  # from malloc.h
_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_one_heap() -> None:
    """Call before any thread starts. Otherwise each keeps a heap as large as its largest job, such as a block's fit."""
    if _glibc:
        _glibc.mallopt(M_ARENA_MAX, 1)


def release_free_memory() -> None:
    if _glibc:
        _glibc.malloc_trim(0)
