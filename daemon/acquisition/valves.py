"""Moves an instrument's actuator within its deadline, and knows where it stands."""

import logging
import threading
from concurrent.futures import Future
from contextlib import closing

from specvigil.config.station_file import ActuatorChoice
from specvigil.daemon.host.deadline import GRACE, in_background
from specvigil.daemon.records import describe_error
from specvigil.drivers.driver import InstrumentError

log = logging.getLogger(__name__)


class Valves:
    """An actuator, opened anew for each move, as a device may drop a link that is idle."""

    def __init__(self, choice: ActuatorChoice) -> None:
        self.name, self.rest = choice.name, choice.rest
        self.position: str | None = None  # None while it is unknown
        self._choice = choice
        self._moving: Future[None] | None = None
        self._released = False
        self._lock = threading.RLock()

    def move(self, position: str) -> None:
        """Return once the device has confirmed a position, or raise InstrumentError."""
        with self._lock:
            if self._released:
                raise InstrumentError("the instrument is being stopped")
            self.position = None
            # A move that hangs may yet happen, and would undo any that was confirmed meanwhile.
            if self._moving and not self._moving.done():
                raise InstrumentError("an earlier move still hangs. Check the device and its cable")
            try:
                actuator = self._choice.type(self._choice.settings)

                def open_and_move() -> None:
                    with closing(actuator):
                        actuator.open()
                        actuator.move(position)

                self._moving = in_background(open_and_move)
                self._moving.result(2 * actuator.deadline + GRACE)
            except (InstrumentError, OSError) as error:
                raise InstrumentError(str(error) or "no answer. Check it, and its cable") from None
            except Exception as error:  # a plug-in's own bug
                raise InstrumentError(f"its driver failed: {describe_error(error)}") from error
            self.position = position

    def release(self) -> None:
        """From any thread, go to rest, and make no further move."""
        with self._lock:
            try:
                if not self._released and self.position != self.rest:
                    self.move(self.rest)
            except InstrumentError as error:
                log.error("%s did not return to %s: %s", self.name, self.rest, error)
            self._released = True
