"""Fits the check on one target of classes."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize, minimize_scalar
from scipy.signal import savgol_filter
from scipy.special import expit

from specvigil.analysis.fitting.pca import principal_components
from specvigil.analysis.steps import Filter, Indices
from specvigil.analysis.verdict import constants
from specvigil.analysis.verdict.class_check import ClassCheck, ClassRegions, Members, lead
from specvigil.analysis.verdict.evidence import TargetEvidence, misses_too_often
from specvigil.analysis.verdict.fit_space import HeldOut, space_of_spectra
from specvigil.analysis.verdict.space import Singles
from specvigil.analysis.verdict.spectral import Mask
from specvigil.spectra.spectrum import Floats


def fit_class_check(
    target: TargetEvidence, rows: Indices, held_out: HeldOut, of_spectra: bool
) -> ClassCheck:
    """Fit a logistic regression of whether each held-out class was right, and the regions."""
    members = np.where(target.kept, target.reference, -1)[rows].astype(np.intp)
    outputs, q = target.held_out[rows], held_out.statistics[:, 1]
    known = (members >= 0) & np.isfinite(outputs).all(axis=1) & ~np.isnan(q)
    scores, classes = outputs[known], len(target.classes)
    named = scores.argmax(axis=1)
    usual_lead = float(np.mean([lead(row) for row in scores.tolist()])) or 1.0
    supports = Members(members, classes).support(held_out.distances[known], named.tolist())

    # A made-up tie for each class, at even odds, keeps the fit finite when no class was ever wrong.
    ties = np.column_stack([np.eye(classes), np.ones(classes), np.zeros((classes, 2))])
    seen = _design(scores, usual_lead, supports)
    design, aims = np.vstack([seen, ties]), np.append(named == members[known], [0.5] * classes)
    penalties = np.repeat(constants.PENALTIES, [classes, 1, 1, 1])

    def loss(terms: Floats) -> tuple[float, Floats]:
        odds = design @ terms
        value = _log_loss(odds, aims) + penalties @ terms**2 / 2
        return value, design.T @ (expit(odds) - aims) + penalties * terms

    bounds = [(None, None)] * (classes + 1) + [(0, None)] * 2
    terms = minimize(loss, np.zeros(classes + 3), jac=True, bounds=bounds).x
    if target.test_outputs is not None and target.test_reference is not None:
        # The test rows' neighbours are not known here, so each is given the usual support.
        tested = (target.test_reference >= 0) & np.isfinite(target.test_outputs).all(axis=1)
        test_scores = target.test_outputs[tested]
        test_design = _design(test_scores, usual_lead, np.median(supports))
        right = test_scores.argmax(axis=1) == target.test_reference[tested]
        terms *= _share_borne_out(test_design @ terms, right)
    *offsets, shared, slope, support = terms.tolist()
    return ClassCheck(
        offsets=tuple(offset + shared for offset in offsets),
        slope=slope / usual_lead,
        support=support,
        members=members,
        usual_q=max(float(np.nanquantile(q, constants.USUAL_Q)), 10 * constants.LEAST_LIMIT),
        least=constants.LEAST_PROBABILITY,
        regions=_regions(held_out, members, classes, of_spectra),
    )


def _design(scores: Floats, usual_lead: float, supports: ArrayLike) -> Floats:
    """Give the regression's columns: the named class, a constant, the lead and the support."""
    rows, classes = scores.shape
    leads = np.array([lead(row) for row in scores.tolist()]) / usual_lead
    named = np.eye(classes)[scores.argmax(axis=1)]
    return np.column_stack([named, np.ones(rows), leads, np.broadcast_to(supports, rows)])


def _log_loss(log_odds: Floats, right: ArrayLike) -> float:
    return float(np.sum(np.logaddexp(0, log_odds) - np.multiply(right, log_odds)))


def _share_borne_out(log_odds: Floats, right: Mask) -> float:
    """Give what to scale the log odds by: 1, unless too many sure test rows are misnamed."""
    sure = expit(log_odds) >= constants.LEAST_PROBABILITY
    if not misses_too_often(~right[sure], constants.LEAST_PROBABILITY):
        return 1.0
    best = minimize_scalar(lambda k: _log_loss(k * log_odds[sure], right[sure]), bounds=(0, 1))
    return float(best.x)


def _regions(
    held_out: HeldOut, members: Indices, classes: int, of_spectra: bool
) -> ClassRegions | None:
    """Fit Mahalanobis distances within the classes, with a limit from held-out samples."""
    columns, weights, slope = held_out.columns, held_out.space.weights, None
    if of_spectra and columns.shape[1] >= 3 * constants.SLOPE_WINDOW:
        # Baselines would use up the components, and materials differ in the shapes of their bands.
        window = constants.SLOPE_WINDOW
        slope = Filter(savgol_filter(np.eye(window), window, 2, deriv=1))
        columns = slope(columns)
        weights = space_of_spectra(columns).weights

    # A distance grows with the number of components, so the folds and the final fit have as many.
    rows = max((np.count_nonzero(members[train] >= 0) for train, _ in held_out.folds), default=0)
    count = int(np.clip(rows // constants.ROWS_A_CLASS_COMPONENT, 1, constants.CLASS_COMPONENTS))
    squares = []
    for train, test in held_out.folds:
        train = train[members[train] >= 0]
        test = test[np.isin(members[test], members[train])]
        if len(test) and len(train) > classes + 1:
            origin, projection, centres = _whitened(
                columns[train], weights, members[train], classes, count
            )
            gaps = (columns[test] - origin) @ projection - centres[members[test]]
            squares += np.vecdot(gaps, gaps).tolist()
    if not any(squares):
        return None
    # From the quartiles: the few strays in any calibration would let a whole other class in.
    lower, middle, upper = np.quantile(
        np.log(np.add(squares, constants.ROUNDING)), [0.25, 0.5, 0.75]
    )
    radius = np.exp((middle + constants.CLASS_LIMIT * (upper - lower) / 1.349) / 2)

    known = members >= 0
    _, projection, centres = _whitened(columns[known], weights, members[known], classes, count)
    if slope:
        projection = slope.input_weights(projection, columns.shape[1])
    parts = held_out.columns[known].mean(axis=0), projection / radius, centres / radius
    return ClassRegions(*(np.ascontiguousarray(part, dtype=np.float32) for part in parts))


def _whitened(
    columns: Floats, weights: Singles, members: Indices, classes: int, count: int
) -> tuple[Floats, Floats, Floats]:
    """Find scores in which classes scatter evenly: their origin, projection and class centres."""
    origin = columns.mean(axis=0)
    pca = principal_components((columns - origin) * weights, count, constants.ROUNDING)
    centres = np.zeros((classes, len(pca.sizes)))
    for code in np.unique(members):
        centres[code] = pca.scores[members == code].mean(axis=0)
    scatter = pca.scores - centres[members]
    variances, axes = np.linalg.eigh(scatter.T @ scatter)
    whitening = axes / np.sqrt(variances.clip(constants.PRECISION) / len(columns))
    projection = (pca.loadings * weights / pca.sizes[:, None]).T @ whitening
    return origin, projection, centres @ whitening
