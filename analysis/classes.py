"""Whether a target is classes, and the order in which people expect to see them."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Words that name the steps of a scale, each scale from its lowest step to its highest.
SCALES = (
    ("dry", "absorbing", "damp", "moist", "wet", "saturated"),
    ("none", "very low", "low", "medium", "mid", "normal", "high", "very high"),
    ("unripe", "ripe", "overripe"),
)


def natural_order(classes: Iterable[str]) -> tuple[str, ...]:
    """Sort classes along a known scale, or else by name, with `grade 2` before `grade 10`."""
    names = sorted(classes, key=_sort_key)
    for scale in SCALES:
        steps = [name for name in names if name.casefold() in scale]
        if len(steps) > 1:
            steps.sort(key=lambda name: scale.index(name.casefold()))
            return (*steps, *(name for name in names if name not in steps))
    return tuple(names)


def has_classes(y: NDArray[Any]) -> bool:
    """Tell whether a target is classes: text is, as are integers that count from about 0."""
    if y.dtype.kind in "iu":
        return bool(np.abs(y).max() <= min(2 * len(np.unique(y)), len(y) / 2))
    return y.dtype.kind != "f"


def _sort_key(name: str) -> tuple[list[str | float], str]:
    parts = re.split(r"((?:^-)?\d+(?:\.\d+)?)", name.casefold())  # numbers are at odd places
    return [float(part) if place % 2 else part for place, part in enumerate(parts)], name
