"""Hands events from other threads to a service's one working thread."""

import threading
from typing import Generic, TypeVar

T = TypeVar("T")


class Inbox(Generic[T]):
    """A bounded queue. A full one makes the sender wait, so that TCP slows the broker and nothing is dropped."""

    def __init__(self, capacity: int = 1000) -> None:
        self._events: list[T] = []
        self._capacity = capacity
        self._room = threading.Condition()
        self._woken = threading.Event()

    def put(self, event: T, may_wait: bool = True) -> None:
        with self._room:
            self._room.wait_for(lambda: len(self._events) < self._capacity or not may_wait)
            self._events.append(event)
        self.wake()

    def wake(self) -> None:
        """End a `wait`. This never blocks."""
        self._woken.set()

    def wait(self, seconds: float) -> None:
        self._woken.wait(seconds)
        self._woken.clear()

    def take(self) -> list[T]:
        with self._room:
            events, self._events = self._events, []
            self._room.notify_all()
        return events
