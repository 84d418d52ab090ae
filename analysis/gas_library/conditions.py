"""The cell's path, pressure and temperature, which set how many molecules are in the beam."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from specvigil.analysis.inputs import Readings
from specvigil.analysis.model_file import stored
from specvigil.common.errors import InputError

HEADING = re.compile(
    r"(?:cell[ _]?)?(?P<kind>path|pressure|temp)(?:[ _]?length|erature)?"
    r"(?:[ _/,(\[]+(?P<unit>[^\s_)\]]+)[)\] ]*)?",
    re.IGNORECASE,
)
KINDS = {"path": "path", "pressure": "pressure", "temp": "temperature"}
# What to add to a temperature for its zero to be absolute. Otherwise only ratios matter.
ABSOLUTE_ZERO = {"c": 273.15, "°c": 273.15, "degc": 273.15, "k": 0.0, "f": 459.67, "°f": 459.67}
UNITS = {
    "path": ("", "m", "cm", "mm"),
    "pressure": ("", "atm", "pa", "hpa", "kpa", "mbar", "bar", "bara", "torr", "mmhg", "psia"),
    "temperature": tuple(ABSOLUTE_ZERO),
}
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


@stored("library-cell")
@dataclass(frozen=True)
class Cell:
    """The conditions that a library states."""

    conditions: tuple[Condition, ...] = field(default_factory=tuple)

    def density(self, readings: Readings) -> tuple[float, list[str]]:
        """Give the molecules in the beam over those at the references, and any doubts about it."""
        named = {name.casefold(): value for name, value in readings.items()}
        density, doubts = 1.0, []
        for condition in self.conditions:
            name = condition.name
            value = named.get(name.casefold(), condition.assumed)
            if value is None or isinstance(value, str) or not 0 < value + condition.zero < math.inf:
                doubts.append(f"not corrected for {name}, which has no usable reading")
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
    found = HEADING.fullmatch(heading.strip())
    if not found:
        return None
    kind, unit = KINDS[found["kind"].lower()], (found["unit"] or "").lower()
    if unit not in UNITS[kind]:
        example = {"path": "m", "pressure": "kPa", "temperature": "C"}[kind]
        raise InputError(
            f"the column {heading!r} has no known unit of absolute {kind}. Head it like "
            f"'{kind} ({example})', or give it another name if it is not the cell's {kind}."
        )
    return kind, ABSOLUTE_ZERO[unit] if kind == "temperature" else 0.0
