"""One measurement, as a file or an instrument gave it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Unit = Literal["nm", "1/cm"]
Signal = Literal["absorbance", "reflectance", "transmittance", "counts"]

NO_CHANNELS: Floats = np.empty(0)


@dataclass(slots=True, eq=False)
class Spectrum:
    """A signal `y` on an axis `x`, in the source's own order and scale.

    A balance or a set of sensors gives `readings` alone, with no channels. Arrays are never changed
    in place, so spectra on one axis share one `x`, and work that depends on it is done once.
    """

    x: Floats = field(default_factory=lambda: NO_CHANNELS)
    y: Floats = field(default_factory=lambda: NO_CHANNELS)
    unit: str | None = None  # a Unit, the file's own word for another, or None if unstated
    signal: str | None = None  # likewise for Signal
    percent: bool = False  # reflectance or transmittance runs to 100, not 1
    time: datetime | None = None  # of acquisition, with its zone
    id: str | None = None
    point: str | None = None  # where one instrument reads several measuring points
    readings: Mapping[str, float | str] = field(default_factory=dict)  # such as mass or pressure
    doubts: tuple[str, ...] = ()  # in words; any of them makes a result uncertain
    exposure: str = ""  # the settings that a dark or reference spectrum must share with this one
    bookmark: tuple[str, str] | None = None  # see Driver.bookmarks
    reading_doubts: Mapping[str, str] = field(default_factory=dict)  # each about one reading alone
