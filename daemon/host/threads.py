"""The daemon's threads. If any dies of an error, the daemon stops rather than run on half dead."""

import logging
import threading
import time
from collections.abc import Callable, Iterable

log = logging.getLogger(__name__)


class Threads:
    """Starts threads, and keeps the first error that ends one."""

    def __init__(self) -> None:
        self.error: BaseException | None = None

    def start(self, name: str, work: Callable[[], object]) -> threading.Thread:
        """Run `work` on a new thread."""

        def guarded() -> None:
            try:
                work()
            except BaseException as error:
                log.exception("the thread %s failed", name)
                self.error = self.error or error

        # A daemon thread, so that one stuck in a driver cannot hold up the exit.
        thread = threading.Thread(target=guarded, name=name, daemon=True)
        thread.start()
        return thread


def join(threads: Iterable[threading.Thread], seconds: float) -> None:
    """Wait for threads to end, for some seconds in all."""
    until = time.monotonic() + seconds
    for thread in threads:
        thread.join(max(0, until - time.monotonic()))
