"""The cell's path, pressure and temperature, which set how many molecules are in the beam."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from specvigil.analysis.inputs import Readings
from specvigil.analysis.model_file import stored
from specvigil.common.errors import InputError

HEADING = re.compile(
    r"(?:cell[ _]?)?(?P<kind>path|pressure|temp)(?:[ _]?length|erature)?"
    r"(?:[ _/,(\[]+(?P<unit>[^\s_)\]]+)[)\] ]*)?",
    re.IGNORECASE,
)
KINDS = {"path": "path", "pressure": "pressure", "temp": "temperature"}
# What to add to a temperature for its zero to be absolute.
ABSOLUTE_ZERO = {"c": 273.15, "°c": 273.15, "degc": 273.15, "k": 0.0, "f": 459.67, "°f": 459.67}
# The size of each unit: in metres, pascals or kelvins.
UNITS = {
    "path": {"m": 1.0, "cm": 1e-2, "mm": 1e-3},
    "pressure": {"pa": 1.0, "hpa": 1e2, "mbar": 1e2, "kpa": 1e3, "bar": 1e5, "bara": 1e5}
    | {"atm": 101_325.0, "torr": 133.322, "mmhg": 133.322, "psia": 6894.76},
    "temperature": {unit: 5 / 9 if unit.endswith("f") else 1.0 for unit in ABSOLUTE_ZERO},
}
NOT_ABSOLUTE = ("psi", "psig", "barg", "mbarg", "kpag")  # of pressure, or not surely so
# Lines keep the library's shapes to within these shares of its absolute values.
SPANS = {"path": math.inf, "pressure": 0.1, "temperature": 0.035}


@stored("library-condition")
@dataclass(frozen=True)
class Condition:
    """One of the three, under the name and in the unit that the library's table has."""

    name: str
    kind: str
    zero: float  # added to a value to make it absolute
    reference: float  # the library's median, which its amounts are reduced to
    assumed: float | None  # for a sample without the reading; None if the library's are too varied

    def factor(self, value: float) -> float:
        """Give the molecules in the beam at this value, over those at the reference."""
        ratio = (value + self.zero) / (self.reference + self.zero)
        return 1 / ratio if self.kind == "temperature" else ratio

    def value_in(self, readings: Readings) -> float | None:
        """Give a sample's value in the library's unit, or None if it has no usable one."""
        name = reading_for(self.name, readings)
        if name is None:
            return self.assumed
        if isinstance(value := readings[name], str):
            # Under another heading, such as `path`, text is no measurement at all.
            return None if name.casefold() == self.name.casefold() else self.assumed
        unit, own, sizes = _parts(name)[1], _parts(self.name)[1], UNITS[self.kind]
        if unit == own:
            return value
        if unit not in sizes or own not in sizes:
            return None
        return (value + ABSOLUTE_ZERO.get(unit, 0)) * sizes[unit] / sizes[own] - self.zero


@stored("library-cell")
@dataclass(frozen=True)
class Cell:
    """The conditions that a library states."""

    conditions: tuple[Condition, ...] = field(default_factory=tuple)

    def density(self, readings: Readings) -> tuple[float, list[str]]:
        """Give the molecules in the beam over those at the references, and any doubts about it."""
        density, doubts = 1.0, []
        for condition in self.conditions:
            name, value = condition.name, condition.value_in(readings)
            if value is None or not 0 < value + condition.zero < math.inf:
                doubts.append(f"not corrected for {name}, which has no usable reading")
                if (other := reading_for(name, readings) or name).casefold() != name.casefold():
                    doubts[-1] += f": give {other} the library's name and unit"
                continue
            density *= (factor := condition.factor(value))
            if abs(factor - 1) > SPANS[condition.kind]:
                doubts.append(
                    f"{name} is {value:g}, too far from the library's {condition.reference:g} "
                    "for the bands to keep their shapes"
                )
        return density, doubts

    def in_words(self) -> Iterator[str]:
        """Say what is done about each condition."""
        if not self.conditions:
            yield "The library states no path, pressure or temperature, so it corrects for none."
        for each in self.conditions:
            if each.assumed is None:
                yield f"It needs the reading {each.name}, as the library's values differ widely."
            else:
                yield f"It uses the reading {each.name}, and takes {each.assumed:g} without one."


def condition_in(heading: str) -> tuple[str, float] | None:
    """Give the kind of condition that a column holds, and what makes its values absolute."""
    kind, unit = _parts(heading)
    if not kind:
        return None
    if unit not in UNITS[kind] and (unit or kind == "temperature"):
        example = {"path": "m", "pressure": "kPa", "temperature": "C"}[kind]
        raise InputError(
            f"the column {heading!r} has no known unit of absolute {kind}. Head it like "
            f"'{kind} ({example})', or give it another name if it is not the cell's {kind}."
        )
    return kind, ABSOLUTE_ZERO[unit] if kind == "temperature" else 0.0


def reading_for(heading: str, names: Iterable[str]) -> str | None:
    """Find the reading that gives what a library's column does, however it is headed."""
    kind, unit = _parts(heading)
    alike = {}
    for name in names:
        if name.casefold() == heading.casefold():
            return name
        its_kind, its_unit = _parts(name)
        if kind and its_kind == kind and its_unit in ("", *UNITS[kind], *NOT_ABSOLUTE):
            alike[name] = (its_unit != unit, its_unit not in UNITS[kind])
    return min(alike, key=alike.__getitem__, default=None)


@lru_cache(maxsize=1024)
def _parts(heading: str) -> tuple[str, str]:
    """The kind of condition and the unit that a heading names. Either may be empty."""
    found = HEADING.fullmatch(heading.strip())
    return (KINDS[found["kind"].lower()], (found["unit"] or "").lower()) if found else ("", "")
