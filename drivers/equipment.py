"""What a driver and an actuator have in common."""

from abc import ABC, abstractmethod
from typing import ClassVar, Generic, TypeVar

from specvigil.common.settings import Settings

S = TypeVar("S", bound=Settings)


class Equipment(ABC, Generic[S]):
    """Something that the daemon opens, uses within a deadline, and closes.

    It is called on one thread at a time, and may be opened again after closing.
    """

    schema: ClassVar[type[Settings]] = Settings  # its own keys in the station file

    def __init__(self, settings: S) -> None:
        self.settings = settings

    @property
    def deadline(self) -> float:
        """Seconds within which any call returns or raises. Past that the daemon gives up on it."""
        return 30.0

    @abstractmethod
    def open(self) -> str:
        """Connect, and say in a line what was found."""

    @abstractmethod
    def close(self) -> None:
        """Disconnect. Safe to call when it is not open."""
