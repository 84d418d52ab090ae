"""Lets the instruments' threads calculate one at a time.

NumPy gives up the interpreter's lock in each call. Many threads at once spend their time passing it
between cores, and fall so far behind that they never catch up.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

SLOW = 0.05  # seconds, after which the others do not wait for a model


class ComputeLock:
    """A lock that nobody waits for once its holder has proved slow."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._since = 0.0

    @contextmanager
    def hold(self) -> Iterator[None]:
        """Hold the lock within a `with` block, or go on without it if its holder is slow."""
        while not (mine := self._lock.acquire(timeout=SLOW)):
            if time.monotonic() - self._since > SLOW:
                break
        if mine:
            self._since = time.monotonic()
        try:
            yield
        finally:
            if mine:
                self._lock.release()
