"""The charts of what a model's result rests on."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from specvigil.analysis.inspection.exploration import stretches_of
from specvigil.analysis.inspection.importance import Importance
from specvigil.analysis.inspection.structure import coefficients, components, selector_scores
from specvigil.analysis.report import charts
from specvigil.analysis.report.page import BLUE, ORANGE, Chart, axes, line
from specvigil.analysis.selection.selector import Selector
from specvigil.analysis.training.calibration import Fitted
from specvigil.analysis.training.samples import Samples

FINAL = "From the final fit on the training rows."


def variables_on_spectra(samples: Samples, fitted: Fitted, name: str, unit: str | None) -> Chart:
    """Draw some spectra in the colours of their references, over the channels that are read."""
    axis, rows = samples.axis, np.flatnonzero(fitted.kept & ~samples.oddness.odd)
    references = fitted.reference[rows]
    series = charts.by_amount(references, unit)
    if fitted.classes:
        series = charts.by_class([fitted.classes[int(code)] for code in references])
    shapes = [
        {
            "type": "rect", "x0": float(axis[start]), "x1": float(axis[stop - 1]),
            "yref": "paper", "y0": 0, "y1": 1, "layer": "below",
            "fillcolor": "#fbe6cc", "line": {"color": "#f5bf85", "width": 1},
        }
        for start, stop in stretches_of(fitted.reads)
    ]  # fmt: skip
    reads = f"Orange marks the {fitted.reads.sum():,} of {len(axis):,} channels that it reads."
    if fitted.reads.all():
        shapes, reads = [], ""
    layout = axes(charts.axis_title(samples.unit), samples.signal or "signal", shapes=shapes)
    traces = charts.spectra_traces(axis, samples.spectra[rows], series)
    note = f"Some of the training spectra, coloured by {name}. {reads}"
    return Chart("Variables on the spectra", note, traces, layout, wide=True)


def what_decides(found: Importance, unit: str | None) -> Iterator[Chart]:
    """Chart the shares of the stretches, and those of any readings."""
    how = "How far the final model's result moves when {} is made average, as a share of all such."
    if len(found.stretches):
        middles = (found.low + found.high) / 2
        labels = [f"{low:g} to {high:g}" for low, high in zip(found.low, found.high, strict=True)]
        trace = {"type": "bar", "x": middles, "y": found.stretches, "marker": {"color": ORANGE}}
        trace |= {"hovertext": labels, "hoverinfo": "text+y"}
        layout = axes(charts.axis_title(unit), "share (%)", showlegend=False, bargap=0.05)
        yield Chart("Which stretches decide", how.format("a stretch"), [trace], layout, wide=True)
    if found.readings:
        largest = sorted(found.readings.items(), key=lambda each: -each[1])[: charts.MOST_BARS]
        note = how.format("a reading")
        yield charts.bars("Which readings decide", note, {"": dict(largest)}, "share (%)")


def structure(samples: Samples, fitted: Fitted) -> Iterator[Chart]:
    """Chart whichever the recipe has of coefficients, VIP, loadings, scores and searches."""
    unit = samples.unit
    if found := coefficients(samples, fitted):
        note = (
            f"{FINAL} They apply to the {'pretreated' if found.pretreated else 'measured'} values."
        )
        yield charts.of_variables("Coefficients", note, found.variables, {"": found.weights}, unit)
    if latent := components(samples, fitted):
        if latent.vip is not None:
            note = f"{FINAL} A variable over 1 matters more than the average."
            yield charts.of_variables("VIP", note, latent.variables, {"": latent.vip}, unit)
        if len(latent.loadings):
            loadings = {f"component {n}": each for n, each in enumerate(latent.loadings, 1)}
            yield charts.of_variables("Loadings", FINAL, latent.variables, loadings, unit)
    for method, variables, scores in selector_scores(samples, fitted):
        note = f"{method}: of the variables that it kept. {FINAL}"
        yield charts.of_variables("Selector's scores", note, variables, {"": scores}, unit)
    for estimator in fitted.estimators:
        yield from _searches(estimator)


def _searches(estimator: Any) -> Iterator[Chart]:
    method = type(estimator).__name__
    if (history := getattr(estimator, "history_", None)) is not None:
        trace = line(np.arange(len(history)), history, "best", BLUE)
        note = f"{method}: its best fitness on the training rows. Lower is better."
        yield Chart("Convergence", note, [trace], axes("move or generation", "fitness"))
    if (errors := getattr(estimator, "errors_", None)) is not None:
        counted = "variables" if isinstance(estimator, Selector) else "components"
        trace = line(np.arange(len(errors)) + 1, errors, "error", BLUE, mode="lines+markers")
        note = f"{method}: its own cross-validation, within the training rows."
        layout = axes(counted, "error")
        if 0 < 10 * np.min(errors) < np.max(errors):
            layout["yaxis"] |= {"type": "log", "dtick": "D2", "minorloglabels": "complete"}
        yield Chart(f"Error against the number of {counted}", note, [trace], layout)
