"""What training found in a target's rows, and did about it, in plain words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from specvigil.common.quantities import format_value

Metrics = Mapping[str, Any]
MOST_LISTED = 10  # rows
REPLICATES = {
    "copies": "are exact copies of others",
    "ids": "repeat an id with its reference values",
    "amounts": "share their reference values with others",
}


def findings(metrics: Metrics, unit: str | None = None) -> list[str]:
    """Give the sentences that `train`, `describe` and the report all show for one target."""
    return [*_cautions(metrics, unit), *_rows_kept_together(metrics), *_rows_left_out(metrics)]


def part_to_quote(metrics: Metrics) -> str:
    """Name the part whose errors to expect on new samples: `cv`, `blocks` or `test`."""
    part = "test" if metrics.get("test") else "cv"
    worse = metrics.get("blocks", {}).get("rmse", 0) > metrics[part].get("rmse", 0)
    return "blocks" if worse else part


def _cautions(metrics: Metrics, unit: str | None) -> Iterator[str]:
    yield from metrics.get("notes", ())
    if why := metrics.get("no_skill"):
        yield f"It has no skill: {why}. None of its values will be good."
    if suspects := metrics.get("suspects"):
        rows = [
            f"{each['id']} ({format_value(each['reference'], unit)}, "
            f"predicted as {format_value(each['predicted'], unit)})"
            for each in suspects
        ]
        yield f"Check the reference values and the spectra of: {_some(rows)}."
    if metrics.get("blocks"):
        yield (
            "The rows are in order of time or batch: neighbours are alike, which flatters shuffled "
            "folds. So it was also cross-validated in consecutive blocks, and its intervals allow "
            "for their errors."
        )
    if levels := metrics.get("levels"):
        yield f"If its {levels} whole numbers only name classes, train it as classes."


def _rows_kept_together(metrics: Metrics) -> Iterator[str]:
    replicates = metrics.get("replicates", {})
    for kind, count in replicates.items():
        yield f"{count} rows {REPLICATES[kind]}, so each set was kept in one fold, as replicates."
    if replicates.keys() - {"copies"}:
        yield "If they are separate samples, group the rows by a column that tells samples apart."


def _rows_left_out(metrics: Metrics) -> Iterator[str]:
    for row, why in metrics.get("outliers", {}).items():
        yield f"It left out {row}: {why}."
    if rows := metrics.get("withheld"):
        yield f"It left out {len(rows)} that are also test samples: {_some(rows)}."
    if count := metrics.get("no_reference"):
        yield f"It left out the rows that have no reference value: {count}."
    if rows := [*metrics.get("unusable", ()), *metrics.get("test", {}).get("unusable", ())]:
        yield f"It left out the rows that have too many dead channels: {_some(rows)}."
    if rows := metrics.get("doubted"):
        yield f"It left out the rows that were in doubt when they were measured: {_some(rows)}."
    if channels := metrics.get("dropped_channels"):
        yield f"It does not use {channels}, where many rows have no value."
    if rows := metrics.get("filled"):
        yield f"Dead or dark channels were filled in from their neighbours in: {_some(rows)}."
    if count := metrics.get("test", {}).get("unpredictable"):
        yield f"{count} more test rows could not be calculated."


def _some(rows: Sequence[str]) -> str:
    more = f" and {len(rows) - MOST_LISTED} more" if len(rows) > MOST_LISTED else ""
    return ", ".join(rows[:MOST_LISTED]) + more
