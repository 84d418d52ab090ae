"""Deadlines for calls into drivers and outputs, which may hang."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")
GRACE = 1.0  # seconds, so that a device's own time-out comes first and gives its own message
MOST_HUNG = 3  # threads left behind for one device, before waiting for one of them to return


class AbandonedError(Exception):
    """A call came back after its deadline. Its answer must not be used."""


def in_background(function: Callable[[], T]) -> Future[T]:
    """Call a function on a thread that can be left behind if it hangs."""
    answer: Future[T] = Future()

    def attempt() -> None:
        try:
            answer.set_result(function())
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    return answer


class Deadline:
    """Times one thread's calls. No thread can be killed, so a hung one is left behind."""

    def __init__(self) -> None:
        self.abandoned = False
        self._due: float | None = None

    def call(self, seconds: float, function: Callable[..., T], *arguments: object) -> T:
        """Call a function. If it has been given up meanwhile, raise AbandonedError."""
        self._due = time.monotonic() + seconds + GRACE
        try:
            return function(*arguments)
        finally:
            self._due = None
            if self.abandoned:
                raise AbandonedError

    def abandon_if_overdue(self) -> bool:
        """From another thread, give up a call that is late. True only the first time."""
        due = self._due
        if self.abandoned or due is None or time.monotonic() <= due:
            return False
        self.abandoned = True
        return True
