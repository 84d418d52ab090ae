"""The interface of an actuator. Sequences, deadlines and reconnection belong to the daemon."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import ClassVar, Generic, TypeVar

from specvigil.common.settings import Settings
from specvigil.drivers.driver import InstrumentError

__all__ = ["Actuator", "InstrumentError", "Settings"]

S = TypeVar("S", bound=Settings)


class Actuator(ABC, Generic[S]):
    """Moves among named positions, on one thread at a time. It may be opened again after closing.

    Opening and closing move nothing.
    """

    schema: ClassVar[type[Settings]] = Settings  # the actuator's own keys in the station file

    def __init__(self, settings: S) -> None:
        self.settings = settings

    @classmethod
    @abstractmethod
    def positions(cls, settings: S) -> Collection[str]:
        """The names that `move` takes."""

    @property
    def deadline(self) -> float:
        """Seconds within which any call returns or raises. Past that the daemon gives up on it."""
        return 30.0

    @abstractmethod
    def open(self) -> str:
        """Connect, and say in a line what was found."""

    @abstractmethod
    def move(self, position: str) -> None:
        """Go to a position, from wherever it is, and return once the device has confirmed it.

        Otherwise raise InstrumentError. The position is then unknown.
        """

    @abstractmethod
    def close(self) -> None:
        """Let go of the device. Safe to call when it is not open."""

    def check_position(self, position: str) -> None:
        """Raise InstrumentError unless this is one of its positions."""
        known = self.positions(self.settings)
        if position not in known:
            raise InstrumentError(f"there is no position {position!r}. Use: {', '.join(known)}")
