"""The charts and tables of how far predictions lie from their references."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from specvigil.analysis.findings import NAIVE, PARTS, Metrics
from specvigil.analysis.inspection.tables import CAUSES
from specvigil.analysis.report.charts import QUIET, Series, scatter_traces
from specvigil.analysis.report.page import BLUE, GREY, ORANGE, RED, Chart, Grid, axes, line
from specvigil.analysis.summary import in_natural_order
from specvigil.analysis.training.calibration import Calibration

MEASURES = {
    "rows": "Rows",
    "rmse": "RMSE",
    "bias": "Bias",
    "r2": "R²",
    "rpd": "RPD",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
}
MOST_SUSPECTS = 30  # the CSV file has them all


def with_unit(name: str, unit: str | None) -> str:
    """Add a unit to a name that does not already hold it."""
    return f"{name} ({unit})" if unit and not name.endswith((f"({unit})", f"[{unit}]")) else name


def agreement(name: str, calibration: Calibration, half_width: float | None = None) -> list[Chart]:
    """Chart a number's predictions against its references and, given an interval, its residuals."""
    fitted, plan = calibration.targets[name], calibration.plan
    x, y, ids = fitted.reference, fitted.held_out[:, 0], plan.samples.ids
    suspects = np.array([each.row for each in fitted.suspects], dtype=np.intp)
    series = [Series("cross-validation", BLUE, np.setdiff1d(np.arange(len(x)), suspects))]
    if plan.test and fitted.test_outputs is not None and fitted.test_reference is not None:
        series.append(Series("test", ORANGE, len(x) + np.arange(len(plan.test))))
        x, y = np.append(x, fitted.test_reference), np.append(y, fitted.test_outputs[:, 0])
        ids = ids + plan.test.ids
        rows = [len(fitted.reference) + each.row for each in fitted.test_suspects]
        suspects = np.array([*suspects, *rows], dtype=np.intp)
    series.append(Series("suspect", RED, suspects))  # last, so that nothing covers them
    ends, unit = np.array([np.nanmin(x), np.nanmax(x)]), plan.units.get(name)
    reference = with_unit(f"reference {name}", unit)
    charts = [
        Chart(
            "Predicted against reference",
            "Each point is from a model that did not see it.",
            [line(ends, ends, "", GREY, **QUIET), *scatter_traces(x, y, ids, series)],
            axes(reference, with_unit("predicted", unit), showlegend=True),
        )
    ]
    if half_width is not None:
        limits = [
            line(ends, [side * half_width] * 2, "", GREY, "dash" if side else "solid", **QUIET)
            for side in (-1, 0, 1)
        ]
        note = "The dashed lines are the 95 % interval of a typical result."
        layout = axes(reference, "predicted − reference", showlegend=True)
        traces = [*limits, *scatter_traces(x, y - x, ids, series)]
        charts.append(Chart("Residuals", note, traces, layout))
    return charts


def scores_by_part(metrics: Metrics) -> dict[str, Metrics]:
    """Give a target's figures in cross-validation, blocks and test, under their titles."""
    return {name.capitalize(): metrics[key] for key, name in PARTS.items() if metrics.get(key)}


def scores_by_test(metrics: Metrics) -> dict[str, Metrics]:
    """Give a target's figures on each of several test tables, under their titles."""
    tests = metrics.get("tests", {})
    names = [Path(file).name for file in tests]
    if len(set(names)) < len(names):  # only their folders tell them apart
        names = list(tests)
    return {f"Test: {name}": own for name, own in zip(names, tests.values(), strict=True)}


def error_grids(metrics: Metrics, unit: str | None) -> Iterator[Grid]:
    """Give a target's errors in each part, its suspects, and any tables of confusion."""
    parts = scores_by_part(metrics)
    every = parts | scores_by_test(metrics)
    if metrics.get("outliers"):
        every["Cross-validation with the outliers"] = metrics["with_suspects"]
    elif others := metrics.get("without_suspects"):
        every["Cross-validation without the suspects"] = others
    test = metrics.get("test", {})
    if others := test.get("without_suspects"):
        every["Test without the suspects"] = others
    keys = [key for key in MEASURES if any(key in part for part in every.values())]
    header = [with_unit(MEASURES[k], unit if k in ("rmse", "bias") else None) for k in keys]
    rows: list[list[object]] = [["", *header]]
    for label, part in every.items():
        rows.append([label, *map(part.get, keys)])
        for kind, error in part.get("naive", {}).items():
            rows.append(
                [f"{label}, {NAIVE[kind]}", *(error if k == "rmse" else None for k in keys)]
            )
    if every:
        yield Grid("Errors", rows, "Each figure is from rows that the fit did not see.", wide=True)

    if suspects := metrics.get("suspects"):
        refitted = metrics.get("without_suspects", {}).get("refitted")
        source = "cross-validation without them" if refitted else "cross-validation"
        yield _suspects_grid("Suspect samples", suspects, source)
    if suspects := test.get("suspects"):
        yield _suspects_grid("Suspect test samples", suspects, "the test")

    for label, part in parts.items():
        if confusion := in_natural_order(part.get("confusion", {})):
            rows = [["", *confusion, "Recognition", "Rejection"]]
            for name, counts in confusion.items():
                rates = part["recognition"].get(name), part["rejection"].get(name)
                rows.append([name, *counts, *rates])
            yield Grid(f"{label}: confusion", rows, "Rows are references, and columns predictions.")


def _suspects_grid(title: str, suspects: Sequence[Metrics], source: str) -> Grid:
    rows: list[list[object]] = [["Sample", "Cause", "Reference", "Predicted"]]
    for each in suspects[:MOST_SUSPECTS]:
        cause = CAUSES.get(each.get("cause", ""), "either")
        rows.append([each["id"], cause, each["reference"], each["predicted"]])
    count = f" There are {len(suspects)}." if len(suspects) > 1 else ""
    return Grid(title, rows, f"From {source}.{count}")
