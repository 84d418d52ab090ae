"""The charts of wetting runs. With one run each point has a colour; with several, each run has."""

from collections.abc import Iterator, Sequence
from itertools import cycle

import numpy as np
from plotly.colors import sample_colorscale

from specvigil.analysis.report.charts import axis_title, short
from specvigil.analysis.report.page import (
    BLUE,
    GREEN,
    ORANGE,
    RED,
    Chart,
    Trace,
    axes,
    line,
    plain,
    points,
)
from specvigil.analysis.report.wetting_tables import drawn_rows
from specvigil.analysis.wetting.bands import CONTINUA, FEATURE_NAMES, FEATURES
from specvigil.analysis.wetting.findings import RunFindings
from specvigil.analysis.wetting.run import PointScans
from specvigil.analysis.wetting.uptake import Line
from specvigil.spectra.spectrum import Floats

Runs = Sequence[RunFindings]
COLOURS = (BLUE, ORANGE, GREEN, RED, "#7c4dbd", "#0e8ea0", "#8a5a2b", "#c2438f")
DASHES = ("solid", "dash", "dot", "dashdot", "longdash")
STAGE_COLOURS = {"dry": "#e3c58f", "absorbing": "#6fb1e4", "saturated": "#14467f"}
TIME, ROOT_TIME = "time (min)", "square root of time (√min)"
MOST_DRAWN = 400  # of one line's values
FEATURE_WORDS = {
    "height": ("Height", "absorbance"),
    "area": ("Area", "absorbance × nm"),
    "width": ("Width at half height", "nm"),
    "left": ("Left half width", "nm"),
    "right": ("Right half width", "nm"),
    "ratio": ("Left over right", "ratio"),
}


def feature_title(name: str) -> str:
    """Name a peak feature for people."""
    feature, centre = name.split("_")
    return f"{FEATURE_WORDS[feature][0]}, {centre} nm"


def _thinned(x: Floats, y: Floats, name: str, colour: str, dash: str = "solid") -> Trace:
    rows = np.unique(np.linspace(0, len(x) - 1, MOST_DRAWN).astype(int))
    return line(short(x[rows]), short(y[rows]), plain(name), colour, dash)


def _fitted(fit: Line, colour: str) -> Trace:
    ends = np.array([fit.first, fit.last])
    trace = line(ends, fit.slope * ends + fit.intercept, "fit", colour, showlegend=False)
    return trace | {"opacity": 0.3, "line": {"color": colour, "width": 8}}


def uptake(runs: Runs) -> Iterator[Chart]:
    """Chart the uptake against time, and against its square root with the fitted stretch."""
    for unit in dict.fromkeys(run.weighings.unit for run in runs if len(run.weighings.seconds)):
        by_time, by_root, fits = [], [], []
        for run, colour in zip(runs, cycle(COLOURS)):
            if run.weighings.unit != unit or not len(run.weighings.seconds):
                continue
            minutes, gains = run.minutes(run.weighings.seconds), run.weighings.gains
            by_time.append(_thinned(minutes, gains, run.name, colour))
            if (since := minutes >= 0).any():
                by_root.append(_thinned(np.sqrt(minutes[since]), gains[since], run.name, colour))
            if fit := run.root_time_fit:
                by_root.append(_fitted(fit, colour))
                fits.append(f"{fit.r2:.3f}")
        label, legend = f"uptake ({unit})", len(runs) > 1
        note = "The water gained since the first weighing."
        yield Chart("Against time", note, by_time, axes(TIME, label, showlegend=legend))
        note = f"The sorptivity is the broad line's slope (R² {', '.join(fits)})." if fits else ""
        layout = axes(ROOT_TIME, label, showlegend=legend)
        yield Chart("Against the square root of time", note, by_root, layout)


