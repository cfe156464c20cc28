"""The one way to start, watch and stop a thread."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


class Thread:
    """Calls `work`, which must return soon after the event that it is given is set."""

    def __init__(self, name: str, work: Callable[[threading.Event], None]) -> None:
        self.name, self._stopping = name, threading.Event()
        self._thread = threading.Thread(target=work, args=(self._stopping,), name=name, daemon=True)
        self._thread.start()

    @property
    def has_died(self) -> bool:
        return not self._thread.is_alive() and not self._stopping.is_set()

    def close(self, wake: Callable[[], object] = lambda: None, patience_s: float = 5) -> None:
        """Stop the thread. `wake` ends any call that it blocks in. One that hangs in a driver is left behind."""
        self._stopping.set()
        wake()
        self._thread.join(patience_s)


class Worker:
    """Runs slow jobs in order on a thread of its own. A job's error goes to its future."""

    def __init__(self, name: str, on_done: Callable[[], None]) -> None:
        self._on_done = on_done
        self._jobs: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = queue.SimpleQueue()
        self.thread = Thread(name, self._work)

    def submit(self, job: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self._jobs.put((future, job))
        return future

    def close(self) -> None:
        self.thread.close(wake=lambda: self._jobs.put(None))

    def _work(self, _stopping: threading.Event) -> None:
        while entry := self._jobs.get():
            try:
                entry[0].set_result(entry[1]())
            except Exception as error:
                entry[0].set_exception(error)
            del entry  # a job may hold a whole model
            self._on_done()
