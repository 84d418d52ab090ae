"""Makes a model's verdict from its calibration."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from specvigil.analysis.calibration import Calibration, Fitted
from specvigil.analysis.steps import run
from specvigil.analysis.verdict.fit_space import Folds, space_of_readings, validated
from specvigil.analysis.verdict.fit_spectral import fit_spectrum_check
from specvigil.analysis.verdict.limits import half_width
from specvigil.analysis.verdict.outputs import Interval, Odds
from specvigil.analysis.verdict.readings import ReadingsCheck
from specvigil.analysis.verdict.verdict import Verdict
from specvigil.spectra.spectrum import Floats

MOST_ROWS = 1000  # enough for a 99 % limit; more would slow the search for the nearest sample
LEAST_PROBABILITY = 0.8


def fit_verdict(calibration: Calibration) -> Verdict:
    samples, fits = calibration.samples, calibration.targets
    targets = {name: _odds(fit) if fit.classes else _interval(fit) for name, fit in fits.items()}
    rows, folds = _thinned(len(samples.ids), calibration.folds)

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
        inputs = samples.inputs
        space = validated(space_of_readings, inputs[rows], folds)
        readings = ReadingsCheck(tuple(samples.input_names), inputs.min(0), inputs.max(0), space)
    return Verdict(spectrum, readings, targets)


def _thinned(count: int, folds: Folds) -> tuple[np.ndarray, Folds]:
    """Rows spread evenly through the table, and the folds renumbered for them."""
    rows = np.linspace(0, count - 1, min(count, MOST_ROWS)).round().astype(np.intp)
    places = [[np.flatnonzero(np.isin(rows, part)) for part in fold] for fold in folds]
    return rows, [(train, test) for train, test in places if len(train) and len(test)]


def _interval(fit: Fitted) -> Interval:
    errors = fit.cv[:, 0] - fit.reference
    low, high = float(fit.reference.min()), float(fit.reference.max())
    return Interval(half_width(errors[np.isfinite(errors)]), low, high)


def _odds(fit: Fitted) -> Odds:
    """Platt's scaling of the held-out leads, with each class's offset drawn towards the rest."""
    held_out = ~np.isnan(fit.cv).any(axis=1)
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
