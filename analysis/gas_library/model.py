"""The model that a gas library makes. It needs NumPy alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

import numpy as np

from specvigil.analysis.chains import Outputs
from specvigil.analysis.gas_library.conditions import Cell
from specvigil.analysis.gas_library.fit import CurveFit, Solution
from specvigil.analysis.gas_library.regions import NO_LIGHT
from specvigil.analysis.gas_library.verdict import MOST_MISFIT, GasInterval, misfits, overloads
from specvigil.analysis.inputs import Readings
from specvigil.analysis.intake import Batch
from specvigil.analysis.model import Model
from specvigil.analysis.model_file import stored
from specvigil.analysis.prediction import Prediction
from specvigil.analysis.steps import Linear, Step, run
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats, Spectrum

LEAST_CLEAR = 0.05  # of the points, for a spectrum to be fitted


@dataclass(frozen=True, eq=False)
class FittedSpectrum:
    """A sample's absorbance beside the library's, at each point that the model reads."""

    x: Floats
    measured: Floats
    fitted: Floats  # with the baseline; NaN where the sample is opaque

    @property
    def residual(self) -> Floats:
        """What the library does not explain."""
        return self.measured - self.fitted


@stored("library-model")
@dataclass(eq=False)
class LibraryModel(Model):
    """Each chain is the one `CurveFit`, then the choice of its gas, then any corrections."""

    gases: tuple[str, ...] = ()  # all in the library: the targets, then the interferents
    cell: Cell = field(default_factory=Cell)

    @cached_property
    def fit(self) -> CurveFit:
        """The step that all the chains start with."""
        return cast(CurveFit, next(iter(self.chains.values())).steps[0])

    @cached_property
    def intervals(self) -> dict[str, GasInterval]:
        """How each target is judged."""
        return cast(dict[str, GasInterval], self.verdict.targets)

    @cached_property
    def positions(self) -> Floats:
        """Where the points lie on the axis, as regions x points."""
        positions: Floats = self.axis[self.fit.regions.channels].mean(axis=0)
        return positions

    @property
    def optional_inputs(self) -> list[str]:
        """The names of the readings of the cell's path, pressure and temperature."""
        return [condition.name for condition in self.cell.conditions]

    @property
    def reads_blanks(self) -> bool:
        """It always reads an empty cell as no gas."""
        return True

    def evaluate(self, batch: Batch) -> list[Prediction]:
        """Calculate and judge the values of a batch, at the conditions that the cell assumes."""
        return [self._judged(self.fit.solve(row), {}) for row in batch.spectra]

    @np.errstate(all="ignore")
    def fitted(self, spectrum: Spectrum) -> FittedSpectrum:
        """Give the fitted and residual spectra, or raise InputError if there can be no fit."""
        solution = self._solution(spectrum)
        fitted = np.where(solution.clear, solution.measured - solution.residual, np.nan)
        x, once = np.unique(self.positions, return_index=True)  # regions may overlap a little
        both = np.array([solution.measured.ravel(), fitted.ravel()], dtype=np.float64)
        return FittedSpectrum(x, *both[:, once])

    @np.errstate(all="ignore")
    def _estimate(
        self,
        spectra: Sequence[Spectrum],
        dry: Spectrum | None,
        histories: Sequence[Sequence[Readings]],
    ) -> list[Prediction]:
        """Unlike other models, it needs no channel to be finite, and no reading to be there."""
        predictions = []
        for spectrum in spectra:
            try:
                prediction = self._judged(self._solution(spectrum), spectrum.readings)
            except InputError as error:
                prediction = self.refusal([str(error)])
            for doubt in spectrum.doubts:
                prediction.doubt(doubt)
            predictions.append(prediction)
        return predictions

    def _solution(self, spectrum: Spectrum) -> Solution:
        # Points are means of channels, and each region fits its lines' width, so even narrow
        # lines may be interpolated.
        y = self.align(spectrum)
        if self.transfer:
            y = run(self.transfer, np.fmin(y, NO_LIGHT)[None])[0]
        solution = self.fit.solve(y)
        if np.count_nonzero(solution.clear) < LEAST_CLEAR * solution.clear.size:
            raise InputError("the spectrum passes next to no light, or has no usable absorbance")
        if solution.measured.min() == solution.measured.max():
            raise InputError("the spectrum is constant, with no noise: the detector is dead")
        return solution

    def _judged(self, solution: Solution, readings: Readings) -> Prediction:
        density, doubts = self.cell.density(readings)
        prediction = Prediction("good", [], dict.fromkeys(self.chains, 0.0), units=dict(self.units))
        prediction.diagnostics["residual"] = float(solution.misfit.max()) / MOST_MISFIT
        for reason, gases in (
            *misfits(self.fit, solution, self.positions, self.unit),
            *overloads(self.fit, solution, self.gases),
        ):
            if names := [name for name, each in self.intervals.items() if gases[each.gas]]:
                prediction.doubt(reason, names)
        amounts = self._amounts(solution.amounts[None])[0].tolist()
        for name, amount in zip(self.chains, amounts, strict=True):
            self.intervals[name].judge_fit(name, amount, solution, density, prediction)
        if not solution.settled:
            prediction.doubt("the fit did not settle: the spectrum is unlike the library's")
        for doubt in doubts:
            prediction.doubt(doubt)
        return prediction

    @cached_property
    def _amounts(self) -> Step:
        """From the fit's amounts to all the targets. What follows the fit is linear."""
        rests = [chain.steps[1:] for chain in self.chains.values()]
        units = np.eye(len(self.fit.curves) + 1)[:, :-1]  # and a last row of zeros
        outputs = np.hstack([run(steps, units) for steps in rests])
        return Linear(outputs[:-1] - outputs[-1], outputs[-1])

    def _outputs(self, batch: Batch) -> Outputs:
        amounts = self._amounts(self.fit(batch.spectra))
        return {name: amounts[:, [column]] for column, name in enumerate(self.chains)}
