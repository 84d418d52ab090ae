"""What the estimators share in choosing their own settings."""

import numpy as np

from specvigil.analysis.estimators.base import TUNING_ROWS, Groups, several_groups
from specvigil.analysis.fitting.splits import fold_numbers
from specvigil.analysis.steps import Indices
from specvigil.spectra.spectrum import Floats


def tuning_rows(rows: int, seed: int | None) -> Indices:
    """Pick the rows on which to choose settings."""
    return np.sort(np.random.default_rng(seed).permutation(rows)[:TUNING_ROWS])


def tuning_folds(
    rows: int, count: int, seed: int | None, groups: Groups, classes: Indices | None = None
) -> tuple[Indices, Indices]:
    """Pick the rows on which to choose settings, and give the fold of each."""
    kept = tuning_rows(rows, seed)
    groups = None if groups is None else several_groups(groups[kept])
    return kept, fold_numbers(
        len(kept), count, seed, groups, None if classes is None else classes[kept]
    )


def typical_gamma(X: Floats) -> float:
    """Give a kernel width to start from: one over the mean squared distance between rows."""
    return 1 / (2 * float(X.var(axis=0).sum()) or 1.0)


def log_loss(scores: Floats, y: Indices, balanced: bool = True) -> tuple[float, float]:
    """Measure how well class scores serve as log odds at their best gain, and give that gain.

    Unlike a count of errors, it tells nearly equal models apart.
    """
    leads = scores - scores.max(axis=1, keepdims=True)
    gains = 2 ** np.arange(-3, 5.1, 0.25) / (float(leads.std()) or 1.0)
    totals = np.exp(leads.T[:, None] * gains[:, None]).sum(axis=0)
    odds = np.exp(gains[:, None] * leads[np.arange(len(y)), y]) / totals
    weights = 1 / np.bincount(y)[y] if balanced else np.ones(len(y))
    losses = -np.log(odds + 0.01) @ weights / weights.sum()  # a wrong label costs only so much
    return float(losses.min()), float(gains[losses.argmin()])
