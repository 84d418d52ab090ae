"""Turns the writing of a coil into commands to the daemon."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from typing import Any

from specvigil.daemon.commands import Acknowledge, Command, Maintenance, RunCheck
from specvigil.daemon.events import MaintenanceChange
from specvigil.daemon.outputs.modbus.registers import chosen_alarms
from specvigil.daemon.outputs.modbus.settings import Coil
from specvigil.daemon.outputs.output import SendCommand
from specvigil.daemon.present import Present

log = logging.getLogger(__name__)
WHO = "modbus"  # in the audit log


class Coils:
    """The coils of one server. A PLC may write each of them again at every cycle."""

    def __init__(self, coils: Sequence[Coil], present: Present, send: SendCommand) -> None:
        self._coils = {coil.address: coil for coil in coils}
        self._present, self._send = present, send
        self._written = dict.fromkeys(self._coils, False)

    def has(self, address: int, count: int) -> bool:
        """Whether every coil of a block is in use."""
        return all(at in self._coils for at in range(address, address + count))

    def read(self, address: int, count: int) -> list[bool]:
        """Read coils. One for maintenance gives its state, and the others what was last written."""
        return [self._state(self._coils[at]) for at in range(address, address + count)]

    def _state(self, coil: Coil) -> bool:
        if coil.action == "maintenance":
            return self._present.in_maintenance(coil.instrument or "")
        return self._written[coil.address]

    def written(self, address: int, count: int) -> list[bool]:
        """What was last written, which the answer to a write must repeat."""
        return [self._written[at] for at in range(address, address + count)]

    def write(self, address: int, states: Sequence[bool]) -> None:
        """Send the commands. They are not awaited, as a check takes minutes."""
        for at, on in enumerate(states, address):
            for command in self._commands(self._coils[at], on):
                self._send(command, WHO).add_done_callback(_log_refusal)
            self._written[at] = on

    def _commands(self, coil: Coil, on: bool) -> Iterator[Command]:
        was_on = self._written[coil.address]
        if coil.action == "maintenance":
            changes = self._present.events(MaintenanceChange, coil.instrument)
            begun_by = [change.who for change in changes if change.on]
            # A PLC that writes 0 at each cycle must not end a technician's maintenance.
            own_to_end = WHO in begun_by or (was_on and not begun_by)
            already_asked = was_on and begun_by
            if (on and not already_asked) or (not on and own_to_end):
                yield Maintenance(on=on, instrument=coil.instrument)
        elif on and not was_on and coil.action == "check":
            yield RunCheck(instrument=coil.instrument, check=coil.check)
        elif on and not was_on:
            for alarm in chosen_alarms(coil, self._present):
                if not alarm.acknowledged:
                    yield Acknowledge(
                        alarm=alarm.name, instrument=alarm.instrument, point=alarm.point
                    )


def _log_refusal(answer: Future[Any]) -> None:
    if error := answer.exception():
        log.warning("a command from a Modbus coil was refused: %s", error)
