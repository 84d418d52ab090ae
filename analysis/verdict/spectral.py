"""Judges a whole spectrum, not only the channels that a model reads, and says what is wrong."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.prediction import Prediction
from specvigil.analysis.stored import stored
from specvigil.analysis.verdict.dim import DimChannels
from specvigil.analysis.verdict.space import Singles, Space
from specvigil.spectra.spectrum import Floats

Mask = NDArray[np.bool_]
UNITS = {"1/cm": "cm⁻¹"}


@stored("spectrum-check")
@dataclass(frozen=True, eq=False)
class SpectrumCheck:
    axis: Floats
    unit: str | None
    usable: Mask  # the channels that never go opaque, which `space` spans
    space: Space
    watched: Mask  # for plateaus: each pair of neighbours that is usable or read
    plateau: int  # this many equal values in a row are more than rounding explains
    faintest: float = 0.0  # the least sum of squares of a spectrum that holds a sample
    dim: DimChannels | None = None

    @cached_property
    def _channels(self) -> NDArray[np.intp] | None:
        return None if self.usable.all() else np.flatnonzero(self.usable)

    def split(self, spectrum: Floats) -> tuple[Singles, Singles]:
        channels = self._channels
        return self.space.split(spectrum if channels is None else spectrum.take(channels))

    def judge(self, spectrum: Floats, measured: Floats, prediction: Prediction) -> None:
        same = measured[1:] == measured[:-1]
        same &= self.watched
        if (start := same.tobytes().find(b"\1" * (self.plateau - 1))) >= 0:
            self._plateau(measured, same, start, prediction)

        if self.faintest and measured.dot(measured) < self.faintest:
            prediction.doubt("the spectrum is far weaker than any calibration sample's")

        scores, residual = self.split(spectrum)
        t2, q, peak, neighbour = self.space.measure(scores, residual)
        if not math.isfinite(t2 + q + neighbour):
            refuse(prediction, "the spectrum's values are far too large to be a measurement")
            return
        prediction.diagnostics.update(t2=t2, q=q, peak=peak, neighbour=neighbour)
        if q > 1 or peak > 1:
            figure = f"Q is {q:.2f}" if q > 1 else f"the largest residual is {peak:.2f}"
            prediction.doubt(f"{self._misfit(spectrum, residual)} ({figure} times its limit)")
        elif self.dim:
            errors = self.dim.errors(spectrum, scores)
            if not errors.item(worst := errors.argmax()) <= 1:
                prediction.doubt(
                    f"the absorbance near {self._place(self.axis[self.dim.channels[worst]])} "
                    "does not fit the rest of the spectrum: an unknown band or a faulty channel"
                )
        if t2 > 1:
            prediction.doubt(
                "the spectrum is more extreme than the calibration samples, in its composition, "
                f"baseline or scale (T² is {t2:.2f} times its limit)"
            )
        elif neighbour > 1:
            prediction.doubt(
                "no calibration sample resembles this one "
                f"(the nearest is {neighbour:.2f} times as far as its limit)"
            )

    def _place(self, *positions: float) -> str:
        unit = UNITS.get(self.unit or "", self.unit or "")
        return f"{' to '.join(f'{position:.6g}' for position in positions)} {unit}".rstrip()

    def _plateau(self, measured: Floats, same: Mask, start: int, prediction: Prediction) -> None:
        if measured.min() == measured.max():
            refuse(
                prediction, "the spectrum is constant, with no noise: the detector gives nothing"
            )
            return
        stop = start + np.append(same[start:], False).argmin()
        prediction.doubt(
            f"the spectrum is flat at {measured[start]:.4g} from "
            f"{self._place(self.axis[start], self.axis[stop])}: "
            "the detector is saturated, or its channels are dead"
        )

    def _misfit(self, spectrum: Floats, residual: Singles) -> str:
        """The likeliest cause, from the shape of what the calibration cannot explain."""
        misfit = residual.astype(np.float64)
        total, worst = misfit.dot(misfit), int(np.abs(misfit).argmax())
        place = self._place(self.axis[self.usable][worst])
        if len(misfit) < 20:
            return f"the spectrum differs from the calibration samples, most at {place}"
        near = misfit[max(worst - 2, 0) : worst + 3]
        if near.dot(near) > total / 2:
            return f"the spectrum has a spike or a faulty channel at {place}"

        slope = np.gradient(spectrum)[self.usable] * self.space.weights
        slope -= self.space.loadings.dot(slope).dot(self.space.loadings)
        if slope.dot(misfit) ** 2 > 0.5 * slope.dot(slope) * total:
            return "the spectrum seems shifted along its axis"
        steps = np.diff(misfit)
        if 2.2 * np.median(steps**2) * len(steps) > total:  # white noise gives twice the total
            return "the spectrum is noisier than the calibration samples"
        around = np.abs(self.axis[self.usable] - self.axis[self.usable][worst])
        band = misfit[around <= (self.axis[-1] - self.axis[0]) / 40]
        if band.dot(band) > 0.4 * total:
            return f"the spectrum has a band near {place} that the calibration does not explain"
        return (
            f"the spectrum's shape is unlike the calibration's, most at {place}: "
            "another material, another instrument or a shifted axis"
        )


def refuse(prediction: Prediction, reason: str) -> None:
    prediction.reasons.append(reason)
    prediction.status = "bad"
