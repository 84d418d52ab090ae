"""Divides an axis into regions of averaged points. Each region has a baseline of its own."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from specvigil.analysis.model_file import stored
from specvigil.analysis.steps import Indices
from specvigil.analysis.verdict.space import Singles
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats

NO_LIGHT = 8.0  # the absorbance that stands for a channel with no usable value
LEAST_NOISE = 1e-4  # in absorbance: cleaner spectra still differ this much in their baselines
NOISIEST_STANDARD = 2e-3  # a standard that seems rougher than this has lines everywhere
FEWEST_POINTS = 12  # in a region, which spends four of them on its baseline and line shape
FEWEST_REGIONS = 4
GAP = 5  # times the usual spacing: channels further apart than this share no region


@stored("library-regions")
@dataclass(frozen=True, eq=False)
class Regions:
    """Where each region starts, how many points it has, and how many channels make a point."""

    starts: Indices
    points: int
    averaged: int

    @classmethod
    def covering(cls, axis: Floats, points: int, averaged: int) -> "Regions":
        """Cover an ascending axis evenly, with shorter regions if it would have too few."""
        gaps = np.flatnonzero(np.diff(axis) > GAP * np.median(np.diff(axis))) + 1
        edges = np.concatenate([[0], gaps, [len(axis)]])
        averaged = max(1, min(averaged, len(axis) // (FEWEST_REGIONS * FEWEST_POINTS)))
        longest = int(np.diff(edges).max())
        points = min(points, min(longest, len(axis) // FEWEST_REGIONS) // averaged)
        if points < FEWEST_POINTS:
            raise InputError(
                f"a gas library needs at least {FEWEST_REGIONS * FEWEST_POINTS} channels, "
                f"in unbroken runs of {FEWEST_POINTS} or more. Give more of each spectrum."
            )
        size = points * averaged
        starts = [
            np.linspace(start, stop - size, math.ceil((stop - start) / size))
            for start, stop in pairwise(edges)
            if stop - start >= size
        ]
        return cls(np.concatenate(starts).round().astype(np.intp), points, averaged)

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def ends(self) -> Indices:
        """The last channel of each region."""
        return self.starts + (self.points * self.averaged - 1)

    @cached_property
    def channels(self) -> Indices:
        """The channels behind each point: averaged x regions x points."""
        firsts = self.starts[:, None] + self.averaged * np.arange(self.points)
        channels: Indices = firsts + np.arange(self.averaged)[:, None, None]
        return channels

    def of(self, absorbance: Floats) -> tuple[Singles, Singles]:
        """Give each point's mean and its darkest channel, both as regions x points."""
        values = absorbance.astype(np.float32).take(self.channels)
        np.fmin(values, NO_LIGHT, out=values)  # which also replaces NaN
        np.maximum(values, -NO_LIGHT, out=values)
        mean = values.sum(axis=0) / self.averaged
        # With no light, noise gives values far below zero as well as far above.
        return mean, np.abs(values, out=values).max(axis=0)

    def slopes(self, absorbance: Floats, highest: float) -> Floats:
        """Give the change in each point's mean for a shift of one point, to first order.

        It comes from the channels at the points' edges, as the means alone do not resolve lines.
        """
        values = np.fmin(absorbance.take(self._edges, mode="clip"), highest).clip(-highest)
        slopes: Floats = np.diff(values[0] + values[1]) / 2
        return slopes

    @cached_property
    def _edges(self) -> Indices:
        after = self.starts[:, None] + self.averaged * np.arange(self.points + 1)
        return np.array([after - 1, after])


def standard_noise(means: Singles) -> float:
    """Estimate a standard's noise from its quietest regions, which may all hold lines."""
    return float(np.quantile(noise_of(means), 0.1).clip(LEAST_NOISE, NOISIEST_STANDARD))


def noise_of(values: Singles) -> Singles:
    """Estimate the noise of each region from its roughness, which a few lines do not change."""
    roughness = np.sort(np.abs(values[..., 2:] + values[..., :-2] - 2 * values[..., 1:-1]))
    # For white noise, the median of this second difference is 1.65 standard deviations.
    noise: Singles = roughness[..., roughness.shape[-1] // 2] / 1.65
    return noise
