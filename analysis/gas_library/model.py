"""The model that a gas library makes. It needs NumPy alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

import numpy as np

from specvigil.analysis.gas_library.conditions import Cell
from specvigil.analysis.gas_library.fit import CurveFit, Solution
from specvigil.analysis.gas_library.regions import NO_LIGHT
from specvigil.analysis.gas_library.verdict import MOST_MISFIT, GasInterval, misfits
from specvigil.analysis.inputs import Readings
from specvigil.analysis.model import Model
from specvigil.analysis.model_file import stored
from specvigil.analysis.prediction import Prediction
from specvigil.analysis.steps import run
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

    @np.errstate(all="ignore")
    def estimate(
        self, spectrum: Spectrum, *, dry: Spectrum | None = None, earlier: Sequence[Readings] = ()
    ) -> Prediction:
        """Fit the library to a spectrum once, and judge each gas by that fit."""
        try:
            solution = self._solution(spectrum)
        except InputError as error:
            return self.refusal([str(error), *spectrum.doubts])
        density, doubts = self.cell.density(spectrum.readings)
        prediction = Prediction("good", [], dict.fromkeys(self.chains, 0.0), units=dict(self.units))
        prediction.diagnostics["residual"] = float(solution.misfit.max()) / MOST_MISFIT
        for reason, gases in misfits(self.fit, solution, self.positions, self.unit):
            if names := [name for name, each in self.intervals.items() if gases[each.gas]]:
                prediction.doubt(reason, names)
        for name, amount in self._amounts(solution).items():
            self.intervals[name].judge_fit(name, amount, solution, density, prediction)
        if not solution.settled:
            prediction.doubt("the fit did not settle: the spectrum is unlike the library's")
        for doubt in (*doubts, *spectrum.doubts):
            prediction.doubt(doubt)
        return prediction

    @np.errstate(all="ignore")
    def fitted(self, spectrum: Spectrum) -> FittedSpectrum:
        """Give the fitted and residual spectra, or raise InputError if there can be no fit."""
        solution = self._solution(spectrum)
        fitted = np.where(solution.clear, solution.measured - solution.residual, np.nan)
        x, once = np.unique(self.positions, return_index=True)  # regions may overlap a little
        both = np.array([solution.measured.ravel(), fitted.ravel()], dtype=np.float64)
        return FittedSpectrum(x, *both[:, once])

    def _solution(self, spectrum: Spectrum) -> Solution:
        # Points are means of channels, and each region fits its lines' width, so even narrow
        # lines may be interpolated.
        y = self.align(spectrum)
        if self.transfer:
            y = self._transferred(np.fmin(y, NO_LIGHT))
        solution = self.fit.solve(y)
        if solution.clear.mean() < LEAST_CLEAR:
            raise InputError("the spectrum passes next to no light, or has no usable absorbance")
        if not np.ptp(solution.measured):
            raise InputError("the spectrum is constant, with no noise: the detector is dead")
        return solution

    def _amounts(self, solution: Solution) -> dict[str, float]:
        row = solution.amounts[None]
        return {name: run(chain.steps[1:], row).item() for name, chain in self.chains.items()}

    @np.errstate(all="ignore")
    def check(self) -> None:
        """Raise InputError unless the fit gives what it gave when the model was made."""
        for number, row in enumerate(self.checks.rows):
            for name, amount in self._amounts(self.fit.solve(row)).items():
                if (
                    not abs(amount - self.checks.outputs[name][number, 0])
                    <= self.checks.slack[name]
                ):
                    raise InputError(f"it does not reproduce its check spectra for {name!r}.")
        self.estimate(Spectrum(self.axis, self.checks.rows[0], self.unit, self.signal))
