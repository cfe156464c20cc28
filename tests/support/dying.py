"""Runs tapstone, and kills it just before its Nth step of making a file durable once it is ready.

python tests/support/dying.py N ARGUMENTS...
"""

import itertools
import os
import signal
import sys

from edge.cli import main
from edge.runtime.systemd import Notifier

steps, fatal_step = itertools.count(1), int(sys.argv.pop(1))


def deadly(function):
    def call(*arguments):
        if next(steps) == fatal_step:
            os.kill(os.getpid(), signal.SIGKILL)
        return function(*arguments)

    return call


def arm(_self, _state):
    os.fsync, os.replace = deadly(os.fsync), deadly(os.replace)


Notifier.send = arm
main()
