"""One run's spectra and weighings, reduced to what its stages and its report need."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, islice

import numpy as np

from specvigil.analysis.wetting.bands import WaterBands, absorbance_of
from specvigil.analysis.wetting.uptake import FEWEST, Uptake, without_spikes
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats, Spectrum
from specvigil.spectra.units import RATIOS

OUTLINE_CHANNELS = 400  # about as many as a spectrum is averaged down to
CHUNK = 200  # spectra measured at once


@dataclass(frozen=True)
class PointScans:
    """The sound spectra of one measuring point, in order of time."""

    seconds: Floats  # since 1970
    outlines: Floats  # each spectrum in few channels, as absorbance if it has one
    depths: Floats | None  # None if the spectra do not show the water bands
    features: Floats | None


@dataclass(frozen=True)
class Scans:
    """A run's spectra, by point."""

    points: dict[str | None, PointScans] = field(default_factory=dict)
    axis: Floats = field(default_factory=lambda: np.empty(0))  # of the outlines
    unit: str | None = None
    signal: str | None = None


@dataclass(frozen=True)
class Weighings:
    """A run's sound readings of the balance, in order of time. Those not made are NaN."""

    seconds: Floats
    mass_g: Floats
    water_pct: Floats

    @property
    def unit(self) -> str:
        """The unit of `amounts`."""
        return "g" if np.isfinite(self.mass_g).all() else "%"

    @property
    def amounts(self) -> Floats:
        """The masses or, without them, the water contents."""
        return self.mass_g if self.unit == "g" else self.water_pct

    @property
    def gains(self) -> Floats:
        """The amounts, less the first."""
        return self.amounts - (self.uptake.curve[0] if self.uptake else self.amounts[:1])

    @property
    def final_water_pct(self) -> float | None:
        """The last water content, if there is one."""
        known = self.water_pct[np.isfinite(self.water_pct)]
        return float(without_spikes(known)[-1]) if len(known) >= FEWEST else None

    @cached_property
    def _uptake_or_problem(self) -> Uptake | str:
        if not len(self.seconds):
            return "no balance weighed it"
        known = np.isfinite(self.amounts)
        try:
            return Uptake(self.seconds[known], self.amounts[known])
        except InputError as error:
            return str(error)

    @property
    def uptake(self) -> Uptake | None:
        """The curve of the readings, if they make one."""
        found = self._uptake_or_problem
        return found if isinstance(found, Uptake) else None

    @property
    def problem(self) -> str | None:
        """Why the readings make no curve, if they do not."""
        found = self._uptake_or_problem
        return found if isinstance(found, str) else None


def reduce_scans(spectra: Iterable[Spectrum]) -> Scans:
    """Measure timed spectra of one kind as they come, so that a long run needs little memory."""
    parts: dict[str | None, list[tuple[Floats, ...]]] = defaultdict(list)
    kinds = groupby(spectra, key=lambda s: (s.x.tobytes(), s.unit, s.signal, s.percent))
    found = Scans()
    for number, (_, alike) in enumerate(kinds):
        if number:
            raise InputError("the spectra are of several kinds, or on several axes")
        while chunk := list(islice(alike, CHUNK)):
            first = chunk[0]
            rows = absorbance_of(first, np.array([s.y for s in chunk]))
            columns = [np.array([s.time.timestamp() for s in chunk if s.time]), _outline(rows)]
            if bands := WaterBands.of(first):
                columns += [bands.depths(rows), bands.features(rows)]
            for point in dict.fromkeys(s.point for s in chunk):
                chosen = np.array([s.point == point for s in chunk])
                parts[point].append(tuple(column[chosen] for column in columns))
            signal = "absorbance" if first.signal in RATIOS else first.signal
            found = Scans({}, _outline(first.x[None])[0], first.unit, signal)
    for point, chunks in parts.items():
        joined = [np.concatenate(column) for column in zip(*chunks, strict=True)]
        seconds, outlines, *of_bands = (c[np.argsort(joined[0], kind="stable")] for c in joined)
        found.points[point] = PointScans(seconds, outlines, *(of_bands or (None, None)))
    return found


def _outline(rows: Floats) -> Floats:
    width = max(1, rows.shape[1] // OUTLINE_CHANNELS)
    whole = rows[:, : rows.shape[1] // width * width]
    means: Floats = whole.reshape(len(rows), -1, width).mean(axis=2)
    return means
