"""Readings and contacts from a Modbus transmitter, I/O module or PLC."""

import math
import struct
from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, model_validator

from specvigil.common.settings import Settings
from specvigil.drivers.driver import Driver, SampleError
from specvigil.drivers.modbus_link import Address, BitTable, LinkSettings, ModbusLink, RegisterTable
from specvigil.spectra.jumps import StepFilter
from specvigil.spectra.spectrum import Spectrum

NumberType = Literal["float32", "float64", "int16", "uint16", "int32", "uint32"]
FORMATS = {
    "float32": ">f",
    "float64": ">d",
    "int16": ">h",
    "uint16": ">H",
    "int32": ">i",
    "uint32": ">I",
}
NO_VALUE = {"int16": -(2**15), "int32": -(2**31)}  # what devices send in place of NaN


class Register(Settings):
    """One number in a device's registers. The reading is that number × `scale` + `offset`."""

    address: Address
    table: RegisterTable = "input"
    type: NumberType = "float32"
    word_order: Literal["high-first", "low-first"] = "high-first"
    scale: float = 1
    offset: float = 0
    unit: str | None = Field(None, min_length=1)
    minimum: float | None = None  # a reading beyond these is a broken sensor or wire
    maximum: float | None = None
    max_step: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.scale == 0:
            raise ValueError("scale cannot be 0")
        if self.address + self.count > 65536:
            raise ValueError(f"a {self.type} at {self.address} runs past the last register")
        if self.minimum is not None and self.maximum is not None and self.minimum >= self.maximum:
            raise ValueError("minimum must be below maximum")
        return self

    @property
    def count(self) -> int:
        """How many registers the number takes."""
        return struct.calcsize(FORMATS[self.type]) // 2

    def decode(self, data: bytes) -> float:
        """Turn the registers' bytes into the reading. A ValueError says why there is none."""
        words = [data[at : at + 2] for at in range(0, len(data), 2)]
        if self.word_order == "low-first":
            words.reverse()
        (number,) = struct.unpack(FORMATS[self.type], b"".join(words))
        value = float(number * self.scale + self.offset)
        if not math.isfinite(value) or number == NO_VALUE.get(self.type):
            raise ValueError("has no value")
        if self.minimum is not None and value < self.minimum:
            raise ValueError(f"is below its minimum of {self.minimum:g}")
        if self.maximum is not None and value > self.maximum:
            raise ValueError(f"is above its maximum of {self.maximum:g}")
        return value


class Contact(Settings):
    """A contact that reads 0 or 1, or several in a row that make a binary number."""

    address: Address
    table: BitTable = "discrete"
    invert: bool = False
    bits: int = Field(1, ge=1, le=16)  # the first is the lowest

    def decode(self, bits: list[bool]) -> float:
        """Turn the contacts' states into the reading."""
        return float(sum(2**place for place, on in enumerate(bits) if on != self.invert))


class ModbusSettings(LinkSettings):
    """A device, and its readings by name."""

    registers: dict[str, Register] = Field(default_factory=dict)
    contacts: dict[str, Contact] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _named_once(self) -> Self:
        if not (self.registers or self.contacts):
            raise ValueError("give registers or contacts to read")
        if both := sorted(self.registers.keys() & self.contacts.keys()):
            raise ValueError(f"{both[0]!r} is both a register and a contact. Rename one")
        return self


class Modbus(Driver[ModbusSettings]):
    """Reads every register and contact at each poll. It never writes."""

    schema = ModbusSettings
    _link: ModbusLink | None = None
    _problems: Sequence[str] = ()  # with the registers that were last read

    @classmethod
    def readings(cls, settings: ModbusSettings) -> list[str]:
        return [*settings.registers, *settings.contacts]

    @classmethod
    def units(cls, settings: ModbusSettings) -> dict[str, str]:
        return {name: each.unit for name, each in settings.registers.items() if each.unit}

    @classmethod
    def names_samples(cls, settings: ModbusSettings) -> bool:
        return False

    @property
    def deadline(self) -> float:
        return self.settings.longest_time(len(self.readings(self.settings)))

    def open(self) -> str:
        self.close()
        self._link = ModbusLink(self.settings)
        self._filters = {
            name: StepFilter(register.max_step)
            for name, register in self.settings.registers.items()
            if register.max_step
        }
        found = [f"{name} = {value:g}" for name, value in self._read().items()]
        return f"{self.settings.place}: {', '.join([*found, *self._problems])}"

    def acquire(self) -> Spectrum:
        readings = self._read()
        if not readings:
            raise SampleError("; ".join(self._problems))
        doubts = {}
        for name in self._filters.keys() & readings.keys():
            readings[name] = self._filters[name](readings[name])
            if doubt := self._filters[name].doubt():
                doubts[name] = doubt
        return Spectrum(readings=readings, reading_doubts=doubts)

    def advice(self) -> str | None:
        return "; ".join(self._problems) or None

    def close(self) -> None:
        self._problems = []
        if self._link:
            self._link.close()
            self._link = None

    def _read(self) -> dict[str, float]:
        assert self._link
        readings, problems = {}, []
        for name, register in self.settings.registers.items():
            data = self._link.read_registers(register.table, register.address, register.count)
            try:
                readings[name] = register.decode(data)
            except ValueError as problem:
                problems.append(f"{name} {problem}")
        for name, contact in self.settings.contacts.items():
            bits = self._link.read_bits(contact.table, contact.address, contact.bits)
            readings[name] = contact.decode(bits)
        self._problems = problems
        return readings
