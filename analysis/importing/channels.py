"""Finds which of a table's channels another program's model reads, and in what order."""

from collections.abc import Callable, Sequence

import numpy as np

from specvigil.analysis.fitting.fitting import TrainingRows
from specvigil.analysis.fitting.metrics import score
from specvigil.analysis.steps import Indices
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats

SAME_CHANNEL = 0.1  # of the spacing, as programs round their headers differently
CLEARLY_BETTER = 0.5  # in R², or in the share of classes that are right


def named_columns(wanted: Floats, treated: TrainingRows) -> Indices:
    """Give the column at each of these positions on the axis."""
    positions = treated.variables.positions
    order = np.argsort(positions)
    places = np.interp(wanted, positions[order], np.arange(len(order))).round().astype(np.intp)
    spacings = np.gradient(positions[order]) if len(order) > 1 else np.ones(1)
    missing = np.abs(positions[order][places] - wanted) > SAME_CHANNEL * spacings[places]
    if missing.any():
        raise InputError(
            f"the table lacks {missing.sum()} of its channels, such as {wanted[missing][0]:g}. "
            f"The table has {len(order)} from {positions.min():g} to {positions.max():g} "
            f"{treated.unit}. Give a table on the model's own axis."
        )
    columns: Indices = order[places]
    return columns


def unnamed_columns(
    count: int | None,
    treated: TrainingRows,
    descending: bool,
    predict: Callable[[Floats], Floats],
    references: Sequence[Floats],
    classes: Sequence[str],
) -> tuple[Indices, list[str]]:
    """Give all the columns in the table's order, unless only the reverse makes sense, and say so.

    `predict` is the model, which states at most the `count` of its channels.
    """
    width = treated.rows.shape[1]
    if count not in (None, width):
        raise InputError(
            f"it takes {count} channels, and the table has {width}. Give a table of just its "
            "channels, or a recipe with their range.",
            options=("recipe",),
        )

    def skill(columns: Indices) -> float:
        outputs = predict(treated.rows[:, columns])
        if classes:
            return float(score(references[0], outputs, classes).get("accuracy", 0))
        return float(score(references[0], outputs).get("r2") or 0)

    columns = np.arange(width)[:: -1 if descending else 1].copy()
    if skill(columns[::-1]) > max(skill(columns), 0) + CLEARLY_BETTER:
        order = "ascending" if descending else "descending"
        return columns[::-1].copy(), [f"It takes the channels in {order} order, which alone fits."]
    return columns, []
