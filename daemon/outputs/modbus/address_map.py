"""The table of addresses that a PLC's programmer needs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

from specvigil.daemon.catalogue import Entry
from specvigil.daemon.events import HealthState
from specvigil.daemon.outputs.modbus.settings import (
    HEARTBEAT,
    AlarmChoice,
    AlarmRegisters,
    HealthRegisters,
    ModbusSettings,
    ValueRegisters,
)

COIL_MEANINGS = {
    "maintenance": "1 begins maintenance and 0 ends it; reads 1 while it is on",
    "acknowledge": "a change from 0 to 1 acknowledges",
    "check": "a change from 0 to 1 begins the check",
}


class Row(NamedTuple):
    """One register, pair of registers or coil. Its address is counted from 0."""

    table: str
    address: int
    type: str
    name: str
    meaning: str


def address_map(settings: ModbusSettings, catalogue: Sequence[Entry]) -> Iterator[Row]:
    """Every address that is in use, in order."""
    beat = "changes several times a second while the daemon works"
    yield Row("input", HEARTBEAT, "uint16", "heartbeat", beat)
    for group in settings.registers:
        for offset, type, name, meaning in _registers(group, settings, catalogue):
            yield Row("input", group.address + offset, type, name, meaning)
    for coil in sorted(settings.coils, key=lambda each: each.address):
        what = _alarms(coil) if coil.action == "acknowledge" else _name(coil.instrument, coil.check)
        yield Row("coil", coil.address, "bit", f"{coil.action} {what}", COIL_MEANINGS[coil.action])


def _registers(
    group: ValueRegisters | HealthRegisters | AlarmRegisters,
    settings: ModbusSettings,
    catalogue: Sequence[Entry],
) -> Iterator[tuple[int, str, str, str]]:
    """Give the offset, type, name and meaning of each register in a group."""
    match group:
        case ValueRegisters():
            name = _name(group.instrument, group.point, group.model, group.value)
            unit = group.unit or group.find(catalogue)[0].quantity.unit
            what = _numbered(group.classes) or unit or "no unit"
            yield 0, f"float32 {settings.word_order}", name, f"{what}; NaN if there is no value"
            yield 2, "uint16", f"{name} status", "0 good, 1 uncertain, 2 bad or not current"
            yield 3, "uint16", f"{name} age", "seconds, up to 65535"
        case HealthRegisters():
            yield 0, "uint16", f"{group.instrument} health", _numbered(get_args(HealthState))
            yield 1, "uint16", f"{group.instrument} maintenance", "1 while it is on"
        case AlarmRegisters():
            yield 0, "uint16", f"{_alarms(group)} level", "0 none, 1 low, 2 medium, 3 high"
            yield 1, "uint16", f"{_alarms(group)} unacknowledged", "how many"


def _name(*parts: str | None) -> str:
    return "/".join(filter(None, parts))


def _alarms(choice: AlarmChoice) -> str:
    return _name(choice.instrument, choice.point, choice.alarm or "all alarms")


def _numbered(names: Sequence[str]) -> str:
    return ", ".join(f"{number} {name.replace('_', ' ')}" for number, name in enumerate(names))
