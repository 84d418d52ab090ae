"""Repeated runs of a selector, and how often each variable is chosen."""

from collections.abc import Iterator

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import clone

from specvigil.analysis.selection.selector import Labels, Mask, Selector, inner_folds
from specvigil.spectra.spectrum import Floats


def repeated_runs(
    selector: Selector,
    X: Floats,
    y: Labels,
    runs: int = 10,
    seed: int = 0,
    groups: ArrayLike | None = None,
) -> Iterator[Mask]:
    """The columns that each run chooses. A run has its own seed and leaves out a tenth of the rows.

    Without that, a method with no chance in it would look perfectly stable. Runs are spread as
    `joblib.parallel_config` says, with the same results.
    """
    seeds = np.random.SeedSequence(seed).generate_state(runs).tolist()
    jobs = (delayed(_run)(selector, X, y, groups, each) for each in seeds)
    yield from Parallel(return_as="generator")(jobs)


def selection_frequency(
    selector: Selector,
    X: Floats,
    y: Labels,
    runs: int = 10,
    seed: int = 0,
    groups: ArrayLike | None = None,
) -> Floats:
    """For each column, the share of repeated runs that choose it."""
    return np.asarray(np.mean(list(repeated_runs(selector, X, y, runs, seed, groups)), axis=0))


def _run(selector: Selector, X: Floats, y: Labels, groups: ArrayLike | None, seed: int) -> Mask:
    selector = clone(selector)
    if "random_state" in selector.get_params():
        selector.set_params(random_state=seed)
    rows = inner_folds(y, groups, 10, seed) > 0
    selector.fit(X[rows], y[rows], None if groups is None else np.asarray(groups)[rows])
    return np.asarray(selector.get_support())
