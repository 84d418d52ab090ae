"""Makes a model's verdict from its calibration."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import bdtrc, expit

from specvigil.analysis.steps import Indices, run
from specvigil.analysis.verdict.evidence import Evidence, TargetEvidence
from specvigil.analysis.verdict.fit_space import Folds, HeldOut, space_of_readings, validated
from specvigil.analysis.verdict.fit_spectral import fit_spectrum_check
from specvigil.analysis.verdict.limits import half_width
from specvigil.analysis.verdict.outputs import Interval, Odds, Total, support
from specvigil.analysis.verdict.readings import ReadingsCheck
from specvigil.analysis.verdict.verdict import Verdict
from specvigil.spectra.spectrum import Floats

MOST_ROWS = 1000  # enough for a 99 % limit; more would slow the search for the nearest sample
MOST_FOLDS = 5
LEAST_PROBABILITY = 0.8


def fit_verdict(samples: Evidence) -> Verdict:
    fits = samples.targets
    intervals = {name: _interval(fit) for name, fit in fits.items() if not fit.classes}
    outliers = np.any([~fit.kept & ~np.isnan(fit.reference) for fit in fits.values()], axis=0)
    kept = np.flatnonzero(np.any([fit.kept for fit in fits.values()], axis=0) & ~outliers)
    rows, folds = _thinned(kept, samples.folds)

    @np.errstate(all="ignore")
    def reads_zero(blanks: Floats) -> bool:
        if samples.input_names or len(intervals) < len(fits):
            return False
        return all(
            each.low <= each.half_width
            and np.median(np.abs(run(fits[name].steps, blanks))) <= each.half_width
            for name, each in intervals.items()
        )

    spectrum = readings = None
    if samples.input_names:
        inputs = samples.inputs[kept]
        space, held_out = validated(space_of_readings, samples.inputs[rows], folds)
        readings = ReadingsCheck(tuple(samples.input_names), inputs.min(0), inputs.max(0), space)
    if len(samples.axis):
        reads = samples.reads
        spectrum, held_out = fit_spectrum_check(
            samples.spectra[rows], samples.axis, samples.unit, samples.signal, folds, reads,
            reads_zero,
        )  # fmt: skip
    targets = {
        name: intervals.get(name) or _odds(fit, rows, held_out) for name, fit in fits.items()
    }
    total = None
    if spectrum and spectrum.space.blank is not None and len(fits) > 1:  # a mixture in a cell
        amounts = [np.where(fit.kept, fit.reference, intervals[n].high) for n, fit in fits.items()]
        room = sum(each.half_width for each in intervals.values())
        total = Total(1.05 * float(np.sum(amounts, axis=0)[kept].max()) + room)
    return Verdict(spectrum, readings, targets, total)


def _thinned(kept: Indices, folds: Folds) -> tuple[Indices, Folds]:
    """Rows spread evenly through the table, and the folds merged and renumbered for them."""
    rows = kept[np.linspace(0, len(kept) - 1, min(len(kept), MOST_ROWS)).round().astype(np.intp)]
    member = np.array([[np.isin(rows, part) for part in fold] for fold in folds])
    places = [
        (np.flatnonzero(some[:, 0].all(axis=0)), np.flatnonzero(some[:, 1].any(axis=0)))
        for some in np.array_split(member, min(len(folds), MOST_FOLDS))
    ]
    return rows, [(train, test) for train, test in places if len(train) and len(test)]


def _interval(fit: TargetEvidence) -> Interval:
    errors, references = (fit.held_out[:, 0] - fit.reference)[fit.kept], fit.reference[fit.kept]
    low, high = float(references.min()), float(references.max())
    half = half_width(errors[np.isfinite(errors)])
    if fit.test_outputs is not None and fit.test_reference is not None:
        errors = fit.test_outputs[:, 0] - fit.test_reference
        errors = errors[np.isfinite(errors)]
        # Test rows that escape it more often than chance allows show that the folds were too alike.
        escaped = np.count_nonzero(np.abs(errors) > half)
        if escaped and bdtrc(escaped - 1, len(errors), 0.05) < 0.01:
            half = half_width(errors)
    return Interval(half, low, high)


def _odds(fit: TargetEvidence, rows: Indices, held_out: HeldOut) -> Odds:
    """A logistic regression of whether each held-out class was right."""
    members = np.where(fit.kept, fit.reference, -1)[rows].astype(np.intp)
    known = (members >= 0) & np.isfinite(fit.held_out[rows]).all(axis=1) & ~np.isnan(held_out.q)
    scores, classes = fit.held_out[rows][known], len(fit.classes)
    named = scores.argmax(axis=1)
    right = named == members[known]
    leads = np.ptp(np.sort(scores)[:, -2:], axis=1)
    unit = float(leads.mean()) or 1.0
    supports = [
        support(distances, members, each)
        for distances, each in zip(held_out.distances[known], named, strict=True)
    ]
    # For each class an imagined tie, at even odds, shows a flawless calibration where doubt begins.
    ties = np.column_stack([np.eye(classes), np.ones(classes), np.zeros((classes, 2))])
    seen = np.column_stack([np.eye(classes)[named], np.ones(len(named)), leads / unit, supports])
    design, aims = np.vstack([seen, ties]), np.append(right, [0.5] * classes)
    penalties = np.array([1.0] * classes + [1e-3, 0.1, 1.0])

    def loss(terms: Floats) -> tuple[float, Floats]:
        odds = design @ terms
        value = np.sum(np.logaddexp(0, odds) - aims * odds) + penalties @ terms**2 / 2
        return value, design.T @ (expit(odds) - aims) + penalties * terms

    bounds = [(None, None)] * (classes + 1) + [(0, None)] * 2
    terms = minimize(loss, np.zeros(classes + 3), jac=True, bounds=bounds).x
    *offsets, shared, slope, backing = terms.tolist()
    usual_q = max(float(np.nanquantile(held_out.q, 2 / 3)), 0.01)
    return Odds(
        tuple(offset + shared for offset in offsets), slope / unit, backing, members, usual_q,
        LEAST_PROBABILITY,
    )  # fmt: skip
