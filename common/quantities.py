"""What a value is: its name, its unit, and how people should read it."""

import math
import re
from dataclasses import dataclass
from typing import Literal

Status = Literal["good", "uncertain", "bad"]
STATUSES: tuple[Status, ...] = ("good", "uncertain", "bad")  # from best to worst
LEAST_WATER_PCT = -1.0  # below this, the specimen, the tare or the dry mass is wrong

# For each spelling, what it measures and its size. Only units of one kind convert to each other.
# A plain "%" or "ppm" may be by volume or by mass, so it converts to either.
_FRACTIONS = {"%": 1e-2, "ppm": 1e-6, "ppb": 1e-9}
_VOLUME = {"vol%": 1e-2, "%vol": 1e-2, "%v/v": 1e-2, "mol%": 1e-2, "ppmv": 1e-6, "ppbv": 1e-9}
_MASS = {"wt%": 1e-2, "%wt": 1e-2, "%w/w": 1e-2, "g/kg": 1e-3, "mg/kg": 1e-6}
_PRESSURE = {"Pa": 1.0, "hPa": 1e2, "mbar": 1e2, "kPa": 1e3, "bar": 1e5, "MPa": 1e6}
_KINDS = (_FRACTIONS | _VOLUME, _FRACTIONS | _MASS, _PRESSURE, {"mg": 1e-3, "g": 1.0, "kg": 1e3})


@dataclass(frozen=True, slots=True)
class Quantity:
    """One thing that a model, a sensor or a processor gives: a number, or one of some classes."""

    name: str
    unit: str | None = None
    classes: tuple[str, ...] = ()  # in their natural order
    range: tuple[float, float] | None = None  # of the calibration


def unit_in_heading(heading: str) -> str | None:
    """The unit in brackets at the end of a column's heading, as in `methane (ppm)`."""
    found = re.search(r"\S\s*[(\[（]\s*([^\[\]()（）]{1,20}?)\s*[)\]）]\s*$", heading)
    return found[1] if found else None


def conversion_factor(unit: str, wanted: str) -> float | None:
    """What to multiply by to turn `unit` into `wanted`, or None if that is not known."""
    unit, wanted = _spelling(unit), _spelling(wanted)
    if unit == wanted:
        return 1.0
    for sizes in _KINDS:
        if unit in sizes and wanted in sizes:
            return float(f"{sizes[unit] / sizes[wanted]:.12g}")
    return None


def whole_sample(unit: str | None) -> float | None:
    """The amount of a pure substance, for a unit that is a share of the sample: 1e6 for ppm."""
    factor = conversion_factor("%", unit) if unit else None
    return 100 * factor if factor else None


def _spelling(unit: str) -> str:
    compact = "".join(unit.split())
    return compact.lower() if compact.lower() in _FRACTIONS | _VOLUME | _MASS else compact


def format_value(
    value: float | str, unit: str | None = None, interval: tuple[float, float] | None = None
) -> str:
    """A value for people, rounded to two digits of its interval's half-width: `412,300 ppm`."""
    if isinstance(value, str):
        return value
    half_width = (interval[1] - interval[0]) / 2 if interval else 0
    if 0 < half_width < math.inf:
        decimals = 1 - math.floor(math.log10(half_width))
        number = f"{round(value, decimals):z,.{max(decimals, 0)}f}"
    else:
        number = f"{value:z,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:z,.6g}"
    return f"{number} {unit}" if unit else number


def format_rounded(value: float | str, unit: str | None = None, digits: int = 4) -> str:
    """Write a figure that has no interval, such as an error, to some significant digits."""
    return value if isinstance(value, str) else format_value(float(f"{value:.{digits}g}"), unit)
