"""Predicts standards from curves that were drawn without them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from specvigil.analysis.gas_library.fit import CurveFit
from specvigil.analysis.gas_library.standards import BLANK, Standards
from specvigil.analysis.verdict.spectral import Mask
from specvigil.spectra.spectrum import Floats

FOLDS = 3
MOST_GROUP_FOLDS = 5
SAME_LEVEL = 0.02  # amounts this close, relatively, are repeats and are held out together


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Rows x gases, with NaN for a row that could not be held out."""

    amounts: Floats
    errors: Floats  # the fit's own standard deviations


def held_out(
    standards: Standards,
    fitted: Callable[[Sequence[tuple[Floats, Floats]]], CurveFit],
    groups: Sequence[str] | None,
) -> HeldOut:
    """Predict each row that lies between other standards of its gas, and each blank.

    Where a row also lies between standards of other groups, its whole group is held out.
    """
    amounts, errors = np.full((2, len(standards.gases), len(standards.names)), np.nan)
    for out in (*_level_folds(standards), *(_group_folds(standards, groups) if groups else ())):
        judged = out & _within(standards, ~out)
        if judged.any():
            fit = fitted(standards.by_gas(np.flatnonzero(~out)))
            for row in np.flatnonzero(judged):
                solution = fit.solve(standards.spectra[row])
                amounts[row], errors[row] = solution.amounts, solution.errors
    return HeldOut(amounts, errors)


def _level_folds(standards: Standards) -> Iterator[Mask]:
    """Every third level of each gas, but never its lowest or its highest."""
    folds = np.where(standards.gases == BLANK, 0, -1)
    for gas in range(len(standards.names)):
        rows = np.flatnonzero(standards.gases == gas)
        rows = rows[np.argsort(standards.amounts[rows])]
        logs = np.log(standards.amounts[rows])
        levels = np.cumsum(np.diff(logs, prepend=logs[0]) > SAME_LEVEL)
        inner = (levels > 0) & (levels < levels[-1])
        folds[rows[inner]] = (levels[inner] - 1) % FOLDS
    return (folds == fold for fold in range(FOLDS))


def _group_folds(standards: Standards, groups: Sequence[str]) -> Iterator[Mask]:
    """One group of each gas that has several."""
    folds = np.full(len(groups), -1)
    for gas in range(len(standards.names)):
        own = standards.gases == gas
        numbers = np.unique(np.array(groups)[own], return_inverse=True)[1]
        if numbers.any():
            folds[own] = numbers % MOST_GROUP_FOLDS
    return (folds == fold for fold in range(MOST_GROUP_FOLDS))


def _within(standards: Standards, kept: Mask) -> Mask:
    within: Mask = standards.gases == BLANK
    for gas in range(len(standards.names)):
        own = standards.gases == gas
        known = standards.amounts[own & kept]
        within |= own & (standards.amounts >= known.min()) & (standards.amounts <= known.max())
    return within
