"""Reads a station file, and finds all of its mistakes in one pass."""

import difflib
import tomllib
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from specvigil.common.errors import InputError
from specvigil.common.settings import Settings
from specvigil.config.station import (
    ActuatorSettings,
    Identity,
    InstrumentSettings,
    OutputSettings,
    StationSettings,
)
from specvigil.drivers.actuators.actuator import Actuator
from specvigil.drivers.actuators.registry import find_actuator
from specvigil.drivers.driver import Driver
from specvigil.drivers.registry import find_driver

MAX_BYTES = 4_000_000
# By table: what finds its driver, and the keys that are not the driver's.
DRIVER_TABLES: dict[str, tuple[Callable[[str], Any], Collection[str]]] = {
    "instrument": (find_driver, InstrumentSettings.model_fields),
    "actuator": (find_actuator, ActuatorSettings.model_fields),
}
S = TypeVar("S", bound=Settings)
T = TypeVar("T")


@dataclass(frozen=True)
class DriverChoice:
    """An instrument's driver, and the driver's own settings."""

    type: type[Driver[Any]]
    settings: Settings

    @property
    def readings(self) -> Collection[str]:
        """The names of the readings that it says it gives."""
        return self.type.readings(self.settings)


@dataclass(frozen=True)
class ActuatorChoice:
    """An actuator's name and resting position, its driver, and the driver's own settings."""

    name: str
    rest: str
    type: type[Actuator[Any]]
    settings: Settings

    @property
    def positions(self) -> Collection[str]:
        """The names of its positions."""
        return self.type.positions(self.settings)


@dataclass(frozen=True)
class OutputTable:
    """The table of one output, whose keys are yet to be checked against its kind."""

    kind: str
    name: str
    keys: object
    where: tuple[str | int, ...]


