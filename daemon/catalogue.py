"""The list of every value that a station gives, known before any is measured."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from specvigil.common.errors import InputError
from specvigil.common.quantities import Quantity

# Computed values are published under these names, and averages under `average_name`, as if they
# were models.
DERIVED = "derived"
WATER_BANDS = "water-bands"


def average_name(period: int) -> str:
    """The name under which averages over `period` seconds are published, such as `average-1h`."""
    if period % 3600 == 0:
        return f"average-{period // 3600}h"
    if period % 60 == 0:
        return f"average-{period // 60}min"
    return f"average-{period}s"


def is_average(model: str | None) -> bool:
    """Whether averages are published under this name."""
    return bool(model and re.fullmatch(r"average-\d+(h|min|s)", model))


def is_reserved(name: str) -> bool:
    """Whether a name is kept for computed values, so that no model may have it."""
    return name in (DERIVED, WATER_BANDS) or is_average(name)


@dataclass(frozen=True, slots=True)
class Entry:
    """One value of a station, and where it comes from."""

    instrument: str
    model: str | None  # None for a reading
    quantity: Quantity
    points: tuple[str, ...] = ()  # those that the station file names
    shadow: bool = False


def find_entry(
    catalogue: Iterable[Entry],
    instrument: str,
    value: str,
    model: str | None = None,
    point: str | None = None,
) -> Entry:
    """Find the live value that a setting names. A model's is preferred to a reading."""
    offered = [e for e in catalogue if e.instrument == instrument and not e.shadow]
    found = [e for e in offered if e.quantity.name == value and model in (None, e.model)]
    found = [entry for entry in found if entry.model] or found
    if len(found) > 1:
        raise InputError(f"several models give {value!r}. Name one with model")
    if not found and offered and not model and not any(entry.model for entry in offered):
        names = ", ".join(entry.quantity.name for entry in offered)
        raise InputError(f"there is no reading {value!r}. The readings are: {names}")
    if not found:
        names = ", ".join(f"{e.quantity.name} ({e.model or 'reading'})" for e in offered)
        raise InputError(f"no live model gives {value!r}. The values are: {names or 'none'}")
    if point and found[0].points and point not in found[0].points:
        raise InputError(f"point must be one of {', '.join(found[0].points)}")
    return found[0]
