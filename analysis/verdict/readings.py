"""Judges the named readings that a model takes as inputs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from specvigil.analysis.model_file import stored
from specvigil.analysis.prediction import Prediction
from specvigil.analysis.verdict import constants
from specvigil.analysis.verdict.space import Positions, Space
from specvigil.spectra.spectrum import Floats


@stored("readings-check")
@dataclass(frozen=True, eq=False)
class ReadingsCheck:
    """The range of each reading in the calibration, and the region that they filled together."""

    names: tuple[str, ...]
    low: Floats
    high: Floats
    space: Space

    @cached_property
    def _bounds(self) -> tuple[Floats, Floats]:
        margin = constants.READING_MARGIN * (self.high - self.low) + 1e-9 * np.abs(self.high)
        return self.low - margin, self.high + margin

    def judge(self, inputs: Floats, predictions: Sequence[Prediction]) -> Positions:
        """Doubt each row that has a reading out of range, or readings in a new combination."""
        positions = self.space.place(inputs.astype(np.float32))
        least, most = self._bounds
        outside = ((inputs < least) | (inputs > most)).tolist()
        for row, (t2, q, _, neighbour) in enumerate(positions.statistics):
            prediction = predictions[row]
            if not math.isfinite(t2 + q + neighbour):
                prediction.refuse("a reading is far too large to be a measurement")
                continue
            prediction.diagnostics.update(
                readings_t2=t2, readings_q=q, readings_neighbour=neighbour
            )
            for i in compress(range(len(self.names)), outside[row]):
                prediction.doubt(
                    f"the reading {self.names[i]} is {inputs[row, i]:.6g}, outside the calibrated "
                    f"range of {self.low[i]:.6g} to {self.high[i]:.6g}"
                )
            worst, name = max((t2, "T²"), (q, "Q"), (neighbour, "the distance to the nearest"))
            if worst > 1 and not any(outside[row]):
                prediction.doubt(
                    "no calibration row has readings in this combination "
                    f"({name} is {worst:.3g} times its limit)"
                )
        return positions