class StationFile:
    """Gives the valid parts of a station file, and gathers the mistakes in the rest."""

    def __init__(self, path: Path, text: str | None = None) -> None:
        """Read and parse the file, or else `text`, which is what a running daemon read from it."""
        self.path = path
        self.text = text or self._read()
        self.mistakes: list[str] = []
        self._tables = self._parse()

    def _read(self) -> str:
        if self.path.stat().st_size > MAX_BYTES:
            raise InputError(f"{self.path}: over {MAX_BYTES:,} bytes, so it is not a station file")
        try:
            return self.path.read_text("utf-8-sig")
        except UnicodeError:
            raise InputError(f"{self.path}: not UTF-8 text. Save it as UTF-8") from None

    def _parse(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(
                f"{self.path}: {error}. In TOML, text needs straight quotes ('single' ones around "
                "a Windows path), numbers need a decimal point, and spaces must be plain ones"
            ) from None

    def identity(self) -> Identity:
        """Read the table [station] alone, so that the journal is found despite other mistakes."""
        identity = self.validate(Identity, self._tables.get("station", {}), "station")
        if identity is None:
            raise self.refusal()
        return identity

    def settings(self) -> StationSettings | None:
        """All the tables, or None if any has a mistake."""
        self.check_unique("[[instrument]]", self.instrument_names())
        return self.validate(StationSettings, self._tables)

    def outputs(self) -> list[OutputTable]:
        """The tables of the outputs. [mqtt] and [influx] are short for [[output]] of that kind."""
        found = [
            OutputTable(kind, kind, self._tables[kind], (kind,))
            for kind in ("mqtt", "influx")
            if kind in self._tables
        ]
        for index, table in enumerate(self._entries("output")):
            if output := self.validate(OutputSettings, table, quiet=True):
                name, keys = output.name or output.kind, output.model_extra
                found.append(OutputTable(output.kind, name, keys, ("output", index)))
        return found

    def instruments(self) -> list[tuple[InstrumentSettings, DriverChoice]]:
        """The instruments whose settings are valid, each with its driver."""
        found = []
        for index, table in enumerate(self._entries("instrument")):
            settings = self.validate(InstrumentSettings, table, quiet=True)
            if (driver := self._driver("instrument", index, table)) and settings:
                found.append((settings, DriverChoice(*driver)))
        return found

    def actuators(self) -> dict[str, ActuatorChoice | None]:
        """The actuators by name, with None for each that has a mistake."""
        self.check_unique(
            "[[actuator]]", (table.get("name") for table in self._tables_in("actuator"))
        )
        found: dict[str, ActuatorChoice | None] = {}
        for index, table in enumerate(self._entries("actuator")):
            own = self.validate(ActuatorSettings, table, quiet=True)
            if (driver := self._driver("actuator", index, table)) and own:
                found[own.name] = ActuatorChoice(own.name, own.rest, *driver)
            elif isinstance(table, dict):
                found[str(table.get("name"))] = None
        return found

    def instrument_names(self) -> list[object]:
        """The names of all instruments, valid or not, so that one mistake causes no others."""
        return [table.get("name") for table in self._tables_in("instrument")]

    def valid_tables(self, key: str, schema: type[S]) -> list[S]:
        """Those of an array's tables that have no mistake, such as the alarm rules."""
        checked = (self.validate(schema, table, quiet=True) for table in self._tables_in(key))
        return [table for table in checked if table]

    def _driver(self, heading: str, index: int, table: object) -> tuple[Any, Settings] | None:
        """The driver of an instrument or an actuator, and the keys that are the driver's own."""
        if not (isinstance(table, dict) and isinstance(table.get("driver"), str)):
            return None
        find, common = DRIVER_TABLES[heading]
        driver = self.attempt(self.place((heading, index)), find, table["driver"])
        if driver is None:
            return None
        own = {key: table[key] for key in table if key not in common}
        if "mqtt" in driver.schema.model_fields and "mqtt" in self._tables:
            own.setdefault("mqtt", self._tables["mqtt"])
        settings = self.validate(driver.schema, own, heading, index)
        return (driver, settings) if settings else None

    def attempt(self, place: str, action: Callable[..., T], *arguments: object) -> T | None:
        """Call a function. If it refuses, note that as a mistake at a place, and return None."""
        try:
            return action(*arguments)
        except (InputError, OSError) as error:
            self.mistakes.append(f"{place}: {error}")
            return None

    def note(self, place: str, mistakes: Iterable[str]) -> None:
        """Note some mistakes at a place in the file."""
        self.mistakes += [f"{place}: {mistake}" for mistake in mistakes]

    def check_unique(self, place: str, names: Iterable[object]) -> None:
        """Note each name that stands more than once."""
        counts = Counter(name for name in names if isinstance(name, str))
        self.mistakes += [
            f"{place}: {name!r} stands {count} times. Give each its own name"
            for name, count in counts.items()
            if count > 1
        ]

    def refusal(self) -> InputError:
        """The error that lists every mistake so far."""
        lines = "".join(f"\n  {mistake}" for mistake in dict.fromkeys(self.mistakes))
        return InputError(f"{self.path} needs correcting:{lines}")

    def _entries(self, key: str) -> list[Any]:
        """The entries of an array such as [[instrument]], whatever their type."""
        tables = self._tables.get(key)
        return tables if isinstance(tables, list) else []

    def _tables_in(self, key: str) -> list[dict[str, Any]]:
        """Those entries of an array that are tables."""
        return [table for table in self._entries(key) if isinstance(table, dict)]

    def validate(
        self, schema: type[S], table: object, *place: str | int, quiet: bool = False
    ) -> S | None:
        """Check a table. If it has mistakes, note them unless `quiet`, and return None."""
        try:
            return schema.model_validate(table, context={"folder": self.path.absolute().parent})
        except ValidationError as error:
            if not quiet:
                for found in error.errors():
                    where = (*place, *found["loc"])
                    self.note(self.place(where), [_describe(found, where, schema)])
            return None

    def place(self, where: tuple[str | int, ...]) -> str:
        """A place in the file, in words."""
        table, *keys = where
        heading = f"[{table}]"
        if keys and isinstance(index := keys[0], int):
            entry, keys = self._tables[str(table)][index], keys[1:]
            name = entry.get("name") if isinstance(entry, dict) else None
            heading = f"[[{table}]] {name!r}" if name else f"[[{table}]] number {index + 1}"
        return f"{heading} {'.'.join(key for key in keys if isinstance(key, str))}".strip()


def read_settings(path: Path, text: str | None = None) -> StationSettings:
    """Read a station's settings without loading its models, which may be unreadable."""
    file = StationFile(path, text)
    if (station := file.settings()) is None:
        raise file.refusal()
    return station


def _describe(error: ErrorDetails, where: tuple[str | int, ...], schema: type[Settings]) -> str:
    """Put one of pydantic's errors in the words of a station file."""
    match error["type"]:
        case "extra_forbidden":
            return _unknown_key(str(where[-1]), schema)
        case "missing" if where == ("instrument",):
            return "missing. Add one, with double brackets: [[instrument]]"
        case "missing":
            return "missing. Add it"
        case "list_type" if len(where) == 1:
            return f"write it with double brackets: [[{where[0]}]]"
        case "path_type":
            return "should be a path, in quotes"
    return error["msg"].removeprefix("Value error, ").removeprefix("Input ")


def _unknown_key(key: str, schema: type[Settings]) -> str:
    if key in ("password", "token"):
        return f"secrets do not belong in this file. Use {key}_file or {key}_env"
    known = {*InstrumentSettings.model_fields, *schema.model_fields}
    for part in schema.model_json_schema().get("$defs", {}).values():
        known |= set(part.get("properties", ()))
    if close := difflib.get_close_matches(key.lower(), known - {key}, 1):
        return f"unknown setting. Did you mean {close[0]!r}?"
    if schema in (StationSettings, Identity):
        return "unknown setting. Remove it"
    return f"unknown setting. Remove it. It takes: {', '.join(schema.model_fields) or 'no keys'}"
