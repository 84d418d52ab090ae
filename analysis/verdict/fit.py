"""Makes a model's verdict from its calibration."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from specvigil.analysis.calibration import Calibration, Fitted
from specvigil.analysis.steps import Indices, run
from specvigil.analysis.verdict.fit_space import Folds, space_of_readings, validated
from specvigil.analysis.verdict.fit_spectral import fit_spectrum_check
from specvigil.analysis.verdict.limits import half_width
from specvigil.analysis.verdict.outputs import Interval, Odds
from specvigil.analysis.verdict.readings import ReadingsCheck
from specvigil.analysis.verdict.verdict import Verdict
from specvigil.spectra.spectrum import Floats

MOST_ROWS = 1000  # enough for a 99 % limit; more would slow the search for the nearest sample
MOST_FOLDS = 5
LEAST_PROBABILITY = 0.8


def fit_verdict(calibration: Calibration) -> Verdict:
    samples, fits = calibration.samples, calibration.targets
    targets = {name: _odds(fit) if fit.classes else _interval(fit) for name, fit in fits.items()}
    kept = np.flatnonzero(np.any([fit.kept for fit in fits.values()], axis=0))
    rows, folds = _thinned(kept, calibration.folds)

    @np.errstate(all="ignore")
    def reads_zero(blanks: Floats) -> bool:
        return not samples.input_names and all(
            isinstance(target, Interval)
            and target.low <= target.half_width + 0.02 * target.high
            and np.median(np.abs(run(fits[name].chain.steps, blanks))) <= target.half_width
            for name, target in targets.items()
        )

    spectrum = readings = None
    if len(samples.axis):
        reads = np.any([fit.reads for fit in fits.values()], axis=0)
        spectrum = fit_spectrum_check(
            samples.spectra[rows], samples.axis, samples.unit, samples.signal, folds, reads,
            reads_zero,
        )  # fmt: skip
    if samples.input_names:
        inputs = samples.inputs[kept]
        space = validated(space_of_readings, samples.inputs[rows], folds)
        readings = ReadingsCheck(tuple(samples.input_names), inputs.min(0), inputs.max(0), space)
    return Verdict(spectrum, readings, targets)


def _thinned(kept: Indices, folds: Folds) -> tuple[Indices, Folds]:
    """Rows spread evenly through the table, and the folds merged and renumbered for them."""
    rows = kept[np.linspace(0, len(kept) - 1, min(len(kept), MOST_ROWS)).round().astype(np.intp)]
    member = np.array([[np.isin(rows, part) for part in fold] for fold in folds])
    places = [
        (np.flatnonzero(some[:, 0].all(axis=0)), np.flatnonzero(some[:, 1].any(axis=0)))
        for some in np.array_split(member, min(len(folds), MOST_FOLDS))
    ]
    return rows, [(train, test) for train, test in places if len(train) and len(test)]


def _interval(fit: Fitted) -> Interval:
    errors, references = (fit.cv[:, 0] - fit.reference)[fit.kept], fit.reference[fit.kept]
    low, high = float(references.min()), float(references.max())
    return Interval(half_width(errors[np.isfinite(errors)]), low, high)


def _odds(fit: Fitted) -> Odds:
    """Platt's scaling of the held-out leads, with each class's offset drawn towards the rest."""
    held_out = fit.kept & ~np.isnan(fit.cv).any(axis=1)
    scores, classes = fit.cv[held_out], len(fit.classes)
    named = scores.argmax(axis=1)
    right = named == fit.reference[held_out]
    leads = np.nan_to_num(np.diff(np.sort(scores)[:, -2:])[:, 0], posinf=0)
    unit = float(leads.mean()) or 1.0
    design = np.column_stack([np.eye(classes)[named], np.ones(len(named)), leads / unit])
    aims = np.where(right, (right.sum() + 1) / (right.sum() + 2), 0.5 / ((~right).sum() + 2))
    penalties = np.array([1.0] * classes + [1e-3, 1e-2])

    def loss(terms: Floats) -> tuple[float, Floats]:
        odds = design @ terms
        value = np.sum(np.logaddexp(0, odds) - aims * odds) + penalties @ terms**2 / 2
        return value, design.T @ (expit(odds) - aims) + penalties * terms

    bounds = [(None, None)] * (classes + 1) + [(0, None)]
    *offsets, shared, slope = minimize(loss, np.zeros(classes + 2), jac=True, bounds=bounds).x
    return Odds(tuple(float(o + shared) for o in offsets), float(slope / unit), LEAST_PROBABILITY)
