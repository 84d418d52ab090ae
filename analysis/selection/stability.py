"""Repeated runs of a selector, and how often each variable is chosen."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from specvigil.analysis.fitting.parallel import Progress, run_all
from specvigil.analysis.selection.selector import Labels, Mask, Selector, inner_folds
from specvigil.spectra.spectrum import Floats


def selection_frequency(
    selector: Selector,
    X: ArrayLike,
    y: ArrayLike,
    runs: int = 10,
    seed: int = 0,
    groups: ArrayLike | None = None,
    progress: Progress | None = None,
) -> Floats:
    """Give the share of repeated runs that choose each column.

    A run has its own seed and leaves out a tenth of the rows, or a method with no chance in it
    would look perfectly stable.
    """
    run = partial(_run, selector, np.asarray(X), np.asarray(y), groups)
    seeds = np.random.SeedSequence(seed).generate_state(runs).tolist()
    return np.asarray(np.mean(run_all([partial(run, each) for each in seeds], progress), axis=0))


def _run(selector: Selector, X: Floats, y: Labels, groups: ArrayLike | None, seed: int) -> Mask:
    selector = clone(selector)
    if "random_state" in selector.get_params():
        selector.set_params(random_state=seed)
    rows = inner_folds(y, groups, 10, seed) > 0
    selector.fit(X[rows], y[rows], None if groups is None else np.asarray(groups)[rows])
    return np.asarray(selector.get_support())
