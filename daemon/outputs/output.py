"""What every sink is. Order, retries and back-off belong to `Delivery`."""

from collections.abc import Sequence
from typing import Protocol

from specvigil.daemon.records import Record

RUNNING = "Check that the server runs, and the host and port in url"


class UnavailableError(Exception):
    """The server takes nothing just now. The message says what to fix."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RefusedError(Exception):
    """The server objects to something in a batch, without saying what."""


class Sink(Protocol):
    name: str
    batch: int  # the most records in one write
    linger: float  # seconds to let records gather, once the sink has caught up

    def connect(self) -> None: ...

    def write(self, records: Sequence[Record]) -> dict[int, str]:
        """Return when the server has answered for each, with its refusals by position.

        It is also called with no records, when idle and at the end, to keep the link up to date.
        """
        ...

    def close(self) -> None: ...
