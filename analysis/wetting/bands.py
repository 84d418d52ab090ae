"""The two water bands of the short-wave infrared: their depths, their shapes, and first wetting."""

import statistics
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from specvigil.analysis.steps.peaks import Feature, Peaks
from specvigil.analysis.steps.step import Indices
from specvigil.spectra.spectrum import Floats, Spectrum
from specvigil.spectra.units import RATIOS, convert_axis, convert_signal

CONTINUA = {1450: (1300, 1650), 1930: (1800, 2130)}  # nm: each band's centre, and its shoulders
BASELINES = {1450: (1350, 1600), 1930: (1850, 2100)}  # nm: where each peak is measured
FEATURES: tuple[Feature, ...] = ("height", "area", "width", "left", "right", "ratio")
FEATURE_NAMES = tuple(f"{feature}_{centre}" for centre in BASELINES for feature in FEATURES)
DEPTH_NAMES = tuple(f"depth_{centre}" for centre in CONTINUA)
SMOOTHING = 10.0  # nm, over which channels are averaged
COARSEST = 40.0  # nm between channels, beyond which a band has no shape
ONSET_STEP = 0.02  # of the 1930 nm band's depth
DRY_READINGS = 5  # whose median is the dry depth


def absorbance_of(spectrum: Spectrum, rows: Floats) -> Floats:
    """Convert rows like this spectrum to absorbance. Counts and unstated signals stay unchanged."""
    if spectrum.signal in RATIOS:
        return convert_signal(rows, spectrum.signal, "absorbance", spectrum.percent)
    return rows


class WaterBands:
    """Measures both bands in rows of absorbance on one axis."""

    def __init__(self, nm: Floats) -> None:
        self._order = np.argsort(nm)
        self._nm = nm[self._order]
        self._places = [
            self._around(place) for centre, ends in CONTINUA.items() for place in (centre, *ends)
        ]

    @classmethod
    def of(cls, spectrum: Spectrum) -> "WaterBands | None":
        """Find the bands on a spectrum's axis, or give None if it does not show them."""
        if spectrum.unit not in ("nm", "1/cm", "µm"):
            return None
        if spectrum.signal not in ("absorbance", *RATIOS) or not len(spectrum.x):
            return None
        nm = convert_axis(spectrum.x, spectrum.unit, "nm")
        first, last = CONTINUA[1450][0], CONTINUA[1930][1]
        inside = np.sort(nm[(nm > first) & (nm < last)])
        covered = nm.min() <= first and nm.max() >= last
        return cls(nm) if covered and np.diff([first, *inside, last]).max() <= COARSEST else None

    def _around(self, place: float) -> Indices:
        distances = np.abs(self._nm - place)
        near: Indices = self._order[distances <= max(SMOOTHING / 2, distances.min())]
        return near

    @np.errstate(all="ignore")
    def depths(self, rows: Floats) -> Floats:
        """Measure each band's depth: 1 less its centre's reflectance over its continuum's."""
        found = np.array([(10.0 ** -rows[:, each]).mean(axis=1) for each in self._places])
        depths = []
        for (centre, (low, high)), (at, left, right) in zip(
            CONTINUA.items(), found.reshape(len(CONTINUA), 3, -1), strict=True
        ):
            depths.append(1 - at / (left + (right - left) * (centre - low) / (high - low)))
        return np.array(depths).T

    @np.errstate(all="ignore")
    def features(self, rows: Floats) -> Floats:
        """Measure the six features of each smoothed peak, in the order of `FEATURE_NAMES`."""
        columns = []
        for ends in BASELINES.values():
            start, stop = np.searchsorted(self._nm, ends)
            half = int(SMOOTHING / 2 * (stop - start) / (ends[1] - ends[0]))
            wider = rows[:, self._order[start - half : stop + 1 + half]]
            smooth = sliding_window_view(wider, 2 * half + 1, axis=1).mean(axis=2)
            axis = self._nm[start : stop + 1]
            columns.append(Peaks(axis, np.array([0]), np.array([len(axis)]), FEATURES)(smooth))
        return np.hstack(columns)


def is_wetter(dry_depths: list[float], depth: float) -> bool:
    """Say whether a 1930 nm depth is well above a point's dry ones. If not, it may join them.

    A reading that is already wet never joins, as scans by hand can reach water by the third.
    """
    if dry_depths and depth > statistics.median(dry_depths) + ONSET_STEP:
        return True
    if len(dry_depths) < DRY_READINGS:
        dry_depths.append(depth)
    return False


def onset_of(depths: Sequence[float], running: int = 3) -> int | None:
    """Find the first of three 1930 nm depths in a row that are wet, or of two at the very end."""
    dry_depths: list[float] = []
    count = 0
    for row, depth in enumerate(depths):
        count = count + 1 if is_wetter(dry_depths, depth) else 0
        if count == running:
            return row + 1 - running
    return len(depths) - count if count > 1 else None
