"""The kinds of chart that the reports share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.classes import natural_order
from specvigil.analysis.report.page import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    Chart,
    Trace,
    axes,
    line,
    plain,
    points,
    shown,
    wrapped,
)
from specvigil.analysis.steps import Variables
from specvigil.analysis.verdict.spectral import UNITS
from specvigil.spectra.spectrum import Floats

CLASS_COLOURS = (BLUE, ORANGE, GREEN, "#8b4fc1", "#1a9bb0", "#d1559b", "#8a6d1f", "#3d4654")
AMOUNT_COLOURS = ("#46237a", "#36608d", "#1f958b", "#5fbf5a", "#d4b106")  # low to high
SPECTRA_DRAWN = 24
MOST_POINTS = 1000  # of a spectrum; a page can show no more
MOST_BARS = 15
QUIET: dict[str, Any] = {"showlegend": False, "hoverinfo": "skip"}


@dataclass(frozen=True, eq=False)
class Series:
    """Some rows that share a colour and a line of the legend."""

    name: str
    colour: str
    rows: NDArray[np.intp]


def by_class(labels: Sequence[str]) -> list[Series]:
    """Give a series for each class. Where there are more than colours, the last share one."""
    classes, cells = natural_order(set(labels) - {""}), np.array(labels, dtype=object)
    named = zip(classes, CLASS_COLOURS, strict=False)
    series = [Series(name, colour, np.flatnonzero(cells == name)) for name, colour in named]
    rest = "others" if len(classes) > len(CLASS_COLOURS) else "no value"
    return _with_the_rest(series, len(labels), rest)


def by_amount(values: Floats, unit: str | None = None) -> list[Series]:
    """Give a series for each of five ranges of an amount, with about as many rows in each."""
    known, series = np.flatnonzero(~np.isnan(values)), []
    if len(known):
        ranges = np.searchsorted(np.quantile(values[known], [0.2, 0.4, 0.6, 0.8]), values[known])
        for number in np.unique(ranges):
            rows = known[ranges == number]
            ends = dict.fromkeys(shown(float(end(values[rows]))) for end in (np.min, np.max))
            name = f"{' to '.join(ends)} {unit or ''}".strip()
            series.append(Series(name, AMOUNT_COLOURS[number], rows))
    return _with_the_rest(series, len(values), "no value")


def by_status(statuses: Sequence[str], colours: Mapping[str, str]) -> list[Series]:
    """Give a series for each status that `colours` names."""
    cells = np.array(statuses)
    return [Series(name, each, np.flatnonzero(cells == name)) for name, each in colours.items()]


def _with_the_rest(series: list[Series], count: int, name: str) -> list[Series]:
    rest = np.setdiff1d(np.arange(count), [row for each in series for row in each.rows])
    return [*series, Series(name, GREY, rest)] if len(rest) else series


def axis_title(unit: str | None) -> str:
    """Name a spectrum's axis."""
    names = {"nm": "wavelength (nm)", "1/cm": f"wavenumber ({UNITS['1/cm']})"}
    return names.get(unit or "", unit or "channel")


def spectra_traces(axis: Floats, spectra: Floats, series: Sequence[Series]) -> list[Trace]:
    """Draw a few spectra of each series, from its first row to its last."""
    traces, step = [], len(axis) // MOST_POINTS + 1
    for each in series:
        count = min(len(each.rows), max(SPECTRA_DRAWN // len(series), 2))
        rows = each.rows[np.linspace(0, len(each.rows) - 1, count).astype(int)]
        for place, row in enumerate(rows):
            more: Trace = {"legendgroup": each.name, "showlegend": not place, "opacity": 0.7}
            y = short(spectra[row, ::step])
            traces.append(line(axis[::step], y, wrapped(each.name), each.colour, **more))
    return traces


def scatter_traces(
    x: Floats, y: Floats, ids: Sequence[str], series: Sequence[Series]
) -> list[Trace]:
    """Draw a point for each row of each series, which shows its id when pointed at."""
    return [
        points(x[s.rows], y[s.rows], wrapped(s.name), s.colour, [ids[row] for row in s.rows])
        for s in series
        if len(s.rows)
    ]


def t2_against_q(
    t2: Floats, q: Floats, ids: Sequence[str], series: Sequence[Series], note: str
) -> Chart:
    """Draw how extreme each spectrum is against how much of it is unexplained."""
    dashed = {"type": "line", "line": {"color": RED, "dash": "dash", "width": 1}}
    limits = [
        dashed | {"x0": 1, "x1": 1, "yref": "paper", "y0": 0, "y1": 1},
        dashed | {"y0": 1, "y1": 1, "xref": "paper", "x0": 0, "x1": 1},
    ]
    layout = axes("T² over its limit", "Q over its limit", shapes=limits, showlegend=True)
    for side, values in (("xaxis", t2), ("yaxis", q)):
        ends = np.log10([np.nanmin(values, initial=1), np.nanmax(values, initial=1)]).clip(-6)
        span = (ends + np.array([-0.3, 0.3])).tolist()
        ticks = {"dtick": 1 + int(np.ptp(ends)) // 5, "exponentformat": "power"}
        layout[side] |= {"type": "log", "range": span, **ticks}
    return Chart("T² against Q", note, scatter_traces(t2, q, ids, series), layout)


def bars(
    title: str, note: str, values: Mapping[str, Mapping[str, float | None]], measure: str
) -> Chart:
    """Draw level bars. `values` holds, for each series, its value in each category."""
    categories = list(next(iter(values.values())))
    places = list(range(len(categories)))
    traces = [
        {
            "type": "bar", "orientation": "h", "name": wrapped(name), "y": places,
            "x": [own.get(each) for each in categories], "hoverinfo": "x+name",
            "marker": {"color": CLASS_COLOURS[number % len(CLASS_COLOURS)]},
        }
        for number, (name, own) in enumerate(values.items())
    ]  # fmt: skip
    layout = axes(measure, "", showlegend=len(values) > 1)
    labels = [wrapped(each, 20) for each in categories]
    layout["yaxis"] |= {"tickvals": places, "ticktext": labels, "range": [len(places) - 0.5, -0.5]}
    return Chart(title, note, traces, layout)


def of_variables(
    title: str, note: str, variables: Variables, values: Mapping[str, Floats], unit: str | None
) -> Chart:
    """Draw values along the axis or, for a few variables or named ones, the largest as bars."""
    first = next(iter(values.values()))
    if len(variables) <= MOST_BARS or any(variables.names):
        labels, kept = variables.labels(), np.sort(np.argsort(-np.abs(first))[:MOST_BARS])
        if len(kept) < len(variables):
            note += f" Only the largest {len(kept)} of {len(variables):,} are drawn."
        largest = {name: {labels[n]: own.item(n) for n in kept} for name, own in values.items()}
        return bars(title, note, largest, "")
    order = np.argsort(variables.positions)
    x = variables.positions[order]
    # Lines would run across the stretches that a selector left out.
    mode = "lines" if np.diff(x).max() <= 10 * np.median(np.diff(x)) else "markers"
    traces = [
        line(x, short(own[order]), plain(name), colour, mode=mode, marker={"size": 4})
        for (name, own), colour in zip(values.items(), CLASS_COLOURS, strict=False)
    ]
    return Chart(title, note, traces, axes(axis_title(unit), "", showlegend=len(values) > 1))


def short(values: Floats) -> Floats:
    """Round to about six digits of the largest value, which halves the size of a page."""
    largest = np.abs(values[np.isfinite(values)]).max(initial=0) or 1.0
    rounded: Floats = values.round(5 - int(np.floor(np.log10(largest))))
    return rounded
