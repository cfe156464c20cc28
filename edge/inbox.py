"""Hands events from other threads to a service's one working thread."""

import threading
from collections import deque
from typing import Generic, TypeVar

T = TypeVar("T")


class Inbox(Generic[T]):
    """Bounded. A full inbox makes the sender wait, so that TCP slows the broker and nothing is dropped."""

    def __init__(self, capacity: int = 1000) -> None:
        self._events: deque[T] = deque()
        self._room = threading.Semaphore(capacity)
        self._woken = threading.Event()

    def put(self, event: T) -> None:
        self._room.acquire()
        self._events.append(event)
        self.wake()

    def wake(self) -> None:
        """Never waits."""
        self._woken.set()

    def wait(self, seconds: float) -> None:
        self._woken.wait(seconds)
        self._woken.clear()

    def take(self) -> list[T]:
        events = [self._events.popleft() for _ in range(len(self._events))]
        if events:
            self._room.release(len(events))
        return events
