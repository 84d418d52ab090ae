"""A queue for one waiting thread, into which any thread or a signal handler may put."""

import queue
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Generic, TypeVar

T = TypeVar("T")


class Inbox(Generic[T]):
    """A queue like `queue.SimpleQueue`, whose `get` always keeps to its timeout.

    In CPython 3.11, `SimpleQueue.get` can wait for ever if it wakes with no item, as at a signal,
    and then finds that its time has passed. That happens on a busy computer.
    """

    def __init__(self) -> None:
        self._items: deque[T] = deque()
        self._arrival = threading.Lock()  # `put` only releases it, which never waits

    def put(self, item: T) -> None:
        """Add an item, and wake the waiting thread."""
        self._items.append(item)
        if self._arrival.locked():
            with suppress(RuntimeError):  # another thread has released it meanwhile
                self._arrival.release()

    def empty(self) -> bool:
        """Whether no item is waiting."""
        return not self._items

    def get(self, timeout: float = 0.0) -> T:
        """Take the oldest item, or raise `queue.Empty` if none comes within some seconds."""
        until = time.monotonic() + timeout
        while not self._items:
            left = until - time.monotonic()
            if left <= 0 or not self._arrival.acquire(timeout=left):
                raise queue.Empty
        return self._items.popleft()
