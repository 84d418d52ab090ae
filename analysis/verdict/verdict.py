"""The verdict that a model file carries, and passes on every result."""

from dataclasses import dataclass

from specvigil.analysis.model_file import stored
from specvigil.analysis.prediction import Prediction
from specvigil.analysis.verdict.outputs import Interval, Odds, Total
from specvigil.analysis.verdict.readings import ReadingsCheck
from specvigil.analysis.verdict.spectral import SpectrumCheck
from specvigil.spectra.spectrum import Floats


@stored("verdict")
@dataclass(frozen=True, eq=False)
class Verdict:
    spectrum: SpectrumCheck | None
    readings: ReadingsCheck | None
    targets: dict[str, Interval | Odds]
    total: Total | None = None

    def judge(
        self,
        spectrum: Floats,
        inputs: Floats,
        outputs: dict[str, Floats],
        prediction: Prediction,
        measured: Floats | None = None,
    ) -> None:
        """Fills in `prediction`. `measured` is the spectrum as it was before any transfer."""
        position = self.readings.judge(inputs, prediction) if self.readings else None
        if self.spectrum:  # where there are both, the spectrum places the sample
            measured = spectrum if measured is None else measured
            position = self.spectrum.judge(spectrum, measured, prediction)
        if prediction.status != "bad":
            for name, target in self.targets.items():
                target.judge(name, outputs[name], position, prediction)

    def check_amounts(self, prediction: Prediction) -> None:
        """Judge the final amounts: whether each is possible, and what they add up to."""
        for name, unit in prediction.units.items():
            target = self.targets.get(name)
            if isinstance(target, Interval) and name in prediction.intervals:
                target.check_possible(name, unit, prediction)
        if self.total:
            self.total.judge(prediction)
