"""Chooses the variables of a table that best explain a target, as `specvigil select` does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from specvigil.analysis.fitting.parallel import Progress, one_thread
from specvigil.analysis.selection.registry import METHODS
from specvigil.analysis.selection.selector import Labels, Selector
from specvigil.analysis.selection.stability import selection_frequency
from specvigil.analysis.training.plan import FEWEST_ROWS
from specvigil.analysis.training.reader import check_filled
from specvigil.analysis.training.request import class_names, holds_classes
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats
from specvigil.spectra.table import Table


@dataclass(frozen=True)
class Selection:
    """The variables that a method chose, by their headers."""

    selected: list[str]  # in order of choice
    scores: list[float] | None  # of the selected, from a method that gives scores
    frequency: dict[str, float] | None  # the share of the repeats that chose each, highest first
    warnings: list[str]


def select_variables(
    table: Table,
    target: str,
    method: str,
    *,
    count: int | None = None,
    threshold: float | None = None,
    inputs: Sequence[str] = (),
    opaque: float | None = None,
    as_classes: Sequence[str] = (),
    group: str | None = None,
    skip_missing: bool = False,
    repeats: int = 0,
    seed: int = 0,
    progress: Progress | None = None,
) -> Selection:
    """Choose among a table's channels and `inputs`, or else among its other numeric columns.

    `opaque` leaves out the channels whose absorbance passes it. Each of `repeats` further runs
    has its own seed, and leaves out a tenth of the rows.
    """
    selector = _selector(method, count, threshold, seed)
    target = table.name_of(target)
    if skip_missing:
        table = table.take(table.filled(target))
    if len(table) < FEWEST_ROWS:
        raise InputError(f"{table.path}: it has {len(table)} rows. Give at least {FEWEST_ROWS}.")
    y = _target_values(table, target, as_classes, method)
    names, X = _candidates(table, target, inputs, group, opaque)
    groups = np.array(table.labels(group)) if group else None

    frequency = None
    try:
        with one_thread():
            selector.fit(X, y, groups)
        if repeats:
            shares = selection_frequency(selector, X, y, repeats, seed, groups, progress)
            ranked = np.argsort(-shares, kind="stable")
            frequency = {names[i]: float(shares[i]) for i in ranked if shares[i]}
    except InputError as error:
        raise InputError(f"{table.path}: for {target!r}, {error}.") from None

    selected = [names[column] for column in selector.order_]
    scores = None if selector.scores_ is None else selector.scores_.tolist()
    warnings = []
    if scores and threshold is not None:
        if scores[0] <= threshold:
            warnings.append(f"No score is over {threshold:g}, so only the best is given.")
        elif count and len(selected) < count:
            warnings.append(f"Only {len(selected)} score over {threshold:g}.")
    return Selection(selected, scores, frequency, warnings)


def _selector(method: str, count: int | None, threshold: float | None, seed: int) -> Selector:
    if method not in METHODS:
        raise InputError(f"{method!r} is not a method. Use one of: {', '.join(METHODS)}.")
    selector: Selector = METHODS[method](count=count)
    own = selector.get_params()
    if threshold is not None and "threshold" not in own:
        raise InputError(
            f"{method} gives no scores. Give a count in place of the threshold.", options=("count",)
        )
    settings = {"threshold": threshold, "random_state": seed, "widths": (1,)}
    selector.set_params(**{name: value for name, value in settings.items() if name in own})
    return selector


def _target_values(table: Table, target: str, as_classes: Sequence[str], method: str) -> Labels:
    check_filled(table, target)
    if holds_classes(table, target, target in map(table.name_of, as_classes)):
        class_names(table, target)  # which refuses a column with too many
        return np.array(table.labels(target))
    y = table.numbers(target)
    # The genetic algorithm is for classes first, so to it 0, 1, 2 ... are classes, not amounts.
    if method == "ga" and (y == y.round()).all() and np.abs(y).max() < len(y):
        return y.astype(int)
    return y


def _candidates(
    table: Table, target: str, inputs: Sequence[str], group: str | None, opaque: float | None
) -> tuple[list[str], Floats]:
    """The names and the values of the columns to choose among."""
    names = list(dict.fromkeys(map(table.name_of, inputs)))
    if target in names:
        raise InputError(f"{table.path}: {target!r} is the target. Leave it out of the inputs.")
    if not names and not table.headers:
        taken = target, table.name_of(group) if group else None
        names = [name for name in table.columns if name not in taken and table.is_numeric(name)]
        if not names:
            raise InputError(f"{table.path}: it has no channel or other numeric column. Add some.")
    try:
        readings = [table.numbers(name) for name in names]
    except InputError as error:
        if inputs:
            raise
        raise InputError(
            f"{error} Or name the input columns to choose among.", options=("input",)
        ) from None

    clear = _clear_channels(table, opaque)
    headers = [table.headers[channel] for channel in clear]
    return [*headers, *names], np.column_stack([table.y[:, clear], *readings])


def _clear_channels(table: Table, opaque: float | None) -> list[int]:
    if opaque is None:
        return list(range(len(table.headers)))
    if table.signal not in (None, "absorbance"):
        raise InputError(
            f"{table.path}: it holds {table.signal}, not absorbance. Leave out the limit.",
            options=("opaque",),
        )
    clear: list[int] = np.flatnonzero(table.y.max(axis=0) <= opaque).tolist()
    if not clear:
        raise InputError(
            f"{table.path}: no channel stays under {opaque:g}. Raise the limit.",
            options=("opaque",),
        )
    return clear
