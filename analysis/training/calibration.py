"""All that training found out, for the verdict, the report and the user."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.fitting.splits import Fold
from specvigil.analysis.inputs import Inputs
from specvigil.analysis.model import Chain
from specvigil.analysis.steps import Variables
from specvigil.analysis.training.samples import Samples
from specvigil.spectra.spectrum import Floats

if TYPE_CHECKING:
    from specvigil.analysis.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Fitted:
    """One target. Outputs are rows x 1 for a number, and rows x classes for a class."""

    reference: Floats  # a class is its number, and NaN is a missing value
    cv: Floats  # each row's outputs from the fold that left it out, or NaN
    chain: Chain
    variables: Variables  # those that reach the predictor
    reads: NDArray[np.bool_]  # the channels behind them
    kept: NDArray[np.bool_]  # the rows that it was fitted on
    estimators: tuple[Any, ...]
    metrics: dict[str, Any]
    test_reference: Floats | None
    test_outputs: Floats | None

    @property
    def classes(self) -> tuple[str, ...]:
        return self.chain.classes


@dataclass(frozen=True, eq=False)
class Calibration:
    recipe: "Recipe"
    seed: int
    readings: Inputs
    samples: Samples
    test: Samples | None
    folds: list[Fold]
    targets: dict[str, Fitted]

    @property
    def dropped(self) -> dict[str, dict[str, str]]:
        """For each target, the ids of its outliers, and why each was left out."""
        return {name: fitted.metrics.get("outliers", {}) for name, fitted in self.targets.items()}

    @property
    def metrics(self) -> dict[str, dict[str, Any]]:
        return {name: fitted.metrics for name, fitted in self.targets.items()}
