"""Reads a station file, and finds all of its mistakes in one pass."""

import difflib
import tomllib
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from specvigil.common.errors import InputError
from specvigil.common.settings import Settings
from specvigil.config.station import AlarmRule, Identity, Influx, InstrumentSettings, Station
from specvigil.drivers.broker import Broker
from specvigil.drivers.driver import Driver
from specvigil.drivers.registry import find_driver

MAX_BYTES = 4_000_000
S = TypeVar("S", bound=Settings)


@dataclass(frozen=True)
class Wiring:
    """An instrument's driver, and the driver's own settings."""

    driver: type[Driver[Any]]
    settings: Settings

    @property
    def readings(self) -> Collection[str]:
        return self.driver.readings(self.settings)


class StationFile:
    """The parts that are sound, and the mistakes in the rest."""

    def __init__(self, path: Path, text: str | None = None) -> None:
        """`text` is what the file held when the daemon read it, where later edits must wait."""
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
        """Enough to find the journal, whatever is wrong with the rest of the file."""
        identity = self._validate(Identity, self._tables.get("station", {}), "station")
        if identity is None:
            raise self.refusal()
        return identity

    def station(self) -> Station | None:
        self.unique("[[instrument]]", self.names())
        return self._validate(Station, self._tables)

    def try_secrets(self) -> None:
        if broker := self._validate(Broker, self._tables.get("mqtt"), quiet=True):
            self.attempt("[mqtt]", broker.client)
        if influx := self._validate(Influx, self._tables.get("influx"), quiet=True):
            self.attempt("[influx]", influx.password)
            self.attempt("[influx]", influx.token)

    def instruments(self) -> list[tuple[InstrumentSettings, Wiring]]:
        found = []
        for index, table in enumerate(self._tables_of("instrument")):
            settings = self._validate(InstrumentSettings, table, quiet=True)
            wiring = self._wiring(index, table) if isinstance(table, dict) else None
            if settings and wiring:
                found.append((settings, wiring))
        return found

    def names(self) -> list[object]:
        """Of all instruments, sound or not, so that one mistake does not bring on others."""
        return [table.get("name") for table in self._array("instrument")]

    def alarms(self) -> list[AlarmRule]:
        rules = (self._validate(AlarmRule, table, quiet=True) for table in self._array("alarm"))
        return [rule for rule in rules if rule]

    def _wiring(self, index: int, table: dict[str, Any]) -> Wiring | None:
        if not isinstance(table.get("driver"), str):
            return None
        driver = self.attempt(self._place(("instrument", index)), find_driver, table["driver"])
        if driver is None:
            return None
        own = {key: table[key] for key in table if key not in InstrumentSettings.model_fields}
        if "mqtt" in driver.schema.model_fields and "mqtt" in self._tables:
            own.setdefault("mqtt", self._tables["mqtt"])
        settings = self._validate(driver.schema, own, "instrument", index)
        return Wiring(driver, settings) if settings else None

    def attempt(self, place: str, action: Any, *arguments: object) -> Any:
        try:
            return action(*arguments)
        except (InputError, OSError) as error:
            self.mistakes.append(f"{place}: {error}")
            return None

    def unique(self, place: str, names: Iterable[object]) -> None:
        counts = Counter(name for name in names if isinstance(name, str))
        self.mistakes += [
            f"{place}: {name!r} stands {count} times. Give each its own name"
            for name, count in counts.items()
            if count > 1
        ]

    def refusal(self) -> InputError:
        lines = "".join(f"\n  {mistake}" for mistake in dict.fromkeys(self.mistakes))
        return InputError(f"{self.path} needs correcting:{lines}")

    def _tables_of(self, key: str) -> list[Any]:
        tables = self._tables.get(key)
        return tables if isinstance(tables, list) else []

    def _array(self, key: str) -> list[dict[str, Any]]:
        return [table for table in self._tables_of(key) if isinstance(table, dict)]

    def _validate(
        self, schema: type[S], table: object, *place: str | int, quiet: bool = False
    ) -> S | None:
        try:
            return schema.model_validate(table, context={"folder": self.path.absolute().parent})
        except ValidationError as error:
            for found in [] if quiet else error.errors():
                where = (*place, *found["loc"])
                if found["type"] == "extra_forbidden":
                    problem = _unknown(str(where[-1]), schema)
                elif found["type"] == "missing":
                    problem = "missing. Add it"
                elif found["type"] == "list_type" and len(where) == 1:
                    problem = f"write it with double brackets: [[{where[0]}]]"
                elif found["type"] == "path_type":
                    problem = "should be a path, in quotes"
                else:
                    problem = found["msg"].removeprefix("Value error, ").removeprefix("Input ")
                self.mistakes.append(f"{self._place(where)}: {problem}")
            return None

    def _place(self, where: tuple[str | int, ...]) -> str:
        table, *keys = where
        heading = f"[{table}]"
        if keys and isinstance(index := keys[0], int):
            entry, keys = self._tables[str(table)][index], keys[1:]
            name = entry.get("name") if isinstance(entry, dict) else None
            heading = f"[[{table}]] {name!r}" if name else f"[[{table}]] number {index + 1}"
        return f"{heading} {'.'.join(key for key in keys if isinstance(key, str))}".strip()


def load_station(path: Path, text: str | None = None) -> Station:
    """The settings alone, for when a model may be unreadable."""
    file = StationFile(path, text)
    if (station := file.station()) is None:
        raise file.refusal()
    return station


def _unknown(key: str, schema: type[Settings]) -> str:
    if key in ("password", "token"):
        return f"secrets do not belong in this file. Use {key}_file or {key}_env"
    known = {*InstrumentSettings.model_fields, *schema.model_fields}
    for part in schema.model_json_schema().get("$defs", {}).values():
        known |= set(part.get("properties", ()))
    own = ", ".join(schema.model_fields) or "no keys"
    takes = "" if schema in (Station, Identity) else f". The driver takes: {own}"
    close = difflib.get_close_matches(key.lower(), known - {key}, 1)
    return "unknown setting. " + (f"Did you mean {close[0]!r}?" if close else f"Remove it{takes}")
