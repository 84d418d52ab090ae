"""The interface of an actuator. Sequences, deadlines and reconnection belong to the daemon."""

from abc import abstractmethod
from collections.abc import Collection
from typing import TypeVar

from specvigil.common.settings import Settings
from specvigil.drivers.driver import InstrumentError
from specvigil.drivers.equipment import Equipment

__all__ = ["Actuator", "InstrumentError", "Settings"]

S = TypeVar("S", bound=Settings)


class Actuator(Equipment[S]):
    """Moves among named positions. Opening and closing move nothing."""

    @classmethod
    @abstractmethod
    def positions(cls, settings: S) -> Collection[str]:
        """The names that `move` takes."""

    @abstractmethod
    def move(self, position: str) -> None:
        """Go to a position, from wherever it is, and return once the device has confirmed it.

        Otherwise raise InstrumentError. The position is then unknown.
        """

    def check_position(self, position: str) -> None:
        """Raise InstrumentError unless this is one of its positions."""
        known = self.positions(self.settings)
        if position not in known:
            raise InstrumentError(f"there is no position {position!r}. Use: {', '.join(known)}")
