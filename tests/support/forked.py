"""Starts a Python script as a process of its own, without paying for NumPy's and SciPy's imports each time.

A server imports the libraries once, and forks for each script. Tapstone itself is imported afresh every time.
All scripts share the server's hash seed, and whatever the libraries read from its environment.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import cache

LIBRARIES = """
    cryptography.hazmat.primitives.serialization flask joblib matplotlib.figure msgspec paho.mqtt.client rich.progress
    scipy.io scipy.ndimage scipy.optimize scipy.signal soundfile typer yaml
"""


class Forked:
    """Like subprocess.Popen, for a script whose output goes to files."""

    def __init__(self, command, stdout, stderr, cwd="."):
        self.command, self.returncode = list(map(str, command)), None
        self._reports, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        request = json.dumps([self.command, os.path.realpath(cwd), dict(os.environ)]).encode()
        with theirs:
            socket.send_fds(_server(), [request], [stdout.fileno(), stderr.fileno(), theirs.fileno()])
        self.pid = int(self._reports.recv(32))

    def poll(self, timeout=0):
        if self.returncode is None and select.select([self._reports], [], [], timeout)[0]:
            with self._reports:
                self.returncode = int(self._reports.recv(32))
        return self.returncode

    def wait(self, timeout):
        if self.poll(timeout) is None:
            raise subprocess.TimeoutExpired(self.command, timeout)
        return self.returncode

    def send_signal(self, how):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, how)


def run(command, timeout, cwd="."):
    """Like subprocess.run, with the output captured as text."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        process = Forked(command, stdout, stderr, cwd)
        try:
            status = process.wait(timeout)
        finally:
            process.send_signal(signal.SIGKILL)
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(command, status, stdout.read(), stderr.read())


@cache
def _server():
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        command = [sys.executable, "-P", __file__, str(theirs.fileno())]
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
    atexit.register(server.wait)
    atexit.register(ours.close)  # this runs first, and ends the server
    return ours


def _fork_for_each(requests):
    """Returns a request and its output files, in the process that is to run it."""
    while True:
        request, descriptors, *_ = socket.recv_fds(requests, 2**18, 3)
        with suppress(ChildProcessError):  # reaping adds the scripts' processor time to that of the test run
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        if not request:
            sys.exit()
        if not os.fork():
            break
        for descriptor in descriptors:
            os.close(descriptor)

    # This process stays to report the script's exit status, which only a parent can learn.
    requests.close()
    *outputs, reports = descriptors
    if pid := os.fork():
        with suppress(BrokenPipeError):
            os.write(reports, b"%d" % pid)
            os.write(reports, b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        os._exit(0)
    os.close(reports)
    return json.loads(request), outputs


def _serve():
    for name in LIBRARIES.split():
        importlib.import_module(name)
    gc.freeze()  # or each script's collector would copy all of the server's memory
    (sys.argv, folder, environment), outputs = _fork_for_each(socket.socket(fileno=int(sys.argv[1])))
    for standard, descriptor in enumerate(outputs, start=1):
        os.dup2(descriptor, standard)
        os.close(descriptor)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    os.nice = lambda _: 0  # the trainer gives way to other work, and the other tests would starve it
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    _serve()
