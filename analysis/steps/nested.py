"""Steps made of other steps."""

from dataclasses import dataclass

import numpy as np

from specvigil.analysis.model_file import stored
from specvigil.analysis.steps.step import Step, Variables, run, trace
from specvigil.spectra.spectrum import Floats


@stored("on-channels")
@dataclass(frozen=True, eq=False)
class OnChannels(Step):
    """Runs `steps` on the first columns. The named readings that follow them pass unchanged."""

    steps: tuple[Step, ...]
    channels: int

    def __call__(self, rows: Floats) -> Floats:
        return np.hstack([run(self.steps, rows[:, : self.channels]), rows[:, self.channels :]])

    def variables(self, before: Variables) -> Variables:
        channels = trace(self.steps, before[: self.channels])
        return Variables.joined([channels, before[self.channels :]])


@stored("blend")
@dataclass(frozen=True, eq=False)
class Blend(Step):
    """Gives the weighted sum of several models' outputs."""

    members: tuple[tuple[Step, ...], ...]
    weights: tuple[float, ...]
    mixes = True

    def __call__(self, rows: Floats) -> Floats:
        weighted = zip(self.members, self.weights, strict=True)
        first, *others = (weight * run(steps, rows) for steps, weight in weighted)
        return sum(others, first)

    def variables(self, before: Variables) -> Variables:
        read = Variables.joined([trace(steps, before) for steps in self.members])
        return read[np.sort(np.unique(read.labels(), return_index=True)[1])]
