"""What training found in a target's rows, and did about it, in plain words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from specvigil.analysis.verdict.constants import FEWEST_TEST_ROWS
from specvigil.common.quantities import format_rounded

Metrics = Mapping[str, Any]
PARTS = {"cv": "cross-validation", "blocks": "consecutive blocks", "test": "test"}
ERRORS = {"cv": "RMSECV", "blocks": "RMSE in blocks", "test": "RMSEP"}  # of each part
NAIVE = {"last_value": "repeating the last value", "mean": "the training mean"}
MOST_LISTED = 10  # rows
REPLICATES = {
    "copies": "are exact copies of others",
    "ids": "repeat an id with its reference values",
    "amounts": "share their reference values with others",
}
CHECKS = {
    "spectrum": "Check these spectra, which are unlike the others",
    "reference": "Check these reference values, which disagree with their spectra",
    None: "Check the reference values and the spectra of",  # a gas library cannot tell which
}


def findings(metrics: Metrics, unit: str | None = None) -> list[str]:
    """Give the sentences that `train`, `describe` and the report all show for one target."""
    return [*_cautions(metrics, unit), *_rows_kept_together(metrics), *_rows_left_out(metrics)]


def part_to_quote(metrics: Metrics) -> str:
    """Name the part whose errors to expect on new samples: `cv`, `blocks` or `test`."""
    errors = {part: error_of(metrics.get(part) or {}) or 0.0 for part in PARTS}
    test = metrics.get("test") or {}
    # A few test rows can do well by luck, so they count only if they do worse.
    lucky = test.get("rows", 0) < FEWEST_TEST_ROWS and errors["test"] < errors["cv"]
    part = "test" if test and not lucky else "cv"
    return "blocks" if errors["blocks"] > errors[part] else part


def error_of(scores: Metrics) -> float | None:
    """Give the RMSE, or the share of wrong classes."""
    return 1 - scores["accuracy"] if "accuracy" in scores else scores.get("rmse")


def _cautions(metrics: Metrics, unit: str | None) -> Iterator[str]:
    yield from metrics.get("notes", ())
    if why := metrics.get("no_skill"):
        yield f"It has no skill: {why}. None of its values will be good."
    yield from _suspects(metrics, unit)
    yield from _test_suspects(metrics.get("test", {}), unit)
    if metrics.get("blocks"):
        yield (
            "The rows are in order of time or batch: neighbours are alike, which flatters shuffled "
            "folds. So it was also cross-validated in consecutive blocks, and its intervals allow "
            "for their errors."
        )
    if levels := metrics.get("levels"):
        yield f"If its {levels} whole numbers only name classes, train it as classes."


def _rows_to_check(suspects: Sequence[Metrics], unit: str | None, where: str = "") -> Iterator[str]:
    for cause, advice in CHECKS.items():
        rows = [
            f"{each['id']} ({format_rounded(each['reference'], unit, 6)}, "
            f"predicted as {format_rounded(each['predicted'], unit)})"
            for each in suspects
            if each.get("cause") == cause
        ]
        if rows:
            yield f"{advice}{where}: {some_of(rows)}."


def _test_suspects(test: Metrics, unit: str | None) -> Iterator[str]:
    if suspects := test.get("suspects"):
        yield from _rows_to_check(suspects, unit, ", among the test rows")
        yield (
            f"The RMSEP is {format_rounded(test['rmse'], unit)} with those test rows, and "
            f"{format_rounded(test['without_suspects']['rmse'], unit)} on the others. "
            "They can also widen the intervals, so if you correct one, train again."
        )


def _suspects(metrics: Metrics, unit: str | None) -> Iterator[str]:
    if not metrics.get("outliers"):
        yield from _rows_to_check(metrics.get("suspects", ()), unit)
    if others := metrics.get("without_suspects"):
        every = metrics["with_suspects"]
        key, figure = ("rmse", "RMSE") if "rmse" in others else ("accuracy", "accuracy")
        own_unit = unit if key == "rmse" else None
        with_them, without = (format_rounded(each[key], own_unit) for each in (every, others))
        rows_meant = "without them" if others["refitted"] else "on the other rows"
        trained = not metrics.get("imported")
        yield (
            f"The {'cross-validated ' if trained else ''}{figure} is {with_them} with the suspect "
            f"rows, and {without} {rows_meant}."
        )
        if trained and not metrics.get("outliers"):
            yield "Suspect rows are still fitted. If you correct one, train again."
    if rows := metrics.get("odd_spectra", []):
        yield f"These spectra are unlike the others, though well predicted: {some_of(rows)}."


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
        yield f"It left out {len(rows)} that are also test samples: {some_of(rows)}."
    if count := metrics.get("no_reference"):
        yield f"It left out the rows that have no reference value: {count}."
    if rows := [*metrics.get("unusable", ()), *metrics.get("test", {}).get("unusable", ())]:
        yield f"It left out the rows that have too many dead channels: {some_of(rows)}."
    if rows := metrics.get("doubted"):
        yield f"It left out the rows that were in doubt when they were measured: {some_of(rows)}."
    if channels := metrics.get("dropped_channels"):
        yield f"It does not use {channels}, where many rows have no value."
    if rows := metrics.get("filled"):
        yield f"Dead or dark channels were filled in from their neighbours in: {some_of(rows)}."
    if count := metrics.get("test", {}).get("unpredictable"):
        yield f"{count} more test rows could not be calculated."


def some_of(names: Sequence[str], most: int = MOST_LISTED) -> str:
    """List the first few names, and count the rest."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
