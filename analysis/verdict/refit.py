"""Adapts a verdict to a second instrument.

Each `transferred` spectrum was left out of its fit, and so shows what a transfer leaves undone.
"""

import math
from dataclasses import replace

import numpy as np

from specvigil.analysis.verdict import constants
from specvigil.analysis.verdict.class_check import ClassCheck
from specvigil.analysis.verdict.fit_spectral import least_powers, plateau_length
from specvigil.analysis.verdict.limits import upper_limits
from specvigil.analysis.verdict.space import Singles
from specvigil.analysis.verdict.spectral import SpectrumCheck
from specvigil.spectra.spectrum import Floats


def for_second_instrument(
    check: SpectrumCheck, first: Floats, second: Floats, transferred: Floats
) -> SpectrumCheck:
    """Widen the limits on spectra, so that they hold the transferred ones."""
    positions = check.place(transferred)
    limits = upper_limits(np.array(positions.statistics)).clip(1) * check.space.limits
    dim = check.dim
    if dim:
        worst = dim.errors(transferred.astype(np.float32), positions.scores).max(axis=0)
        widening = np.maximum(constants.MOST_EXTRAPOLATED * worst, 1)
        dim = replace(dim, tolerances=dim.tolerances * widening)
    weak, flat = np.divide(least_powers(second), np.add(least_powers(first), 1e-300)).tolist()
    return replace(
        check,
        space=replace(check.space, limits=tuple(limits.tolist())),
        plateau=max(check.plateau, plateau_length(second, check.watched)),
        faintest=check.faintest * weak,
        flattest=check.flattest * flat,
        dim=dim,
    )


def less_sure(
    check: ClassCheck, score_noise: float, first: Singles, transferred: Singles
) -> ClassCheck:
    """Allow in a class's check for the noise that a transfer adds to its scores and spectra."""
    # Noise in the lead, which is a difference of two scores, draws the odds towards evens.
    shrink = 1 / math.sqrt(1 + math.pi / 4 * (check.slope * score_noise) ** 2)
    if regions := check.regions:
        gaps = regions.scores(transferred) - regions.scores(first)
        radius = math.sqrt(1 + float(np.quantile(np.vecdot(gaps, gaps), constants.COVERAGE)))
        regions = replace(
            regions, projection=regions.projection / radius, centres=regions.centres / radius
        )
    return replace(
        check,
        offsets=tuple(shrink * offset for offset in check.offsets),
        slope=shrink * check.slope,
        support=shrink * check.support,
        regions=regions,
    )
