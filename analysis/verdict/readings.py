"""Judges the named readings that a model takes as inputs."""

import math
from dataclasses import dataclass

import numpy as np

from specvigil.analysis.model_file import stored
from specvigil.analysis.prediction import Prediction
from specvigil.analysis.verdict.space import Position, Space
from specvigil.spectra.spectrum import Floats

MARGIN = 0.1  # of a reading's calibrated span, allowed on either side


@stored("readings-check")
@dataclass(frozen=True, eq=False)
class ReadingsCheck:
    names: tuple[str, ...]
    low: Floats
    high: Floats
    space: Space

    def judge(self, inputs: Floats, prediction: Prediction) -> Position | None:
        """None if the readings are `bad`."""
        position = self.space.place(inputs)
        t2, q, _, neighbour = position.statistics
        if not math.isfinite(t2 + q + neighbour):
            prediction.refuse("a reading is far too large to be a measurement")
            return None
        prediction.diagnostics.update(readings_t2=t2, readings_q=q, readings_neighbour=neighbour)
        margin = MARGIN * (self.high - self.low) + 1e-9 * np.abs(self.high)
        outside = np.flatnonzero((inputs < self.low - margin) | (inputs > self.high + margin))
        for i in outside:
            prediction.doubt(
                f"the reading {self.names[i]} is {inputs[i]:.6g}, outside the calibrated range "
                f"of {self.low[i]:.6g} to {self.high[i]:.6g}"
            )
        worst, name = max((t2, "T²"), (q, "Q"), (neighbour, "the distance to the nearest"))
        if worst > 1 and not len(outside):
            prediction.doubt(
                "no calibration row has readings in this combination "
                f"({name} is {worst:.3g} times its limit)"
            )
        return position
