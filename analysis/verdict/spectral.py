"""Judges a whole spectrum, not only the channels that a model reads, and says what is wrong."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.intake import Batch
from specvigil.analysis.model_file import stored
from specvigil.analysis.prediction import Prediction
from specvigil.analysis.steps.products import UNCHECKED, dots
from specvigil.analysis.verdict import constants
from specvigil.analysis.verdict.causes import WORDS, cause
from specvigil.analysis.verdict.dim import DimChannels
from specvigil.analysis.verdict.space import Positions, Singles, Space, Statistics
from specvigil.spectra.spectrum import Floats

Mask = NDArray[np.bool_]
UNITS = {"1/cm": "cm⁻¹"}


@stored("spectrum-check")
@dataclass(frozen=True, eq=False)
class SpectrumCheck:
    """What the calibration's spectra were like, and the limits that new ones must keep to."""

    axis: Floats
    unit: str | None
    usable: Mask  # the channels that never go opaque, which `space` spans
    space: Space
    watched: Mask  # for plateaus: each pair of neighbours that is usable or read
    plateau: int  # this many equal values in a row are more than rounding explains
    faintest: float = 0.0  # the least sum of squares of a spectrum that holds a sample
    dim: DimChannels | None = None
    flattest: float = 0.0  # the same as `faintest`, about the spectrum's mean
    tolerance: float = 1.0  # how many times a limit's distance a spectrum may lie without a doubt

    @cached_property
    def _channels(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.usable)

    @cached_property
    def _constant(self) -> Floats:
        """The constant spectrum of length 1."""
        return np.full(len(self.axis), len(self.axis) ** -0.5)

    def columns(self, spectra: Floats) -> Singles:
        """Give the usable channels, in single precision."""
        return self._usable(spectra.astype(np.float32))

    def _usable(self, spectra: Singles) -> Singles:
        channels = self._channels
        return (
            spectra
            if len(channels) == len(self.axis)
            else spectra.take(channels, 1, None, UNCHECKED)
        )

    def place(self, spectra: Floats) -> Positions:
        """Find where each spectrum lies among the calibration's."""
        return self.space.place(self.columns(spectra))

    def explained(self, spectra: Floats, positions: Positions, rows: list[int]) -> Floats:
        """Give some of the spectra without their residuals."""
        explained = spectra[rows]
        explained[:, self._channels] -= positions.residuals[rows] / self.space.weights
        return explained

    def judge(self, batch: Batch, predictions: Sequence[Prediction]) -> tuple[Positions, list[int]]:
        """Doubt or refuse each faulty spectrum.

        Gives their positions, and the rows whose residuals are over a limit.
        """
        spectra = batch.spectra
        self._check_plateaus(batch.measured, predictions)
        if self.faintest:
            self._check_strength(batch, predictions)
        singles = spectra.astype(np.float32)
        positions = self.space.place(self._usable(singles))
        dim = self.dim.faults(singles, positions.scores) if self.dim else {}
        misfits = []
        for row, (t2, q, peak, neighbour) in enumerate(positions.statistics):
            prediction = predictions[row]
            if not prediction.values:
                continue
            if not math.isfinite(t2 + q + neighbour):
                prediction.refuse("the spectrum's values are far too large to be a measurement")
                continue
            figures = {"t2": t2, "q": q, "peak": peak, "neighbour": neighbour}
            others = prediction.diagnostics
            prediction.diagnostics = others | figures if others else figures
            if t2 <= 1.0 and q <= 1.0 and peak <= 1.0 and neighbour <= 1.0 and row not in dim:
                continue
            if q > 1 or peak > 1:
                misfits.append(row)
            statistics = positions.statistics[row]
            residual = positions.residuals[row]
            self._check_residual(spectra[row], residual, statistics, dim.get(row), prediction)
            self._check_position(statistics, prediction)
        return positions, misfits

    def _check_residual(
        self,
        spectrum: Floats,
        residual: Singles,
        statistics: Statistics,
        dim_channel: int | None,
        prediction: Prediction,
    ) -> None:
        """Doubt a spectrum that the calibration does not explain, and name the likely cause."""
        _, q, peak, _ = statistics
        if q > self.tolerance**2:
            figure = f"Q is {q:.3g}"
        elif peak > self.tolerance:
            figure = f"the largest residual is {peak:.3g}"
        else:
            if dim_channel is not None:
                prediction.doubt(
                    f"the absorbance near {self._where(self.axis[dim_channel])} "
                    "does not fit the rest of the spectrum: an unknown band or a faulty channel"
                )
            return
        worst = int(np.abs(residual).argmax())
        words = WORDS[cause(self.space, spectrum, self._channels, residual, worst)]
        where = self._where(self.axis[self._channels[worst]])
        prediction.doubt(f"{words.format(where)} ({figure} times its limit)")

    def _check_position(self, statistics: Statistics, prediction: Prediction) -> None:
        """Doubt a spectrum that lies beyond the calibration samples, or in a gap between them."""
        t2, _, _, neighbour = statistics
        if t2 > self.tolerance**2:
            prediction.doubt(
                "the spectrum is more extreme than the calibration samples, in its "
                f"composition, baseline or scale (T² is {t2:.3g} times its limit)"
            )
        elif neighbour > self.tolerance:
            prediction.doubt(
                "no calibration sample resembles this one "
                f"(the nearest is {neighbour:.3g} times as far as its limit)"
            )

    def _check_strength(self, batch: Batch, predictions: Sequence[Prediction]) -> None:
        levels = dots(batch.measured, self._constant)
        for row, power in enumerate(batch.powers or dots(batch.measured)):
            if not predictions[row].values:
                continue
            if power < self.faintest:
                predictions[row].doubt("the spectrum is far weaker than any calibration sample's")
            elif power - levels[row] * levels[row] < self.flattest:
                predictions[row].doubt(
                    "the spectrum is far flatter than any calibration sample's: "
                    "there is stray light, or no sample"
                )

    def _check_plateaus(self, measured: Floats, predictions: Sequence[Prediction]) -> None:
        values = measured.ravel()
        if self._first_plateau(values[1:] == values[:-1]) < 0:  # in all the rows at once
            return
        same = (measured[:, 1:] == measured[:, :-1]) & self.watched
        for spectrum, pairs, prediction in zip(measured, same, predictions, strict=True):
            if self._first_plateau(pairs) < 0:
                continue
            if spectrum.min() == spectrum.max():
                prediction.refuse("the spectrum is constant, with no noise: the detector is dead")
            else:
                self._doubt_plateau(spectrum, pairs, prediction)

    def _where(self, *positions: float) -> str:
        unit = UNITS.get(self.unit or "", self.unit or "")
        return f"{' to '.join(f'{position:.6g}' for position in positions)} {unit}".rstrip()

    def _first_plateau(self, same: Mask) -> int:
        pairs = same.tobytes()  # looking for one pair is far quicker than looking for a run
        return pairs.find(b"\1" * (self.plateau - 1)) if 1 in pairs else -1

    def _doubt_plateau(self, measured: Floats, same: Mask, prediction: Prediction) -> None:
        """Doubt a run of equal values, unless the rounding of the spectrum explains it."""
        steps = np.abs(np.diff(measured))
        least = steps[steps > 0].min()
        if (
            least * self.space.weights.max() > 1
            and np.isclose(steps, least).mean() > constants.COARSE_STEPS
        ):
            # Rounded more coarsely than its noise, it has runs everywhere but at its top.
            same = same & (measured[1:] == measured[1:][self.watched].max())
        if (start := self._first_plateau(same)) < 0:
            return
        stop = start + np.append(same[start:], False).argmin()
        prediction.doubt(
            f"the spectrum is flat at {measured[start]:.4g} from "
            f"{self._where(self.axis[start], self.axis[stop])}: "
            "the detector is saturated, or its channels are dead"
        )
