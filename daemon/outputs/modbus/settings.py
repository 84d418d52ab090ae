"""What the station file may say of a Modbus server."""

from collections.abc import Iterable, Mapping
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from specvigil.common.errors import InputError
from specvigil.common.quantities import conversion_factor
from specvigil.common.server import Host
from specvigil.common.settings import Settings
from specvigil.config.station import DAEMON, Unit
from specvigil.daemon.catalogue import Entry, find_entry
from specvigil.daemon.outputs.output import InstrumentNames

HEARTBEAT = 0  # the address of its register
LAST_ADDRESS = 65535


class Addressed(Settings):
    """Something that takes `width` registers or coils, from `address` upwards."""

    width: ClassVar[int] = 1
    address: int = Field(ge=0, le=LAST_ADDRESS)


class ValueRegisters(Addressed):
    """One of `values`: a float in two registers, its status and its age."""

    width = 4
    instrument: str
    value: str
    model: str | None = None
    point: str | None = None
    unit: Unit | None = None  # the value's own by default
    classes: list[str] = Field(default_factory=list)  # in the order of their numbers, from 0

    def find(self, catalogue: Iterable[Entry]) -> tuple[Entry, float]:
        """Its entry, and the factor to its unit. An InputError says why it cannot be served."""
        entry = find_entry(catalogue, self.instrument, self.value, self.model, self.point)
        quantity = entry.quantity
        if entry.points and not self.point:
            raise InputError(f"give its point, as one of {', '.join(entry.points)}")
        # The station file numbers the classes, so that no new model can change their meaning.
        if not set(quantity.classes) <= set(self.classes):
            names = ", ".join(f'"{name}"' for name in quantity.classes)
            raise InputError(f"number every class of {self.value!r}, as in classes = [{names}]")
        if self.classes and not quantity.classes:
            raise InputError(f"{self.value!r} is a number. Remove classes")
        factor = conversion_factor(quantity.unit or "", self.unit) if self.unit else 1.0
        if factor is None:
            own = f"is in {quantity.unit}" if quantity.unit else "has no unit"
            raise InputError(f"{self.value!r} {own}, and cannot be converted to {self.unit}")
        return entry, factor


class HealthRegisters(Addressed):
    """One of `health`: an instrument's NE 107 state, and whether it is in maintenance."""

    width = 2
    instrument: str


class AlarmChoice(Addressed):
    """Names some alarms. A key that is left out stands for all."""

    instrument: str | None = None
    alarm: str | None = None
    point: str | None = None


class AlarmRegisters(AlarmChoice):
    """One of `alarms`: the highest level among some alarms, and how many await acknowledgement."""

    width = 2


class Coil(AlarmChoice):
    """One of `coils`: a command that the PLC may give."""

    action: Literal["maintenance", "acknowledge", "check"]
    check: str | None = None

    @model_validator(mode="after")
    def _keys_of_action(self) -> Self:
        if self.action != "acknowledge" and (self.alarm or self.point):
            raise ValueError('alarm and point go with action = "acknowledge"')
        if self.action != "check" and self.check:
            raise ValueError('check goes with action = "check"')
        if self.action != "acknowledge" and not self.instrument:
            raise ValueError("give its instrument")
        return self


class ModbusSettings(Settings):
    """The keys of a Modbus [[output]]. It speaks TCP, or RTU if it has a `serial_port`."""

    host: Host = "127.0.0.1"
    port: int = Field(502, ge=1, le=65535)
    serial_port: str | None = Field(None, min_length=1)
    baud: int = Field(19200, ge=300)
    parity: Literal["none", "even", "odd"] = "even"
    stop_bits: Literal[1, 2] = 1
    device_id: int = Field(1, ge=1, le=247)
    word_order: Literal["high-first", "low-first"] = "high-first"
    values: list[ValueRegisters] = Field(default_factory=list)
    health: list[HealthRegisters] = Field(default_factory=list)
    alarms: list[AlarmRegisters] = Field(default_factory=list)
    coils: list[Coil] = Field(default_factory=list)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        given = self.model_fields_set
        if self.serial_port and {"host", "port"} & given:
            raise ValueError("give host and port for Modbus TCP, or serial_port for Modbus RTU")
        serial_keys = sorted({"baud", "parity", "stop_bits", "device_id"} & given)
        if serial_keys and not self.serial_port:
            raise ValueError(f"{serial_keys[0]} has no use without serial_port. Remove it")
        _refuse_overlaps("register", self.registers, first=HEARTBEAT + 1)
        _refuse_overlaps("coil", self.coils, first=0)
        return self

    @property
    def registers(self) -> list[ValueRegisters | HealthRegisters | AlarmRegisters]:
        """The groups of registers, in the order of their addresses."""
        return sorted([*self.values, *self.health, *self.alarms], key=lambda each: each.address)


def unknown_name(entry: Addressed, names: Mapping[str, InstrumentNames]) -> str | None:
    """Describe a name that the station lacks, and that would always read as all clear."""
    instrument, action = getattr(entry, "instrument", None), getattr(entry, "action", None)
    of_alarms = isinstance(entry, AlarmRegisters) or action == "acknowledge"
    instruments = [name for name in names if of_alarms or name != DAEMON]
    chosen = [each for name, each in names.items() if instrument in (None, name)]
    offered = {
        "instrument": instruments,
        "alarm": [name for each in chosen for name in each.alarms],
        "check": [name for each in chosen for name in each.checks],
        "point": [name for each in chosen for name in each.points],
    }
    for key, known in offered.items():
        name = getattr(entry, key, None)
        if name is not None and name not in known and (known or key != "point"):
            listed = ", ".join(sorted(set(known))) or "none"
            return f"there is no {key} {name!r}. The {key}s are: {listed}"
    return None


def _refuse_overlaps(word: str, groups: Iterable[Addressed], first: int) -> None:
    free, holder = first, "the heartbeat"
    for group in sorted(groups, key=lambda each: each.address):
        if group.address < free:
            raise ValueError(
                f"{word} {group.address} is taken by {holder}. The next free address is {free}"
            )
        free, holder = group.address + group.width, f"the entry at address {group.address}"
    if free > LAST_ADDRESS + 1:
        raise ValueError(f"{holder} runs past the last {word}, {LAST_ADDRESS}")
