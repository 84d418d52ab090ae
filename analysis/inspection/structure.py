"""The parts of a fitted recipe that a chemometrician reads: coefficients, loadings and rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from specvigil.analysis.estimators.discriminant import PLSLDASVM
from specvigil.analysis.estimators.least_squares import PCR
from specvigil.analysis.estimators.pls import PLS, pls_coefficients
from specvigil.analysis.fitting.pca import principal_components
from specvigil.analysis.selection.least_squares import responses
from specvigil.analysis.selection.pls_importance import vip_scores
from specvigil.analysis.selection.selector import Selector
from specvigil.analysis.steps import Scale, Step, Take, Tree, Variables, run, trace
from specvigil.analysis.steps.linear import LinearStep
from specvigil.analysis.training.calibration import Fitted
from specvigil.analysis.training.samples import Samples
from specvigil.spectra.spectrum import Floats

LOADINGS = 3


@dataclass(frozen=True, eq=False)
class Coefficients:
    """A result is the intercept, plus each variable times its weight."""

    variables: Variables
    weights: Floats
    intercept: float
    pretreated: bool  # or else the variables are the spectra as they were measured


@dataclass(frozen=True, eq=False)
class Components:
    """What a model of latent components makes of each variable that reaches it."""

    count: int | None  # None where several counts are averaged
    variables: Variables
    loadings: Floats  # of the first few components, a row each
    vip: Floats | None


@np.errstate(all="ignore")
def coefficients(samples: Samples, fitted: Fitted) -> Coefficients | None:
    """Give the coefficients of a model of numbers that is linear after its pretreatment."""
    steps = fitted.steps
    start = max(
        (n + 1 for n, step in enumerate(steps) if not isinstance(step, LinearStep)), default=0
    )
    if fitted.classes or start == len(steps) or any(step.mixes for step in steps[:start]):
        return None
    weights, row = np.ones((1, 1)), samples.rows[:1]
    for place in reversed(range(start, len(steps))):
        step = steps[place]
        assert isinstance(step, LinearStep)
        weights = step.input_weights(weights, run(steps[:place], row).shape[1])
    intercept = run(steps[start:], np.zeros((1, len(weights)))).item()
    return Coefficients(
        trace(steps[:start], samples.variables), weights[:, 0], intercept, start > 0
    )


@np.errstate(all="ignore")
def components(samples: Samples, fitted: Fitted) -> Components | None:
    """Give the loadings and VIP of a recipe that ends in PLS, or the loadings of one in PCR."""
    last = fitted.estimators[-1] if fitted.estimators else None
    if not isinstance(last, PLS | PCR | PLSLDASVM):
        return None
    before = fitted.steps[: -len(last.steps_)]
    X, variables = run(before, samples.rows[fitted.kept]), trace(before, samples.variables)
    X, y = X - X.mean(axis=0), fitted.reference[fitted.kept]
    if isinstance(last, PCR):
        loadings = principal_components(X, LOADINGS).loadings
        return Components(last.components, variables, loadings, None)
    count = min(last.components_ or 1, *X.shape)
    if fitted.classes:  # its components serve all the classes, so one class's would mislead
        return Components(count, variables, X[:0], vip_scores(X, y.astype(int), count))
    fits = pls_coefficients(X, responses(y), min(count, LOADINGS))[0] @ X.T
    loadings = np.diff(fits, axis=0, prepend=0) @ X  # each gain in the fit is a component's scores
    loadings /= np.linalg.norm(loadings, axis=1, keepdims=True)
    return Components(count, variables, loadings, vip_scores(X, y, count))


def selector_scores(samples: Samples, fitted: Fitted) -> Iterator[tuple[str, Variables, Floats]]:
    """Give each selector that keeps scores: its kind, the variables it chose, and their scores."""
    takes = [(n, step) for n, step in enumerate(fitted.steps) if isinstance(step, Take)]
    for selector in fitted.estimators:
        if isinstance(selector, Selector) and selector.scores_ is not None:
            chosen = np.sort(selector.order_)
            if places := [n for n, take in takes if np.array_equal(take.columns, chosen)]:
                offered = trace(fitted.steps[: places[-1]], samples.variables)
                yield type(selector).__name__, offered[selector.order_], selector.scores_


def tree_rules(samples: Samples, fitted: Fitted) -> list[tuple[str, str | float]]:
    """Give the conditions and the result of each leaf of a tree, with any scaling undone."""
    *before, tree = fitted.steps
    if not isinstance(tree, Tree):
        return []
    labels = trace(before, samples.variables).labels()

    def leaves(node: int, conditions: list[str]) -> Iterator[tuple[str, str | float]]:
        if tree.below[node] == node:
            values = tree.values[node]
            result = fitted.classes[values.argmax()] if fitted.classes else values.item(0)
            yield " and ".join(conditions) or "always", result
            return
        column = int(tree.columns[node])
        limit = _unscaled(before, column, tree.thresholds.item(node))
        for child, sign in ((tree.below[node], "≤"), (tree.above[node], ">")):
            yield from leaves(int(child), [*conditions, f"[{labels[column]}] {sign} {limit:.4g}"])

    return list(leaves(0, []))


def _unscaled(steps: Sequence[Step], column: int, value: float) -> float:
    for step in reversed(steps):
        if isinstance(step, Take):
            column = int(step.columns[column])
        elif isinstance(step, Scale):
            value = value * step.spread.item(column) + step.origin.item(column)
        else:
            break
    return value
