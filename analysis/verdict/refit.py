"""Adapts the check of spectra to a second instrument."""

from dataclasses import replace

import numpy as np

from specvigil.analysis.verdict.fit_spectral import least_powers, plateau_length
from specvigil.analysis.verdict.limits import upper_limits
from specvigil.analysis.verdict.spectral import SpectrumCheck
from specvigil.spectra.spectrum import Floats


def for_second_instrument(
    check: SpectrumCheck, first: Floats, second: Floats, transferred: Floats
) -> SpectrumCheck:
    """Each of `transferred` was left out of its fit, and so shows what a transfer leaves undone."""
    positions = [check.place(row) for row in transferred]
    ratios = np.array([position.statistics for position in positions])
    limits = tuple((upper_limits(ratios).clip(1) * check.space.limits).tolist())
    dim = check.dim
    if dim:
        worst = np.max(list(map(dim.errors, transferred, (each.scores for each in positions))), 0)
        dim = replace(dim, tolerances=dim.tolerances * np.maximum(3 * worst, 1))
    weak, flat = np.divide(least_powers(second), np.add(least_powers(first), 1e-300)).tolist()
    return replace(
        check,
        space=replace(check.space, limits=limits),
        plateau=max(check.plateau, plateau_length(second, check.watched)),
        faintest=check.faintest * weak,
        flattest=check.flattest * flat,
        dim=dim,
    )
