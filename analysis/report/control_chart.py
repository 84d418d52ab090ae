"""A control chart: errors in order of time, between their limits."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from specvigil.analysis.report.page import GREY, RED, Chart, Trace, axes, line, points

Marks = Mapping[str, tuple[str, str]]  # the colour and symbol of each kind of point


class ControlPoint(NamedTuple):
    """One check of an analyser."""

    time: datetime
    error: float
    limit: float | None  # either side of zero
    kind: str
    label: str


def control_chart(checks: Sequence[ControlPoint], marks: Marks, error: str, note: str) -> Chart:
    """Draw each check's error against the local time. `error` names the vertical axis."""
    times = [f"{check.time.astimezone():%Y-%m-%d %H:%M:%S.%f}" for check in checks]
    limited = [
        (time, c.limit) for time, c in zip(times, checks, strict=True) if c.limit is not None
    ]
    x = [time for time, _ in limited]
    traces = [
        line(x, [side * limit for _, limit in limited], "", colour, "dash", showlegend=False)
        for side, colour in ((-1, RED), (0, GREY), (1, RED))
    ]
    traces += marked_points(times, [check.error for check in checks], checks, marks)
    return Chart("Errors in order of time", note, traces, axes("local time", error), wide=True)


def marked_points(
    x: Sequence[object], y: Sequence[float], checks: Sequence[ControlPoint], marks: Marks
) -> list[Trace]:
    """Draw a point for each check, with the mark of its kind."""
    traces = []
    for kind, (colour, symbol) in marks.items():
        if rows := [row for row, check in enumerate(checks) if check.kind == kind]:
            labels = [checks[row].label for row in rows]
            xs, ys = [x[row] for row in rows], [y[row] for row in rows]
            traces.append(points(xs, ys, kind, colour, labels, symbol=symbol))
    return traces
