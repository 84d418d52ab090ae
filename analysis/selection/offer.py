"""What a table offers to a selector."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from specvigil.analysis.selection.selector import Labels
from specvigil.analysis.training.request import FEWEST_ROWS, class_names
from specvigil.analysis.training.samples import check_filled
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats
from specvigil.spectra.table import Table


class Offer(NamedTuple):
    names: list[str]
    X: Floats
    y: Labels
    groups: Labels | None


def offer(
    table: Table,
    target: str,
    inputs: Sequence[str] = (),
    group: str | None = None,
    as_classes: Sequence[str] = (),
    opaque: float | None = None,
    codes: bool = False,
) -> Offer:
    """The channels and `inputs`; in a table with neither, every other numeric column.

    With `codes`, a target that looks like numbered classes is taken as classes.
    """
    target = table.name_of(target)
    if len(table) < FEWEST_ROWS:
        raise InputError(f"{table.path}: it has {len(table)} rows. Give at least {FEWEST_ROWS}.")
    check_filled(table, target)
    y: Labels
    if table.is_numeric(target) and target not in map(table.name_of, as_classes):
        y = table.numbers(target)
        if codes and (y == y.round()).all() and np.abs(y).max() < len(y):
            y = y.astype(int)
    else:
        class_names(table, target)  # which refuses a column with too many
        y = np.array(table.labels(target))

    names = list(dict.fromkeys(map(table.name_of, inputs)))
    if target in names:
        raise InputError(f"{table.path}: {target!r} is the target. Leave it out of the inputs.")
    if not names and not table.headers:
        taken = target, group and table.name_of(group)
        names = [name for name in table.columns if name not in taken and table.is_numeric(name)]
        if not names:
            raise InputError(f"{table.path}: it has no channel or other numeric column. Add some.")
    try:
        readings = [table.numbers(name) for name in names]
    except InputError as error:
        cure = "" if inputs else " Or name the columns to offer with --input."
        raise InputError(f"{error}{cure}") from None

    clear = table.y.max(axis=0) <= (np.inf if opaque is None else opaque)
    if opaque is not None and not clear.any():
        raise InputError(f"{table.path}: no channel stays under {opaque:g}. Raise --opaque.")
    return Offer(
        [*(header for header, kept in zip(table.headers, clear, strict=True) if kept), *names],
        np.column_stack([table.y[:, clear], *readings]),
        y,
        np.array(table.labels(group)) if group else None,
    )
