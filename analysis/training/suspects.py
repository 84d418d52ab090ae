"""Finds the samples that a chemist should check, and whether to blame spectrum or reference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.training.oddness import VERY_ODD, Oddness
from specvigil.analysis.training.outliers import far_out, pls_errors
from specvigil.analysis.training.samples import Samples
from specvigil.analysis.verdict.evidence import TargetEvidence
from specvigil.analysis.verdict.fit_interval import fit_interval
from specvigil.analysis.verdict.outputs import Interval
from specvigil.spectra.spectrum import Floats

Cause = Literal["spectrum", "reference"]
Mask = NDArray[np.bool_]

FEWEST_ROWS = 10  # fewer do not show what an ordinary error is
FEW = 0.02  # of the rows, but at least three: more errors of one kind are the model's own
GROSS = 2.5  # times the 95 % interval, which is five standard deviations
NEGLIGIBLE = 0.001  # of the references' range: no laboratory record could settle a smaller error
RATHER_ODD = 0.4  # of a limit of T² or Q: enough to explain a gross error
ODDER_THAN_THE_REST = 3.0  # times the median test row's T² or Q, which is allowed on top
CLEAR_CLASS = 0.5  # of the lead that a class's own rows usually have
LEAST_ACCURACY = 0.9  # under which the classes overlap, and a wrong class shows nothing
WEIGHTY = 0.4  # of the squared error: rows that hold so much have spoilt the other rows' fits
HARM = 1.4  # times the other rows' error, from which it is worth fitting the folds again
MOST_COLUMNS = 400  # for the quick PLS


@dataclass(frozen=True)
class Suspect:
    """A row that is predicted badly by a fit that did not see it, and the likely cause."""

    row: int
    cause: Cause
    predicted: float  # a class is its number
    half_width: float | None  # of its interval, were the suspects left out


def find_suspects(
    samples: Samples, target: TargetEvidence, left_out: Sequence[int] = ()
) -> list[Suspect]:
    """Give the rows that lie far outside their interval, or outside it with an odd spectrum.

    The rows that the folds `left_out` are judged too, but have no say in what is ordinary.
    """
    judged = ~np.isnan(target.reference) & ~np.isnan(target.held_out).any(axis=1)
    ordinary = judged & ~samples.oddness.odd
    ordinary[list(left_out)] = False
    if ordinary.sum() < FEWEST_ROWS:
        return []
    halves: list[float | None] = [None] * len(samples)
    if target.classes:
        predicted = target.held_out.argmax(axis=1).astype(float)
        wrong, gross = predicted != target.reference, _clearly_another_class(target, judged)
    else:
        predicted = target.held_out[:, 0]
        errors = np.abs(predicted - target.reference)
        usual, stated = _half_widths(target, ordinary, predicted)
        least = np.maximum(GROSS * usual, NEGLIGIBLE * np.ptp(target.reference[ordinary]))
        wrong, gross, halves = errors > stated, errors > least, stated.tolist()
    rows = np.flatnonzero(judged & wrong & (gross | samples.oddness.odd)).tolist()
    return [
        Suspect(row, _cause(samples.oddness.worst[row]), predicted.item(row), halves[row])
        for row in rows
    ]


def find_test_suspects(
    samples: Samples, target: TargetEvidence, suspects: Sequence[Suspect], oddness: Oddness
) -> list[Suspect]:
    """Give the few test rows whose errors are gross beside both the folds' and the test's own.

    `suspects` are those of the training rows, and `oddness` is that of the test rows.
    """
    if target.classes or target.test_reference is None or target.test_outputs is None:
        return []
    ordinary = ~np.isnan(target.reference + target.held_out[:, 0]) & ~samples.oddness.odd
    ordinary[[each.row for each in suspects]] = False
    predicted = target.test_outputs[:, 0]
    errors = predicted - target.test_reference
    rows = np.flatnonzero(~np.isnan(errors))
    if ordinary.sum() < FEWEST_ROWS or not len(rows):
        return []
    references = target.reference[ordinary]
    stated = _half_widths(replace(target, test_outputs=None), ordinary, predicted)[1]
    least = np.maximum(GROSS * stated, NEGLIGIBLE * np.ptp(references))
    far = rows[far_out(errors[rows], len(rows), references)]
    gross = np.sort(far[np.abs(errors[far]) > least[far]]).tolist()
    if len(gross) > _few(~np.isnan(errors)):  # as when one test table is of another instrument
        return []
    # Later spectra can all be somewhat odd, which does not explain one row's error.
    worst = oddness.worst - np.median(oddness.worst) * ODDER_THAN_THE_REST
    return [
        Suspect(row, _cause(worst[row]), predicted.item(row), stated.item(row)) for row in gross
    ]


def _cause(worst: float) -> Cause:
    return "spectrum" if worst > RATHER_ODD else "reference"


def rows_that_spoil(
    samples: Samples, target: TargetEvidence, suspects: Sequence[Suspect], left_out: Sequence[int]
) -> list[int]:
    """Give the rows, beyond those `left_out`, that harm the others' fits, and so may hide more."""
    errors = target.held_out[:, 0] - target.reference
    errors[list(left_out)] = np.nan
    known = ~np.isnan(errors)
    if target.classes or known.sum() < FEWEST_ROWS:
        return []
    rows, found = np.flatnonzero(known), [each.row for each in suspects if known[each.row]]
    odd = rows[samples.oddness.worst[rows] > VERY_ODD].tolist()
    if np.sum(errors[found] ** 2) > WEIGHTY * np.sum(errors[rows] ** 2):
        return sorted({*found, *odd})
    # A row can do harm though its own error is modest. A quick PLS shows whether it does.
    far = rows[far_out(errors[rows], _few(known), target.reference[rows])].tolist()
    doubtful = sorted({*found, *odd, *far})
    rest = np.setdiff1d(rows, doubtful)
    if not doubtful or len(set(samples.groups[rest])) < FEWEST_ROWS:
        return []
    columns = samples.rows[:, :: samples.rows.shape[1] // MOST_COLUMNS + 1]
    with_them, without = (
        pls_errors(columns[each], target.reference[each], samples.groups[each])
        for each in (rows, rest)
    )
    with_them = with_them[np.isin(rows, rest)]
    return doubtful if with_them.std() > HARM * without.std() else []


def half_widths_at(interval: Interval, values: Floats) -> Floats:
    """Give the half-width that an ordinary sample would have at each of these values."""
    if not (spread := interval.spread):
        return np.full(len(values), interval.half_width)
    shares: Floats = spread.at_lowest + spread.level * (values - interval.low).clip(0)
    return interval.half_width * shares


def _half_widths(target: TargetEvidence, ordinary: Mask, values: Floats) -> tuple[Floats, Floats]:
    """Each value's half-width by the folds alone, and as widened for blocks and test rows."""
    rows, predicted = np.flatnonzero(ordinary), target.held_out[:, 0]
    references = target.reference[rows]
    worst = far_out(predicted[rows] - references, _few(ordinary), references)
    cleaned = replace(target, outliers=(*np.flatnonzero(~ordinary), *rows[worst]))
    alike = np.ones((len(ordinary), 2))  # T² and Q, so that only the amount sets the width
    by_folds = fit_interval(replace(cleaned, in_blocks=None, test_outputs=None), alike, None)
    widened, rounding = fit_interval(cleaned, alike, None), 1e-6 * references.std()
    # The usual width is the one that is quoted, so no row within it is accused at any amount.
    stated = np.maximum(half_widths_at(widened, values), widened.half_width)
    return half_widths_at(by_folds, values) + rounding, stated + rounding


def _clearly_another_class(target: TargetEvidence, judged: Mask) -> Mask:
    """The few rows, if any, that look like ordinary members of a class that is not theirs."""
    clear = np.zeros(len(judged), dtype=bool)
    if len(target.classes) < 2:
        return clear
    named, scores = target.held_out.argmax(axis=1), np.sort(target.held_out, axis=1)
    right, leads = judged & (named == target.reference), scores[:, -1] - scores[:, -2]
    for code in np.unique(named[right]):
        usual = np.median(leads[right & (named == code)])
        clear |= judged & ~right & (named == code) & (leads > CLEAR_CLASS * usual)
    telling = clear.sum() <= _few(judged) and right.sum() >= LEAST_ACCURACY * judged.sum()
    return clear if telling else np.zeros_like(clear)


def _few(rows: Mask) -> int:
    return max(int(FEW * rows.sum()), 3)
