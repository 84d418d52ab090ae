"""The report of a table's spectra, before there is a model or against one."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from specvigil.analysis.inspection.exploration import (
    Exploration,
    Placing,
    exploration_rows,
    extent,
    remarks,
)
from specvigil.analysis.report import charts
from specvigil.analysis.report.oddness import oddness_charts
from specvigil.analysis.report.page import (
    BLUE,
    GREEN,
    ORANGE,
    RED,
    Chart,
    Grid,
    Section,
    axes,
    csv_text,
    points,
    write_page,
)
from specvigil.analysis.report.record import record
from specvigil.analysis.steps import Variables
from specvigil.spectra.table import Table

STATUS_COLOURS = {"good": GREEN, "uncertain": ORANGE, "bad": RED}
MOST_COLOURINGS = 6  # of the columns, where none is named
MOST_LISTED = 30  # rows; the CSV file has them all


def write_exploration(
    path: Path, exploration: Exploration, colours: Sequence[str], options: Mapping[str, object]
) -> None:
    """Write the report, with the spectra coloured by each column of `colours` in turn."""
    table, samples = exploration.table, exploration.samples
    colourings = {name: _series(table, name) for name in _columns(table, colours)}
    notes = list(remarks(exploration))
    sections = [Section("Findings", statements=[extent(exploration)], notes=notes)]
    if exploration.placing:
        sections.append(_against_the_model(exploration.placing, samples.ids))

    everything = [charts.Series("all rows", BLUE, np.arange(len(samples)))]
    for name, series in (colourings or {"": everything}).items():
        title = f"By {name}" if name else "Spectra"
        sections.append(Section(title, charts=list(_coloured(exploration, series))))
    sections.append(Section("Components and odd spectra", charts=list(_components(exploration))))
    downloads = {"rows.csv": csv_text(exploration_rows(exploration))}
    sections.append(Section("Record", grids=[record(options)], downloads=downloads))
    write_page(path, table.path.name, "Exploration", sections)


def _columns(table: Table, named: Sequence[str]) -> list[str]:
    """The named columns, or else the first few that hold amounts or classes that vary."""
    if named:
        return [table.name_of(name) for name in named]
    counts = {name: len(set(cells)) for name, cells in table.columns.items()}
    return [
        name
        for name, count in counts.items()
        if count > 1 and (table.is_numeric(name) or count <= len(table) / 2)
    ][:MOST_COLOURINGS]


def _series(table: Table, name: str) -> list[charts.Series]:
    cells = table.columns.get(name, table.ids)
    if table.is_numeric(name) and len(set(cells)) > len(charts.CLASS_COLOURS):
        values = [np.nan if isinstance(each, str) else each for each in table.values(name)]
        return charts.by_amount(np.array(values))
    return charts.by_class(np.where(table.filled(name), cells, "").tolist())


def _coloured(exploration: Exploration, series: Sequence[charts.Series]) -> Iterator[Chart]:
    samples, shares = exploration.samples, exploration.explained
    layout = axes(charts.axis_title(samples.unit), samples.signal or "signal")
    traces = charts.spectra_traces(samples.axis, samples.spectra, series)
    yield Chart("Spectra", "A few of each colour.", traces, layout, wide=True)
    names = [f"component {n} ({100 * share:.3g} %)" for n, share in enumerate(shares, 1)]
    for second in range(1, len(shares)):
        x, y = exploration.scores[:, second - 1], exploration.scores[:, second]
        yield Chart(
            f"Scores on components {second} and {second + 1}",
            "Alike spectra lie close together.",
            charts.scatter_traces(x, y, samples.ids, series),
            axes(names[second - 1], names[second]),
        )


def _components(exploration: Exploration) -> Iterator[Chart]:
    samples = exploration.samples
    if len(exploration.loadings):
        loadings = {f"component {n}": each for n, each in enumerate(exploration.loadings, 1)}
        note = "Of the centred spectra, without the odd ones."
        yield charts.of_variables(
            "Loadings", note, Variables.of(samples.axis), loadings, samples.unit
        )
    yield from oddness_charts(samples, np.flatnonzero(samples.oddness.odd).tolist())


def _against_the_model(placing: Placing, ids: Sequence[str]) -> Section:
    predictions, drawn = placing.predictions, []
    statuses: list[str] = [each.status for each in predictions]
    series = charts.by_status(statuses, STATUS_COLOURS)
    if placing.scores.shape[1] > 1:
        own = placing.calibration
        traces = [points(own[:, 0], own[:, 1], "calibration", "#b4bdc9", [])]
        traces += charts.scatter_traces(placing.scores[:, 0], placing.scores[:, 1], ids, series)
        note = "On the model's first two components, in standard deviations."
        drawn.append(Chart("Scores", note, traces, axes("component 1", "component 2")))
    if placing.scores.shape[1]:
        t2, q = np.array([[p.diagnostics.get(k, np.nan) for p in predictions] for k in ("t2", "q")])
        note = "By the model's limits, which 99 % of samples like its own stay under."
        drawn.append(charts.t2_against_q(t2, q, ids, series, note))
    rows: list[list[object]] = [
        [name, f"{each.status}: {'; '.join(each.reasons)}"]
        for name, each in zip(ids, predictions, strict=True)
        if each.status != "good"
    ]
    note = f"The first {MOST_LISTED} of {len(rows):,}." if len(rows) > MOST_LISTED else ""
    grid = Grid("Rows in doubt", [["Sample", "Why"], *rows[:MOST_LISTED]], note, words=True)
    figures: dict[str, object] = {status: statuses.count(status) for status in STATUS_COLOURS}
    return Section(f"Against {placing.model.name}", figures, "", drawn, [grid] if rows else [])
