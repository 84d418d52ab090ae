"""The page that shows an analyser against the laboratory."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from specvigil.analysis.maintenance.agreement import ClassAgreement
from specvigil.analysis.maintenance.laboratory import RUN, LaboratoryCheck
from specvigil.analysis.report.control_chart import ControlPoint, control_chart, marked_points
from specvigil.analysis.report.page import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    Chart,
    Grid,
    Section,
    axes,
    line,
    write_page,
)
from specvigil.common.quantities import format_value
from specvigil.daemon.history.laboratory.pairs import Pair
from specvigil.daemon.history.laboratory.review import ALL_IN_DOUBT, TargetReview
from specvigil.daemon.records import local_time

MARKS = {
    "in control": (BLUE, "circle"),
    "out of control": (RED, "diamond"),
    "left out": (RED, "x"),
    "earlier period": (GREY, "circle"),
    "in doubt": (ORANGE, "circle-open"),
}


class _Row(NamedTuple):
    pair: Pair
    kind: str
    limit: float | None = None


def write_laboratory_chart(path: Path, subtitle: str, reviews: Sequence[TargetReview]) -> None:
    """Write one HTML file, with a section for each target."""
    write_page(path, "Laboratory check", subtitle, [_section(each) for each in reviews])


def _section(review: TargetReview) -> Section:
    check, rows = review.check, _rows(review)
    figures: dict[str, object] = {"Pairs": len(rows), "In doubt": len(review.doubtful)}
    charts, grids = _charts(review, rows), [_table(rows)]
    if isinstance(check, ClassAgreement):
        figures["Agree"] = sum(check.agrees)
        counts = [[true, *read.values()] for true, read in check.table.items()]
        note = "A row is the laboratory's class, and a column the analyser's."
        grids.insert(0, Grid("Agreement", [["", *check.table], *counts], note))
    elif check:
        figures["Out of control"] = int(check.out_of_control.sum())
        figures |= {"Bias": check.amount(check.bias), "RMS difference": check.amount(check.rmse)}
        if check.proposes:
            figures["After correction"] = check.amount(check.rmse_corrected)
    lead = check.advice if check else ALL_IN_DOUBT
    notes = [review.alarm] if review.alarm else []
    return Section(review.target, figures, lead, charts, grids, notes=notes)


def _rows(review: TargetReview) -> list[_Row]:
    check, rows, place = review.check, [], 0
    for pair in review.pairs:
        if pair.doubt or not check:
            rows.append(_Row(pair, "in doubt"))
            continue
        if isinstance(check, ClassAgreement):
            rows.append(_Row(pair, "agrees" if check.agrees[place] else "differs"))
        else:
            rows.append(_Row(pair, _kind(check, place), 3 * float(check.sigmas[place])))
        place += 1
    return rows


def _kind(check: LaboratoryCheck, place: int) -> str:
    if place < check.start:
        return "earlier period"
    if not check.kept[place]:
        return "left out"
    return "out of control" if check.out_of_control[place] else "in control"


def _charts(review: TargetReview, rows: list[_Row]) -> list[Chart]:
    checks, read, true = [], [], []
    for pair, kind, limit in rows:
        if pair.taken and pair.difference is not None:
            checks.append(ControlPoint(pair.taken, pair.difference, limit, kind, pair.label))
            true.append(float(pair.laboratory))
            read.append(true[-1] + pair.difference)
    if not checks:
        return []
    unit = f" ({unit})" if (unit := rows[-1].pair.unit) else ""
    note = (
        "Every pair is as this version reads it. The red lines are three times the model's "
        f"standard error, and {RUN} in a row on one side are out of control too."
    )
    ends, check = np.array([min(read), max(read)]), review.check
    traces = [line(ends, ends, "agreement", GREY), *marked_points(read, true, checks, MARKS)]
    if isinstance(check, LaboratoryCheck) and check.proposes:
        traces.append(line(ends, check.slope * ends + check.offset, "proposed", GREEN))
    used = "A correction rests on the present period, without pairs in doubt or left out."
    return [
        control_chart(checks, MARKS, f"analyser − laboratory{unit}", note),
        Chart(
            "Laboratory against analyser",
            used,
            traces,
            axes(f"analyser{unit}", f"laboratory{unit}"),
        ),
    ]


def _table(rows: list[_Row]) -> Grid:
    table: list[list[object]] = [["Time", "Label", "Analyser", "Laboratory", "Difference", "State"]]
    for pair, kind, _ in reversed(rows):
        values = (pair.analyser, pair.laboratory, pair.difference)
        shown = [None if value is None else format_value(value, pair.unit) for value in values]
        state = f"{kind}: {pair.doubt}" if pair.doubt else kind
        table.append([pair.taken and local_time(pair.taken), pair.label, *shown, state])
    return Grid("The pairs, newest first", table)
