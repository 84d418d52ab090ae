"""The charts of one target in the training report."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from specvigil.analysis.report.page import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    Chart,
    axes,
    line,
    plain,
    points,
)
from specvigil.analysis.robustness import disturbance_errors
from specvigil.analysis.steps import run
from specvigil.analysis.training.calibration import Calibration, Fitted
from specvigil.analysis.training.samples import Samples
from specvigil.analysis.verdict.spectral import UNITS
from specvigil.spectra.spectrum import Floats

SPECTRA_DRAWN = 8
MOST_DISTURBED = 200  # rows


def variables_on_spectra(samples: Samples, fitted: Fitted) -> Chart:
    axis, kept = samples.axis, np.flatnonzero(fitted.kept)
    by_reference = kept[np.argsort(fitted.reference[kept])]
    rows = by_reference[np.linspace(0, len(kept) - 1, min(SPECTRA_DRAWN, len(kept)), dtype=int)]
    traces = [
        line(axis, _short(samples.spectra[row]), plain(samples.ids[row]), BLUE, opacity=0.45)
        for row in rows
    ]
    stretches = np.flatnonzero(np.diff(fitted.reads, prepend=False, append=False)).reshape(-1, 2)
    shapes = [
        {
            "type": "rect", "x0": float(axis[start]), "x1": float(axis[stop - 1]),
            "yref": "paper", "y0": 0, "y1": 1, "layer": "below",
            "fillcolor": "#f9d3a6", "line": {"color": "#f2a552", "width": 1},
        }
        for start, stop in stretches
    ]  # fmt: skip
    note = (
        f"Orange marks the {fitted.reads.sum():,} of {len(axis):,} channels that the model reads."
    )
    if fitted.reads.all():
        shapes, note = [], f"The model reads all {len(axis):,} channels."
    unit = UNITS.get(samples.unit or "", samples.unit or "channel")
    layout = axes(unit, samples.signal or "signal", shapes=shapes, showlegend=False)
    return Chart("Variables on the spectra", note, traces, layout, wide=True)


def agreement(name: str, calibration: Calibration, half_width: float) -> list[Chart]:
    """Chart a number's predictions and residuals against its references."""
    fitted, unit = calibration.targets[name], calibration.plan.units.get(name)
    suffix = f" ({unit})" if unit and unit not in name else ""
    ids, known = np.array(calibration.plan.samples.ids), ~np.isnan(fitted.reference)
    parts = [
        (label, colour, ids[rows], fitted.reference[rows], fitted.held_out[rows, 0])
        for label, colour, rows in (
            ("cross-validated", BLUE, fitted.kept),
            ("outliers", RED, known & ~fitted.kept),
        )
        if rows.any()
    ]
    if (
        calibration.plan.test
        and fitted.test_outputs is not None
        and fitted.test_reference is not None
    ):
        test = np.array(calibration.plan.test.ids), fitted.test_reference, fitted.test_outputs[:, 0]
        parts.append(("test", ORANGE, *test))
    references = np.concatenate([part[3] for part in parts])
    ends = np.array([np.nanmin(references), np.nanmax(references)])
    quiet: dict[str, Any] = {"showlegend": False, "hoverinfo": "skip"}
    predicted = [points(x, y, label, colour, rows.tolist()) for label, colour, rows, x, y in parts]
    errors = [points(x, y - x, label, colour, rows.tolist()) for label, colour, rows, x, y in parts]
    limits = [line(ends, [s * half_width] * 2, "", GREY, "dash", **quiet) for s in (-1, 1)]
    return [
        Chart(
            "Predicted against reference",
            "Each point is from a model that did not see it.",
            [line(ends, ends, "", GREY, **quiet), *predicted],
            axes(f"reference {name}{suffix}", "predicted"),
        ),
        Chart(
            "Residuals",
            "The dashed lines are the 95 % interval of a typical result.",
            [line(ends, [0, 0], "", GREY, **quiet), *limits, *errors],
            axes(f"reference {name}{suffix}", "predicted − reference"),
        ),
    ]


def searches(fitted: Fitted) -> Iterator[Chart]:
    """From each estimator that kept a record of its search."""
    for estimator in fitted.estimators:
        method = type(estimator).__name__
        if (history := getattr(estimator, "history_", None)) is not None:
            trace = line(np.arange(len(history)), history, "best", BLUE)
            note = f"{method}: the best fitness so far. Lower is better."
            yield Chart("Convergence", note, [trace], axes("move or generation", "fitness"))
        if (errors := getattr(estimator, "errors_", None)) is not None:
            trace = line(np.arange(len(errors)) + 1, errors, "error", BLUE, mode="lines+markers")
            note = f"{method}: its own cross-validated error, on the training rows."
            layout = axes("variables", "error")
            if 0 < 10 * np.min(errors) < np.max(errors):
                layout["yaxis"] |= {"type": "log", "dtick": "D2", "minorloglabels": "complete"}
            yield Chart("Error against the number of variables", note, [trace], layout)


@np.errstate(all="ignore")
def robustness(name: str, calibration: Calibration) -> Chart:
    fitted, samples = calibration.targets[name], calibration.plan.test or calibration.plan.samples
    rows = np.flatnonzero(
        ~np.isnan(samples.references[name]) if calibration.plan.test else fitted.kept
    )
    samples = samples.take(rows[:: len(rows) // MOST_DISTURBED + 1])

    def predict(spectra: Floats) -> Any:
        outputs = run(fitted.steps, replace(samples, spectra=spectra).rows)
        return outputs.argmax(axis=1) if fitted.classes else outputs

    reference = samples.references[name]
    errors = disturbance_errors(
        predict, samples.spectra, reference.astype(int) if fitted.classes else reference
    )
    undisturbed = errors.pop("none")
    around = [*errors, next(iter(errors))]
    polar = {"type": "scatterpolar", "theta": around, "mode": "lines"}
    traces = [
        {**polar, "r": [errors[each] for each in around], "name": "disturbed", "fill": "toself"}
        | {"line": {"color": ORANGE}},
        {**polar, "r": [undisturbed] * len(around), "name": "as measured"}
        | {"line": {"color": GREEN}},
    ]
    error = "share of wrong classes" if fitted.classes else "RMS error"
    which = "test rows" if calibration.plan.test else "training rows, which flatter it,"
    layout = {
        "polar": {"radialaxis": {"nticks": 4, "angle": 90, "tickangle": 90, "showline": False}}
        | {"angularaxis": {"rotation": 90}},
        "margin": {"l": 80, "r": 80, "t": 56, "b": 28},
        "legend": {"y": 1.1},
    }
    return Chart("Robustness", f"The {error} on the {which} with five faults.", traces, layout)


def _short(values: Floats) -> list[float]:
    return [float(f"{value:.5g}") for value in values]
