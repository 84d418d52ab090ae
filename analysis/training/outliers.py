"""Finds the training rows that are grossly unlike the rest."""

import numpy as np

from specvigil.analysis.estimators.pls import cross_validate_pls
from specvigil.analysis.fitting.pca import principal_components
from specvigil.analysis.fitting.splits import fold_numbers
from specvigil.analysis.steps import Indices
from specvigil.spectra.spectrum import Floats

LIMIT = 6.0  # robust standard deviations: real sets have long tails, and their extremes are needed
MOST = 0.1  # of the rows, for each test


def screen(spectra: Floats, rows: Floats, y: Floats | None, groups: Indices) -> dict[int, str]:
    """Find the outliers among the rows, with reasons. `y` is None for classes."""
    found: dict[int, str] = {}
    if len(rows) < 20:
        return found
    if spectra.shape[1] > 10:
        for row in _extreme(np.log(_unexplained(spectra))):
            found[row] = "its spectrum is unlike the others"
    rest = np.setdiff1d(np.arange(len(rows)), list(found))
    if y is not None and len(set(groups[rest])) > 1:
        folds = fold_numbers(len(rest), 10, 0, groups[rest])
        errors = cross_validate_pls(rows[rest], y[rest], folds, min(20, rows.shape[1])) - y[rest]
        residuals = errors[np.median(np.abs(errors), axis=1).argmin()]
        sizes = np.abs(residuals - np.median(residuals))
        for row in _worst(sizes, LIMIT * 1.4826 * np.median(sizes) + 1e-6 * y.std()):
            found[int(rest[row])] = "its reference value does not agree with its spectrum"
    return dict(sorted(found.items()))


def _unexplained(spectra: Floats) -> Floats:
    """Each spectrum's distance from the main components of the better-fitting others.

    Each half of the rows is judged by the other, or an outlier would get a component of its own.
    """
    distances: Floats = np.linalg.norm(spectra - np.median(spectra, axis=0), axis=1)
    floor = 1e-9 * np.median(distances) + 1e-300
    odd = np.arange(len(spectra)) % 2 == 1
    for _ in range(2):
        typical = distances <= np.quantile(distances, 1 - MOST)
        for half in (odd, ~odd):
            others = spectra[~half & typical]
            centre = others.mean(axis=0)
            basis = principal_components(others - centre, min(5, len(others) // 2)).loadings
            centred = spectra[half] - centre
            distances[half] = np.linalg.norm(centred - centred @ basis.T @ basis, axis=1) + floor
    return distances


def _extreme(sizes: Floats) -> list[int]:
    above = sizes - np.median(sizes)
    return _worst(above, max(LIMIT * 1.4826 * np.median(np.abs(above)), np.log(3)))


def _worst(sizes: Floats, limit: float) -> list[int]:
    return [int(i) for i in np.argsort(-sizes)[: int(MOST * len(sizes))] if sizes[i] > limit]
