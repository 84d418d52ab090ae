"""What a verdict is fitted from: spectra, reference values, and held-out predictions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from specvigil.analysis.fitting.metrics import rmse, score
from specvigil.analysis.fitting.splits import Fold
from specvigil.analysis.steps import Step, Variables, trace
from specvigil.analysis.verdict import constants
from specvigil.spectra.spectrum import Floats


def misses_too_often(missed: NDArray[np.bool_], promised: float) -> bool:
    """Say whether more test rows are missed than chance allows, if a `promised` share is right."""
    count = np.count_nonzero(missed)
    return bool(count and bdtrc(count - 1, len(missed), 1 - promised) < constants.ESCAPE_LEVEL)


@dataclass(frozen=True, eq=False, kw_only=True)
class TargetEvidence:
    """How one target's steps do on rows that they were not fitted on.

    Outputs are rows x 1 for a number, and rows x classes for a class. NaN marks what is missing.
    """

    steps: tuple[Step, ...]
    reference: Floats  # a class is its number
    held_out: Floats  # each row's outputs, from a fit that did not see it
    classes: tuple[str, ...] = ()
    outliers: tuple[int, ...] = ()  # rows that must not set a limit
    in_blocks: Floats | None = None  # like `held_out`, with whole periods of time left out
    test_reference: Floats | None = None
    test_outputs: Floats | None = None
    last_value_rmse: float | None = None  # of repeating the last reference, where that is a rival

    @cached_property
    def kept(self) -> NDArray[np.bool_]:
        """The rows that have a reference, and are not outliers."""
        kept: NDArray[np.bool_] = ~np.isnan(self.reference)
        kept[list(self.outliers)] = False
        return kept

    @cached_property
    def no_skill(self) -> str | None:
        """Why the steps do no better than a guess that ignores the sample, if that is so."""
        found = score(np.where(self.kept, self.reference, np.nan), self.held_out, self.classes)
        if not found or len(self.classes) == 1:
            return None
        if self.classes:
            return self._no_skill_at_classes(found["balanced_accuracy"])
        if found["r2"] is not None and found["r2"] < constants.LEAST_SKILL:
            return "guessing the mean does as well"
        if self.test_reference is not None and self.test_outputs is not None:
            found = score(self.test_reference, self.test_outputs) or found
            known = self.test_reference[~np.isnan(self.test_reference)]
            mean = np.full(len(known), self.reference[self.kept].mean())
            if len(known) >= constants.FEWEST_TEST_ROWS and rmse(known, mean) < found["rmse"]:
                return "on the test rows, guessing the training mean does better"
        if self.last_value_rmse is not None and self.last_value_rmse < found["rmse"]:
            return "repeating the last value does better"
        return None

    def _no_skill_at_classes(self, balanced_accuracy: float) -> str | None:
        chance = 1 / len(self.classes)
        least = chance + constants.LEAST_SKILL * (1 - chance)
        if balanced_accuracy < least:
            return "guessing the class does as well"
        if self.test_reference is None or self.test_outputs is None:
            return None
        test = score(self.test_reference, self.test_outputs, self.classes)
        # A test of one class says nothing of the others.
        telling = test.get("rows", 0) >= constants.FEWEST_TEST_ROWS and len(test["recognition"]) > 1
        if telling and test["balanced_accuracy"] < least:
            return "on the test rows, guessing the class does as well"
        return None


@dataclass(frozen=True, eq=False, kw_only=True)
class Evidence:
    """Samples, and how each target does on them."""

    axis: Floats
    unit: str | None
    signal: str | None
    spectra: Floats
    inputs: Floats
    input_names: tuple[str, ...]
    folds: list[Fold]  # which keep the rows of one sample together
    targets: dict[str, TargetEvidence]
    units: dict[str, str]

    @property
    def reads(self) -> NDArray[np.bool_]:
        """The channels that some target reads."""
        columns = Variables.of(self.axis, self.input_names)
        each = [trace(target.steps, columns).cover(self.axis) for target in self.targets.values()]
        reads: NDArray[np.bool_] = np.logical_or.reduce(each)
        return reads
