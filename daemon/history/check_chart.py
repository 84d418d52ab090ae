"""The control chart of an instrument's zero and span checks."""

from collections.abc import Sequence
from pathlib import Path

from specvigil.analysis.report.control_chart import ControlPoint, control_chart
from specvigil.analysis.report.page import (
    BLUE,
    GREY,
    RED,
    Grid,
    Section,
    write_page,
)
from specvigil.daemon.events import CheckResult
from specvigil.daemon.history.checks import by_series
from specvigil.daemon.records import local_time

LISTED = 30  # of the last checks, under each chart
MARKS = {"passed": (BLUE, "circle"), "failed": (RED, "diamond"), "incomplete": (GREY, "x")}


def write_check_chart(path: Path, instrument: str, history: Sequence[CheckResult]) -> None:
    """Write one HTML file, with each check's errors between its tolerances."""
    sections = [_section(results) for results in by_series(history).values()]
    write_page(path, "Zero and span checks", instrument, sections)


def _section(results: Sequence[CheckResult]) -> Section:
    last = results[-1]
    figures: dict[str, object] = {
        outcome.capitalize(): sum(result.outcome == outcome for result in results)
        for outcome in MARKS
    }
    checks = [
        ControlPoint(r.time, r.error or 0.0, r.tolerance, r.outcome, r.message) for r in results
    ]
    error = f"reading − bottle ({last.unit})" if last.unit else "reading − bottle"
    note = "The red lines are the tolerance. A check that was not completed is drawn at zero."
    chart = control_chart(checks, MARKS, error, note)
    rows = [
        [local_time(r.time), r.outcome, r.expected, r.measured, r.error, r.model_version]
        for r in reversed(results[-LISTED:])
    ]
    headings = ["Time", "Outcome", "Bottle", "Reading", "Error", "Model version"]
    table = Grid("The last checks", [headings, *rows])
    return Section(f"{last.name}: {last.target}", figures, last.message, [chart], [table])