def stages(runs: Runs) -> Iterator[Chart]:
    """Chart each point's proposed stages along the time, and the front's height."""
    bars = []
    for stage, colour in STAGE_COLOURS.items():
        periods = [(run, period) for run in runs for period in run.periods if period.stage == stage]
        places = [_label(runs, run, period.point) for run, period in periods]
        bar = {"type": "bar", "orientation": "h", "name": stage, "marker": {"color": colour}}
        began = [float(run.minutes(period.began)) for run, period in periods]
        lasted = [(period.ended - period.began) / 60 for _, period in periods]
        if periods:
            bars.append(bar | {"y": list(map(plain, places)), "base": began, "x": lasted})
    if bars:
        layout = axes(TIME, "", barmode="overlay", showlegend=True)
        layout["yaxis"] |= {"type": "category"}
        note = (
            "By the balance, dry is below 10 % of the saturated water, and saturated is from 80 %."
        )
        yield Chart("Proposed stages", note, bars, layout)

    traces, roots = [], []
    for run, colour in zip(runs, cycle(COLOURS)):
        if (front := run.front).speed:
            traces.append(_fitted(front.speed, colour))
            traces.append(
                points(front.minutes, front.heights_mm, plain(run.name), colour, front.points)
            )
        if front.against_root_time:
            roots.append(f"{front.against_root_time.slope:.3g}")
    if traces:
        note = "When each point began to absorb. The speed is the broad line's slope."
        if roots:
            note += f" Against the square root of time, it is {', '.join(roots)} mm/√min."
        layout = axes(TIME, "height (mm)", showlegend=len(runs) > 1)
        yield Chart("Wetting front", note, traces, layout)


def _label(runs: Runs, run: RunFindings, point: str | None) -> str:
    return ", ".join(filter(None, (run.name if len(runs) > 1 else None, point))) or run.name


def spectra(runs: Runs) -> Iterator[Chart]:
    """Draw some of each point's spectra, coloured by time."""
    for run in runs:
        span = run.minutes(np.array([run.times.min(), run.times.max()])).tolist()
        scale = {"cmin": span[0], "cmax": span[1], "colorscale": "Viridis", "showscale": True}
        scale |= {"color": span[:1], "colorbar": {"thickness": 10, "title": {"text": "min"}}}
        key = {"x": [None], "y": [None], "mode": "markers", "marker": scale}
        axis = short(run.scans.axis)
        for name, point in run.scans.points.items():
            rows = drawn_rows(point)
            minutes = run.minutes(point.seconds[rows])
            shares = (minutes - span[0]) / (span[1] - span[0] or 1)
            colours = sample_colorscale("Viridis", shares.clip(0, 1).tolist())
            traces = [
                line(axis, short(point.outlines[row]), f"{at:.3g} min", colour)
                for row, at, colour in zip(rows, minutes, colours, strict=True)
            ]
            layout = axes(axis_title(run.scans.unit), run.scans.signal or "signal")
            note = f"{len(rows)} of {len(point.seconds):,} spectra, evenly spaced in time."
            layout |= {"showlegend": False}
            yield Chart(_label(runs, run, name), note, [*traces, key], layout)


def bands(runs: Runs) -> Iterator[Chart]:
    """Chart both bands' depths and their six peak features over time, side by side."""
    series = list(_series(runs))
    if not series:
        return

    def chart(title: str, note: str, label: str, values: Sequence[Floats]) -> Chart:
        traces = [
            _thinned(minutes, each, *style)
            for (minutes, _, style), each in zip(series, values, strict=True)
        ]
        return Chart(title, note, traces, axes(TIME, label, showlegend=len(series) > 1))

    depths = [point.depths for _, point, _ in series if point.depths is not None]
    features = [point.features for _, point, _ in series if point.features is not None]
    for column, (centre, (low, high)) in enumerate(CONTINUA.items()):
        note = f"How far the reflectance lies below the line from {low} to {high} nm, as a share."
        yield chart(f"Depth, {centre} nm", note, "depth", [each[:, column] for each in depths])
    for feature in FEATURES:
        for name in (f"{feature}_{centre}" for centre in CONTINUA):
            values = [each[:, FEATURE_NAMES.index(name)] for each in features]
            yield chart(feature_title(name), "", FEATURE_WORDS[feature][1], values)


def _series(runs: Runs) -> Iterator[tuple[Floats, PointScans, tuple[str, str, str]]]:
    """Each point that shows the bands: its minutes, its scans, and its name, colour and dash."""
    for run, of_run in zip(runs, cycle(COLOURS)):
        styles = zip(run.scans.points.items(), cycle(COLOURS), cycle(DASHES))
        for (name, point), of_point, dash in styles:
            style = (of_run, dash) if len(runs) > 1 else (of_point, "solid")
            if point.depths is not None:
                yield run.minutes(point.seconds), point, (_label(runs, run, name), *style)
