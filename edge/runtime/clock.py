"""The clock for timeouts and retries. It is passed in, so that a test can move it.

Blows and IDs are stamped with the host's `now_ns` instead, which on emulated hardware moves only with the devices.
"""

import time
from collections.abc import Callable

Clock = Callable[[], float]
steady_s: Clock = time.monotonic
