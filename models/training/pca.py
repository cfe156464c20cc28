"""Principal components of rows that are too many to hold, by randomised subspace iteration (Halko et al., 2011)."""

import tempfile
from collections.abc import Iterable, Iterator

import numpy as np

from models.documents import Floats

CHUNK_BYTES = 32 * 2**20


class Spool:
    """Feature vectors in a temporary file, read back a chunk at a time."""

    def __init__(self, rows: Iterable[Floats] = ()) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115  It lives as long as the spool.
        self.count = self.width = 0
        self.extend(rows)

    def extend(self, rows: Iterable[Floats]) -> None:
        for row in rows:
            self._file.write(row.astype(np.float32).tobytes())
            self.count, self.width = self.count + 1, row.size

    def __iter__(self) -> Iterator[Floats]:
        self._file.seek(0)
        chunk_bytes = max(1, CHUNK_BYTES // (4 * self.width)) * 4 * self.width
        while chunk := self._file.read(chunk_bytes):
            yield np.frombuffer(chunk, np.float32).reshape(-1, self.width)

    def __del__(self) -> None:
        self._file.close()


def principal_axes(spool: Spool, dimensions: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The mean, and the axes as rows in order of variance."""
    mean = np.sum([chunk.sum(axis=0, dtype=float) for chunk in spool], axis=0) / spool.count
    mean = mean.astype(np.float32)
    dimensions = min(dimensions, spool.count - 1, spool.width)

    def scatter_times(basis: Floats) -> Floats:
        product = np.zeros_like(basis)
        for chunk in spool:
            centred = chunk - mean
            product += centred.T @ (centred @ basis)
        return product

    basis = rng.standard_normal((spool.width, min(dimensions + 16, spool.width)), dtype=np.float32)
    for _ in range(4):
        basis = np.linalg.qr(scatter_times(basis)).Q
    rotation = np.linalg.eigh(basis.T @ scatter_times(basis)).eigenvectors[:, ::-1]
    return mean, (basis @ rotation[:, :dimensions]).T


def project(spool: Spool, mean: Floats, axes: Floats) -> Floats:
    return np.concatenate([(chunk - mean) @ axes.T for chunk in spool])
