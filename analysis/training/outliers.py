"""Screens training rows quickly, by their spectra and by PLS."""

import numpy as np

from specvigil.analysis.estimators.pls import cross_validate_pls
from specvigil.analysis.fitting.splits import fold_numbers
from specvigil.analysis.steps import Indices
from specvigil.analysis.training.oddness import FEWEST_ROWS, oddness
from specvigil.spectra.spectrum import Floats

LIMIT = 6.0  # robust standard deviations: real sets have long tails, and their extremes are needed
MOST = 0.1  # of the rows


def sound_rows(spectra: Floats, rows: Floats, y: Floats | None, groups: Indices) -> Indices:
    """Give the rows with neither an odd spectrum nor a gross PLS residual. Classes have no `y`."""
    kept = np.flatnonzero(~oddness(spectra).odd)
    if y is None or len(kept) < FEWEST_ROWS or len(set(groups[kept])) < 2:
        return kept
    errors = pls_errors(rows[kept], y[kept], groups[kept])
    return np.delete(kept, far_out(errors, int(MOST * len(kept)), y))


def pls_errors(rows: Floats, y: Floats, groups: Indices) -> Floats:
    """Give each row's cross-validated error, with the components that suit the most rows."""
    folds = fold_numbers(len(rows), 10, 0, groups)
    errors = cross_validate_pls(rows, y, folds, min(20, rows.shape[1])) - y
    best: Floats = errors[np.median(np.abs(errors), axis=1).argmin()]
    return best


def far_out(errors: Floats, most: int, references: Floats) -> Indices:
    """Give the places of the worst errors, at most `most`, that lie far beyond the others."""
    sizes = np.abs(errors - np.median(errors))
    worst = np.argsort(-sizes)[:most]
    rounding = 1e-6 * references.std()
    return np.extract(sizes[worst] > LIMIT * 1.4826 * np.median(sizes) + rounding, worst)
