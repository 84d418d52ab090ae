"""Fits the check on one target of classes."""

import numpy as np
from scipy.linalg import orth
from scipy.optimize import minimize
from scipy.special import expit

from specvigil.analysis.fitting.pca import principal_components
from specvigil.analysis.steps import Indices
from specvigil.analysis.verdict import constants
from specvigil.analysis.verdict.class_check import ClassCheck, ClassRegions, Members, lead
from specvigil.analysis.verdict.evidence import TargetEvidence
from specvigil.analysis.verdict.fit_space import HeldOut
from specvigil.analysis.verdict.limits import ranked
from specvigil.spectra.spectrum import Floats


def fit_class_check(target: TargetEvidence, rows: Indices, held_out: HeldOut) -> ClassCheck:
    """Fit a logistic regression of whether each held-out class was right, and the regions."""
    members = np.where(target.kept, target.reference, -1)[rows].astype(np.intp)
    outputs, q = target.held_out[rows], held_out.statistics[:, 1]
    known = (members >= 0) & np.isfinite(outputs).all(axis=1) & ~np.isnan(q)
    scores, classes = outputs[known], len(target.classes)
    named = scores.argmax(axis=1)
    leads = np.array([lead(row) for row in scores.tolist()])
    usual_lead = float(leads.mean()) or 1.0
    supports = Members(members, classes).support(held_out.distances[known], named.tolist())

    # For each class an imagined tie, at even odds, shows a flawless calibration where doubt begins.
    ties = np.column_stack([np.eye(classes), np.ones(classes), np.zeros((classes, 2))])
    seen = np.column_stack(
        [np.eye(classes)[named], np.ones(len(named)), leads / usual_lead, supports]
    )
    design, aims = np.vstack([seen, ties]), np.append(named == members[known], [0.5] * classes)
    penalties = np.repeat(constants.PENALTIES, [classes, 1, 1, 1])

    def loss(terms: Floats) -> tuple[float, Floats]:
        odds = design @ terms
        value = np.sum(np.logaddexp(0, odds) - aims * odds) + penalties @ terms**2 / 2
        return value, design.T @ (expit(odds) - aims) + penalties * terms

    bounds = [(None, None)] * (classes + 1) + [(0, None)] * 2
    terms = minimize(loss, np.zeros(classes + 3), jac=True, bounds=bounds).x
    *offsets, shared, slope, support = terms.tolist()
    return ClassCheck(
        offsets=tuple(offset + shared for offset in offsets),
        slope=slope / usual_lead,
        support=support,
        members=members,
        usual_q=max(float(np.nanquantile(q, constants.USUAL_Q)), 10 * constants.LEAST_LIMIT),
        least=constants.LEAST_PROBABILITY,
        regions=_regions(held_out, members, classes),
    )


def _regions(held_out: HeldOut, members: Indices, classes: int) -> ClassRegions | None:
    """A sample's distance from its class counts twice: in all, and along the lines between classes.

    An unknown class may differ in a new way, or lie between the known ones.
    """
    columns, found = held_out.columns, []
    for (train, test), weights in zip(held_out.folds, held_out.weights, strict=True):
        train = train[members[train] >= 0]
        test = test[np.isin(members[test], members[train])]
        if len(test) and len(train) > classes + 1:
            origin, projection, centres, between = _whitened(
                columns[train], weights, members[train], classes
            )
            gaps = (columns[test] - origin) @ projection - centres[members[test]]
            found.append(np.column_stack([np.sum(gaps**2, 1), np.sum((gaps @ between) ** 2, 1)]))
    if not found:
        return None
    squares = np.vstack(found)
    usual = squares.mean(axis=0) + constants.ROUNDING
    limit = ranked((squares / usual).sum(axis=1), constants.CLASS_LEVEL) + constants.ROUNDING

    known = members >= 0
    origin, projection, centres, between = _whitened(
        columns[known], held_out.space.weights.astype(float), members[known], classes
    )
    # The sum of the two, over its limit, is a plain squared distance once the scores are stretched.
    form = np.eye(len(between)) / usual[0] + between @ between.T / usual[1]
    stretch = np.linalg.cholesky(form / limit)
    parts = origin, projection @ stretch, centres @ stretch
    return ClassRegions(*(np.ascontiguousarray(part, dtype=np.float32) for part in parts))


def _whitened(
    columns: Floats, weights: Floats, members: Indices, classes: int
) -> tuple[Floats, Floats, Floats, Floats]:
    """Scores in which the classes scatter equally every way.

    Gives their origin and projection, the classes' centres, and the directions between those.
    """
    origin = columns.mean(axis=0)
    count = max(
        min(constants.CLASS_COMPONENTS, len(columns) // constants.ROWS_A_CLASS_COMPONENT), 1
    )
    pca = principal_components((columns - origin) * weights, count, constants.ROUNDING)
    present = np.unique(members)
    centres = np.zeros((classes, len(pca.sizes)))
    centres[present] = [pca.scores[members == code].mean(axis=0) for code in present]
    scatter = pca.scores - centres[members]
    variances, axes = np.linalg.eigh(scatter.T @ scatter)
    whitening = axes / np.sqrt(variances.clip(constants.PRECISION) / len(columns))
    centres = centres @ whitening
    projection = (pca.loadings * weights / pca.sizes[:, None]).T @ whitening
    apart = (centres[present] - centres[present[0]]).T
    return origin, projection, centres, orth(apart) if apart.any() else apart[:, :0]
