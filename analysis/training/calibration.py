"""All that training found out, for the verdict, the report and the user."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.training.plan import TrainingPlan
from specvigil.analysis.training.suspects import Suspect
from specvigil.analysis.verdict.evidence import TargetEvidence


@dataclass(frozen=True, eq=False, kw_only=True)
class Fitted(TargetEvidence):
    """One target's evidence, with how it was fitted."""

    reads: NDArray[np.bool_]  # the channels behind the variables that reach the predictor
    estimators: tuple[Any, ...]
    suspects: Sequence[Suspect]
    test_suspects: Sequence[Suspect] = ()
    metrics: dict[str, Any]

    @property
    def sound(self) -> NDArray[np.intp]:
        """The rows that were fitted on, and are not suspect."""
        return np.setdiff1d(np.flatnonzero(self.kept), [each.row for each in self.suspects])


@dataclass(frozen=True, eq=False)
class Calibration:
    """A plan, and each target as it was fitted and cross-validated."""

    plan: TrainingPlan
    targets: dict[str, Fitted]

    @property
    def metrics(self) -> dict[str, dict[str, Any]]:
        """Each target's errors and findings, as plain JSON."""
        return {name: fitted.metrics for name, fitted in self.targets.items()}
