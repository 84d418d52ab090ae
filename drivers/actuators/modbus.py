"""Valves on the coils of a Modbus I/O module or PLC."""

import time
from collections.abc import Iterable
from typing import Self

from pydantic import Field, model_validator

from specvigil.drivers.actuators.actuator import Actuator, InstrumentError
from specvigil.drivers.modbus_link import Address, BitTable, LinkSettings, ModbusLink

RECHECK = 0.05  # seconds between looks at a valve that is moving


class CoilSettings(LinkSettings):
    """For each position, the coils that are on, and the discrete inputs that then are."""

    positions: dict[str, list[Address]] = Field(min_length=1)
    feedback: dict[str, list[Address]] = Field(default_factory=dict)
    break_before_make: bool = True
    break_time: float = Field(0.2, ge=0)  # seconds between closing valves and opening others
    move_timeout: float = Field(10, gt=0)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not _all_of(self.positions.values()):
            raise ValueError("no position has a coil. List the coils that are on in each")
        if self.feedback and self.feedback.keys() != self.positions.keys():
            raise ValueError(f"feedback needs the same names as positions: {list(self.positions)}")
        seen: dict[frozenset[int], set[int]] = {}
        for name, inputs in self.feedback.items():
            coils = set(self.positions[name])
            if seen.setdefault(frozenset(inputs), coils) != coils:
                raise ValueError(f"the feedback of {name!r} is also another position's")
        return self


def _all_of(addresses: Iterable[list[int]]) -> set[int]:
    return {address for group in addresses for address in group}


class ModbusCoils(Actuator[CoilSettings]):
    """Switches off the coils that a position does not list, and then switches on its own.

    The coils are read back. With `feedback`, the valves' own switches must agree too.
    """

    schema = CoilSettings
    _link: ModbusLink | None = None

    @classmethod
    def positions(cls, settings: CoilSettings) -> list[str]:
        return list(settings.positions)

    @property
    def deadline(self) -> float:
        settings = self.settings
        bits = len(_all_of(settings.positions.values())) + len(_all_of(settings.feedback.values()))
        return 2 * settings.move_timeout + settings.break_time + settings.longest_time(4 * bits)

    def open(self) -> str:
        settings = self.settings
        self.close()
        self._link = ModbusLink(settings)
        on = self._those_on("coil", _all_of(settings.positions.values()))
        self._those_on("discrete", _all_of(settings.feedback.values()))  # to prove the addresses
        names = [name for name, coils in settings.positions.items() if set(coils) == on]
        return f"{settings.place}, set to {' or '.join(names) or 'none of its positions'}"

    def move(self, position: str) -> None:
        self.check_position(position)
        assert self._link
        settings = self.settings
        coils_on = set(settings.positions[position])
        coils_off = _all_of(settings.positions.values()) - coils_on
        inputs_on = set(settings.feedback.get(position, ()))
        inputs_off = _all_of(settings.feedback.values()) - inputs_on

        to_close = self._those_on("coil", coils_off)
        for coil in sorted(to_close):
            self._link.write_coil(coil, False)
        if settings.break_before_make:
            other_valves = _all_of(
                inputs
                for name, inputs in settings.feedback.items()
                if coils_off.intersection(settings.positions[name])
            )
            self._confirm(position, set(), to_close, set(), other_valves - inputs_on)
            if to_close:
                time.sleep(settings.break_time)
        for coil in sorted(coils_on):
            self._link.write_coil(coil, True)
        self._confirm(position, coils_on, coils_off, inputs_on, inputs_off)

    def close(self) -> None:
        if self._link:
            self._link.close()
            self._link = None

    def _those_on(self, table: BitTable, addresses: set[int]) -> set[int]:
        assert self._link
        # One at a time, as a device refuses a range that has a gap in it.
        return {address for address in sorted(addresses) if self._link.read_bits(table, address)[0]}

    def _mismatches(self, table: BitTable, on: set[int], off: set[int]) -> list[str]:
        found = self._those_on(table, on | off)
        word = "coil" if table == "coil" else "feedback input"
        return [
            f"{word} {address} stays {'on' if address in found else 'off'}"
            for address in sorted(found ^ on)
        ]

    def _confirm(
        self,
        position: str,
        coils_on: set[int],
        coils_off: set[int],
        inputs_on: set[int],
        inputs_off: set[int],
    ) -> None:
        end = time.monotonic() + self.settings.move_timeout
        while wrong := (
            self._mismatches("coil", coils_on, coils_off)
            or self._mismatches("discrete", inputs_on, inputs_off)
        ):
            if time.monotonic() > end:
                raise InstrumentError(
                    f"{self.settings.place} did not confirm {position!r} in "
                    f"{self.settings.move_timeout:g} s: {', '.join(wrong)}. "
                    "Check the valve, its air and its switch"
                )
            time.sleep(RECHECK)
