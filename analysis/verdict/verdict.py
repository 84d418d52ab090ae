"""The verdict that a model file carries, and passes on every result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from specvigil.analysis.chains import Outputs
from specvigil.analysis.intake import Batch
from specvigil.analysis.model_file import stored
from specvigil.analysis.prediction import Prediction
from specvigil.analysis.verdict.class_check import ClassCheck
from specvigil.analysis.verdict.outputs import Interval, Total
from specvigil.analysis.verdict.readings import ReadingsCheck
from specvigil.analysis.verdict.spectral import SpectrumCheck


@stored("verdict")
@dataclass(frozen=True, eq=False)
class Verdict:
    """The checks on a model's spectra, its readings, and each of its targets."""

    spectrum: SpectrumCheck | None
    readings: ReadingsCheck | None
    targets: dict[str, Interval | ClassCheck]
    total: Total | None = None
    no_skill: dict[str, str] = field(default_factory=dict)  # the targets that have none, and why
    fills_dead_channels: bool = False  # or else a spectrum that has one is refused

    @cached_property
    def _intervals(self) -> dict[str, Interval]:
        return {name: each for name, each in self.targets.items() if isinstance(each, Interval)}

    @cached_property
    def _widens(self) -> bool:
        return any(interval.spread for interval in self._intervals.values())

    def judge(
        self,
        batch: Batch,
        outputs: Outputs,
        predictions: Sequence[Prediction],
        calculate: Callable[[Batch], Outputs],
    ) -> None:
        """Give each prediction its intervals, probabilities, diagnostics and doubts.

        `calculate` is what gave `outputs`, for trying other spectra.
        """
        positions = self.readings.judge(batch.inputs, predictions) if self.readings else None
        explained: Outputs = {}
        misfits: list[int] = []
        if self.spectrum:  # where there are both, the spectrum places the sample
            positions, misfits = self.spectrum.judge(batch, predictions)
            if misfits and self._widens:
                spectra = self.spectrum.explained(batch.spectra, positions, misfits)
                explained = calculate(Batch(spectra, spectra, batch.inputs[misfits], batch.dry))
        for name, target in self.targets.items():
            if isinstance(target, ClassCheck):
                assert positions
                columns = (
                    self.spectrum.columns(batch.spectra)
                    if self.spectrum
                    else batch.inputs.astype(np.float32)
                )
                target.judge(name, outputs[name], columns, positions, predictions)
                continue
            shifts = {}
            if explained:  # what the part of each spectrum that is not explained does to the value
                changes = abs(explained[name] - outputs[name][misfits])[:, 0].tolist()
                shifts = dict(zip(misfits, changes, strict=True))
            target.judge(name, positions, shifts, predictions)
        for name, why in self.no_skill.items():
            for prediction in predictions:
                prediction.doubt(f"the model has no skill for {name}: {why}", [name])

    def check_amounts(self, prediction: Prediction) -> None:
        """Judge the final amounts: whether each is possible, and what they add up to."""
        for name, unit in prediction.units.items():
            if name in self._intervals and name in prediction.values:
                self._intervals[name].check_possible(name, unit, prediction)
        if self.total:
            self.total.judge(self._intervals, prediction)
