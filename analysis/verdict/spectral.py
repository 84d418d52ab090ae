"""Judges a whole spectrum, not only the channels that a model reads, and says what is wrong."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.model_file import stored
from specvigil.analysis.prediction import Prediction
from specvigil.analysis.verdict.causes import WORDS, cause
from specvigil.analysis.verdict.dim import DimChannels
from specvigil.analysis.verdict.space import Position, Singles, Space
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
    flattest: float = 0.0  # the same as `faintest`, about the spectrum's mean

    @cached_property
    def _channels(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.usable)

    @cached_property
    def _evenly(self) -> Floats:
        return np.full(len(self.axis), len(self.axis) ** -0.5)

    def place(self, spectrum: Floats) -> Position:
        whole = len(self._channels) == len(spectrum)
        return self.space.place(spectrum if whole else spectrum.take(self._channels))

    def judge(self, spectrum: Floats, measured: Floats, prediction: Prediction) -> Position | None:
        """None if the spectrum is `bad`."""
        same = measured[1:] == measured[:-1]
        same &= self.watched
        if self._first_plateau(same) >= 0:
            if measured.min() == measured.max():
                prediction.refuse("the spectrum is constant, with no noise: the detector is dead")
                return None
            self._plateau(measured, same, prediction)

        if self.faintest:
            if (power := float(measured.dot(measured))) < self.faintest:
                prediction.doubt("the spectrum is far weaker than any calibration sample's")
            elif power - float(measured.dot(self._evenly)) ** 2 < self.flattest:
                prediction.doubt(
                    "the spectrum is far flatter than any calibration sample's: "
                    "there is stray light, or no sample"
                )

        position = self.place(spectrum)
        t2, q, peak, neighbour = position.statistics
        if not math.isfinite(t2 + q + neighbour):
            prediction.refuse("the spectrum's values are far too large to be a measurement")
            return None
        prediction.diagnostics.update(t2=t2, q=q, peak=peak, neighbour=neighbour)
        if q > 1 or peak > 1:
            figure = f"Q is {q:.3g}" if q > 1 else f"the largest residual is {peak:.3g}"
            prediction.doubt(
                f"{self._misfit(spectrum, position.residual)} ({figure} times its limit)"
            )
        elif self.dim:
            errors = self.dim.errors(spectrum, position.scores)
            if not errors.item(worst := errors.argmax()) <= 1:
                prediction.doubt(
                    f"the absorbance near {self._where(self.axis[self.dim.channels[worst]])} "
                    "does not fit the rest of the spectrum: an unknown band or a faulty channel"
                )
        if t2 > 1:
            prediction.doubt(
                "the spectrum is more extreme than the calibration samples, in its composition, "
                f"baseline or scale (T² is {t2:.3g} times its limit)"
            )
        elif neighbour > 1:
            prediction.doubt(
                "no calibration sample resembles this one "
                f"(the nearest is {neighbour:.3g} times as far as its limit)"
            )
        return position

    def _where(self, *positions: float) -> str:
        unit = UNITS.get(self.unit or "", self.unit or "")
        return f"{' to '.join(f'{position:.6g}' for position in positions)} {unit}".rstrip()

    def _first_plateau(self, same: Mask) -> int:
        return same.tobytes().find(b"\1" * (self.plateau - 1))

    def _plateau(self, measured: Floats, same: Mask, prediction: Prediction) -> None:
        steps = np.abs(np.diff(measured))
        least = steps[steps > 0].min()
        if least * self.space.weights.max() > 1 and np.isclose(steps, least).mean() > 0.05:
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

    def _misfit(self, spectrum: Floats, residual: Singles) -> str:
        worst = int(np.abs(residual).argmax())
        words = WORDS[cause(self.space, spectrum, self._channels, residual, worst)]
        return words.format(self._where(self.axis[self._channels[worst]]))
