"""The chart of errors under disturbances."""

from collections.abc import Mapping

from specvigil.analysis.inspection.trials import Disturbances
from specvigil.analysis.report.charts import bars
from specvigil.analysis.report.errors import with_unit
from specvigil.analysis.report.page import Chart


def error_measure(has_classes: bool, unit: str | None) -> str:
    """Name the error that trials give."""
    return "share of wrong classes" if has_classes else with_unit("RMSE", unit)


def robustness(found: Mapping[str, Disturbances], rows: str, measure: str) -> Chart:
    """Chart each recipe's errors. `rows` says which rows they are of."""
    note = f"On {next(iter(found.values())).rows:,} {rows}, each with five faults in turn."
    for name, own in found.items():
        for fault, count in own.lost.items():
            by = f" by {name}" if len(found) > 1 else ""
            note += f" Not calculated{by}, and so left out: {count} ({fault})."
    return bars("Robustness", note, {name: own.errors for name, own in found.items()}, measure)
