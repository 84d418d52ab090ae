"""The one rule that turns a prediction into flat columns, for CSV files and InfluxDB."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from specvigil.analysis.prediction import Prediction

OWN_COLUMNS = frozenset({"status", "reasons"})


@dataclass(frozen=True, slots=True)
class Columns:
    """The names of one value's columns."""

    value: str
    low: str
    high: str
    probability: str
    live: str  # in a replay, what the station gave at the time
    status: str
    unit: str


@lru_cache(maxsize=1024)
def column_names(names: tuple[str, ...], reserved: frozenset[str]) -> Mapping[str, Columns]:
    """Name the columns of these values, so that no two are alike and none is `reserved`.

    A value's column has the value's name, with `value_` in front if that is reserved, is empty or
    starts with `_`. Its other columns add an ending. Any name that is still taken gets a final `_`.
    """
    taken = set(reserved | OWN_COLUMNS)
    plain = {name for name in names if name and name not in taken and not name.startswith("_")}
    taken |= plain

    def claim(column: str) -> str:
        while column in taken:
            column += "_"
        taken.add(column)
        return column

    stems = {name: name if name in plain else claim(f"value_{name}") for name in sorted(names)}
    endings = ("low", "high", "probability", "live", "status", "unit")
    return {
        name: Columns(stem, *(claim(f"{stem}_{ending}") for ending in endings))
        for name, stem in stems.items()
    }


def flatten(prediction: Prediction, reserved: frozenset[str]) -> dict[str, float | str]:
    """Give a prediction as columns. `reserved` holds the names of the caller's own columns."""
    names = column_names(tuple(prediction.statuses), reserved)
    row: dict[str, float | str] = {
        "status": prediction.status,
        "reasons": "; ".join(prediction.reasons),
    }
    for name, value in prediction.values.items():
        row[names[name].value] = value
    for name, (low, high) in prediction.intervals.items():
        row[names[name].low], row[names[name].high] = low, high
    for name, probability in prediction.probabilities.items():
        row[names[name].probability] = probability
    for name, status in prediction.statuses.items():
        row[names[name].status] = status
        if unit := prediction.units.get(name):
            row[names[name].unit] = unit
    for statistic, figure in prediction.diagnostics.items():
        column = f"diagnostic_{statistic}"
        while column in names or column in reserved:
            column += "_"
        row[column] = figure
    return row
