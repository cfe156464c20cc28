"""An arm64 machine in QEMU, whose disks forget at a power cut whatever was not flushed."""

import json
import socket
import subprocess
import threading
from contextlib import suppress

from tests.support.processes import eventually

PATIENCE_S = 600  # emulation on a busy computer is slow
KERNEL_OPTIONS = "console=ttyAMA0 quiet systemd.show_status=0 systemd.journald.forward_to_console=1"


class PowerCut(Exception):
    """The machine has gone."""


class Disk:
    """Serves an image through a write cache. Killing QEMU alone would keep the writes that a card may lose."""

    def __init__(self, image, on_cut):
        self.socket, self._on_cut = image.with_suffix(".socket"), on_cut
        self.writes = self.unflushed = 0
        self.fatal_write = None
        self.socket.unlink(missing_ok=True)
        # A write takes some milliseconds, as on a card, so a cut can fall between it and its flush.
        command = ["nbdkit", "--exit-with-parent", "--unix", self.socket, "--filter=log", "--filter=delay"]
        command += ["--filter=cache", "file", image, "logfile=/dev/stdout", "delay-write=5ms", "cache=writeback"]
        self.server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.watcher = threading.Thread(target=self._watch, daemon=True)
        self.watcher.start()
        eventually(self.socket.exists)

    def _watch(self):
        for line in self.server.stdout:
            if "...Flush" in line:
                self.unflushed = 0
            elif "...Write" in line:
                self.writes += 1
                self.unflushed += 1
                if self.writes == self.fatal_write:
                    self._on_cut()


class Machine:
    def __init__(self, kernel, folder):
        self._canary, self._qemu = folder / "canary.img", None
        self._canary.write_bytes(bytes(2**20))
        self.card = Disk(folder / "card.img", self.cut_power)
        self._disks = [self.card, Disk(self._canary, self.cut_power)]
        ours, theirs = socket.socketpair()
        ours.settimeout(PATIENCE_S)
        self._port = ours.makefile("rw")
        # With icount, the machine's clock counts instructions, 10^9 a second, so a busy host causes no overrun.
        command = ["qemu-system-aarch64", "-nodefaults", "-M", "virt", "-cpu", "cortex-a76", "-m", "1G"]
        command += ["-icount", "shift=0", "-display", "none", "-serial", "stdio", "-append", KERNEL_OPTIONS]
        command += ["-kernel", kernel / "vmlinuz", "-initrd", kernel / "initramfs.cpio"]
        command += ["-nic", "none", "-netdev", "user,id=net,ipv6=off", "-device", "virtio-net-pci,netdev=net,romfile="]
        command += ["-chardev", f"socket,id=bench,fd={theirs.fileno()}", "-device", "virtio-serial-pci"]
        command += ["-device", "virtserialport,chardev=bench"]
        for disk in self._disks:
            command += ["-drive", f"if=virtio,format=raw,file=nbd:unix:{disk.socket}"]
        with theirs, ours, (folder / "console.log").open("a") as log:
            self._qemu = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, pass_fds=[theirs.fileno()]
            )

    def ask(self, *request):
        """Have guest/opt/bench.py call one of its functions."""
        with suppress(ConnectionError):
            print(json.dumps(request), file=self._port, flush=True)
            if (answer := self._port.readline()).endswith("\n"):
                return json.loads(answer)
        raise PowerCut

    def shell(self, command):
        status, output = self.ask("shell", command)
        assert status == 0, f"{command}: {output}"
        return output

    def wait(self, probe):
        """The probe's first true value, unless the power goes first."""

        def while_on():
            if self._qemu.poll() is not None:
                raise PowerCut
            return probe()

        return eventually(while_on, PATIENCE_S)

    def cut_power(self):
        for process in [self._qemu, *(disk.server for disk in self._disks)]:
            process.kill()

    def forgot_only_the_unflushed_canary(self):
        return self._canary.read_bytes().rstrip(b"\0") == b"x" * 4096

    def close(self):
        self.cut_power()
        self._qemu.wait()
        for disk in self._disks:
            disk.server.wait()
            disk.watcher.join()
        with suppress(ConnectionError):
            self._port.close()
