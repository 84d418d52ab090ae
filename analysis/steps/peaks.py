"""The shape of absorption bands."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from specvigil.analysis.model_file import stored
from specvigil.analysis.steps.step import Indices, Step, Variables
from specvigil.spectra.spectrum import Floats

Feature = Literal["height", "area", "width", "left", "right", "ratio", "position"]


@stored("peaks")
@dataclass(frozen=True, eq=False)
class Peaks(Step):
    """Measures `features` of each band in turn, above the straight line between its ends."""

    axis: Floats
    starts: Indices
    stops: Indices
    features: tuple[Feature, ...]

    def __call__(self, rows: Floats) -> Floats:
        shapes = [
            _shape(self.axis[start:stop], rows[:, start:stop])
            for start, stop in zip(self.starts, self.stops, strict=True)
        ]
        return np.array([shape[feature] for shape in shapes for feature in self.features]).T

    def variables(self, before: Variables) -> Variables:
        low = np.repeat(before.low[self.starts], len(self.features))
        high = np.repeat(before.high[self.stops - 1], len(self.features))
        described = zip(self.features * len(self.starts), low, high, strict=True)
        names = [f"{feature} {start:g}-{stop:g}" for feature, start, stop in described]
        return Variables(low, high, np.array(names, dtype=object), (low + high) / 2)


def _shape(x: Floats, rows: Floats) -> dict[Feature, Floats]:
    along = (x - x[0]) / (x[-1] - x[0])
    band = rows - rows[:, :1] * (1 - along) - rows[:, -1:] * along  # exactly 0 at both ends
    each = np.arange(len(band))
    top = band.argmax(axis=1)
    height = band[each, top]
    found = height > 0

    # Each half width ends where the band first falls to half its height.
    low = band <= height[:, None] / 2
    after = np.arange(len(x)) > top[:, None]
    outer = np.array([len(x) - 1 - (low & ~after)[:, ::-1].argmax(1), (low & after).argmax(1)])
    inner = (outer + np.array([[1], [-1]])) % len(x)
    rise = np.where(found, band[each, inner] - band[each, outer], 1)
    crossing = x[outer] + (x[inner] - x[outer]) * (height / 2 - band[each, outer]) / rise
    left, right = np.abs(crossing - x[top]) * found  # a band with no peak has no width
    return {
        "height": height,
        "area": band[:, 1:-1] @ (x[2:] - x[:-2]) / 2,
        "width": left + right,
        "left": left,
        "right": right,
        "ratio": np.where(found, left, 1) / np.where(found, right, 1),
        "position": np.where(np.isfinite(height), np.where(found, x[top], x.mean()), np.nan),
    }
