"""Reads the registers from the present, at the moment that they are asked for."""

import math
import struct
from collections.abc import Sequence

from specvigil.common.errors import InputError
from specvigil.common.quantities import STATUSES
from specvigil.daemon.catalogue import Entry
from specvigil.daemon.events import AlarmChange
from specvigil.daemon.outputs.modbus.settings import (
    HEARTBEAT,
    AlarmChoice,
    AlarmRegisters,
    HealthRegisters,
    ModbusSettings,
    ValueRegisters,
)
from specvigil.daemon.present import Present, Value

LARGEST = 0xFFFF  # in a register. Two of them are a NaN, so it also fills the gaps in a block
LARGEST_FLOAT = 3.4e38
HIGHEST_LEVEL = 3


def chosen_alarms(choice: AlarmChoice, present: Present) -> list[AlarmChange]:
    """The present state of each alarm that a register or a coil stands for."""
    return [
        alarm
        for alarm in present.events(AlarmChange, choice.instrument)
        if choice.alarm in (None, alarm.name) and choice.point in (None, alarm.point)
    ]


class Registers:
    """The registers of one server."""

    def __init__(self, settings: ModbusSettings, present: Present) -> None:
        self._settings, self._present = settings, present
        self._groups = settings.registers
        self._catalogue: Sequence[Entry] = ()
        self._found: dict[int, tuple[Entry, float]] = {}  # by address, from that catalogue

    def read(self, address: int, count: int) -> list[int] | None:
        """A block of registers, or None if it holds none that is in use."""
        words = {}
        if address == HEARTBEAT:
            words[HEARTBEAT] = int(self._present.moved_at * 10) & LARGEST
        for group in self._groups:
            if address - group.width < group.address < address + count:
                words.update(enumerate(self._words(group), group.address))
        return [words.get(at, LARGEST) for at in range(address, address + count)] if words else None

    def _words(self, group: ValueRegisters | HealthRegisters | AlarmRegisters) -> list[int]:
        present = self._present
        match group:
            case ValueRegisters():
                return self._value_words(group)
            case HealthRegisters():
                health = present.health(group.instrument)
                return [health.code, int(present.in_maintenance(group.instrument))]
            case AlarmRegisters():
                alarms = chosen_alarms(group, present)
                level = max((alarm.level for alarm in alarms), default=0)
                waiting = sum(not alarm.acknowledged for alarm in alarms)
                return [level if present.moving else HIGHEST_LEVEL, waiting]

    def _value_words(self, group: ValueRegisters) -> list[int]:
        value, factor = self._value(group)
        if value.value is None or value.status == "bad":
            number = math.nan
        elif isinstance(value.value, str):
            number = group.classes.index(value.value) if value.value in group.classes else math.nan
        else:
            number = value.value * factor
        usable = abs(number) < LARGEST_FLOAT
        words = struct.unpack(">HH", struct.pack(">f", number if usable else math.nan))
        age = value.age
        return [
            *(words if self._settings.word_order == "high-first" else reversed(words)),
            STATUSES.index(value.status if usable else "bad"),
            LARGEST if age is None else min(int(age), LARGEST),
        ]

    def _value(self, group: ValueRegisters) -> tuple[Value, float]:
        if self._catalogue is not self._present.catalogue:  # after a reload
            self._catalogue, self._found = self._present.catalogue, {}
        if group.address not in self._found:
            try:
                self._found[group.address] = group.find(self._catalogue)
            except InputError:
                return Value(), 1.0
        entry, factor = self._found[group.address]
        return self._present.value(entry, group.point), factor
