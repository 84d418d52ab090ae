"""Chooses the few regions in which each gas is best measured among the others."""

import numpy as np

from specvigil.analysis.gas_library.fit import CurveFit
from specvigil.analysis.gas_library.standards import Standards
from specvigil.spectra.spectrum import Floats

MIXTURES = 24
NOISE = 1e-3  # in absorbance, as of a single scan


def choose_bands(
    fit: CurveFit, standards: Standards, targets: int, count: int, seed: int
) -> list[list[int]]:
    """Give `count` regions for each of the first `targets` gases.

    The gases take turns. Each adds the region that most lowers its error over random mixtures,
    given all the regions chosen so far.
    """
    random = np.random.default_rng(seed)
    mixtures = [_mixture(standards, random) for _ in range(MIXTURES)]
    # In units of each gas's highest amount, of which nothing more is known to begin with.
    scales = np.outer(fit.curves.highest, fit.curves.highest)
    information = np.array([fit.solve(mixture).information for mixture in mixtures]) * scales
    known = np.tile(np.eye(len(scales)), (MIXTURES, 1, 1))
    chosen: list[list[int]] = [[] for _ in range(targets)]
    free = np.ones(len(fit.regions), dtype=bool)
    for gas in list(range(targets)) * count:
        if not free.any():
            break
        regions = np.flatnonzero(free)
        trials = known[:, None] + information[:, regions]
        covariances = np.linalg.solve(trials, np.eye(len(scales))[gas])
        best = regions[np.log(np.abs(covariances[..., gas])).mean(axis=0).argmin()]
        known += information[:, best]
        free[best] = False
        chosen[gas].append(int(best))
    return [sorted(regions) for regions in chosen]


def _mixture(standards: Standards, random: np.random.Generator) -> Floats:
    """The sum of one standard each of about a third of the gases, with noise."""
    total: Floats = NOISE * random.standard_normal(standards.spectra[0].shape)
    for gas in np.flatnonzero(random.random(len(standards.names)) < 1 / 3):
        total += standards.spectra[random.choice(np.flatnonzero(standards.gases == gas))]
    return total
