"""The control chart of an analyser against the laboratory."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from specvigil.analysis.maintenance.laboratory import RUN, LaboratoryCheck
from specvigil.analysis.report.page import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    Chart,
    Section,
    Trace,
    axes,
    line,
    points,
    write_page,
)
from specvigil.spectra.spectrum import Floats


def write_control_chart(path: Path | str, checks: Sequence[LaboratoryCheck]) -> None:
    models = ", ".join(dict.fromkeys(f"{c.model}, version {c.version}" for c in checks))
    write_page(path, "Laboratory check", models, [_section(check) for check in checks])


def _section(check: LaboratoryCheck) -> Section:
    summary = check.summary()
    figures = {
        "Pairs": summary["pairs"],
        "Out of control": int(check.out_of_control.sum()),
        "Bias": summary["bias"],
        "RMS difference": summary["rmse"],
    }
    ends = np.array([check.analyser.min(), check.analyser.max()])
    fits = [line(ends, ends, "agreement", GREY)]
    if check.proposes:
        figures["After correction"] = summary["rmse_corrected"]
        fits.append(line(ends, check.slope * ends + check.offset, "proposed", GREEN))

    order, span = np.arange(1.0, len(check.labels) + 1, dtype=float), [0.5, len(check.labels) + 0.5]
    limits = [
        line(span, [sigmas * check.sigma] * 2, f"{sigmas}σ", colour, "dash", showlegend=False)
        for sigmas, colour in ((-3, RED), (-2, ORANGE), (0, GREY), (2, ORANGE), (3, RED))
    ]
    joined = line(order, check.differences, "", "#b9c7d9", showlegend=False, hoverinfo="skip")
    control = Chart(
        "Differences in order of time",
        "The limits are two and three times the model's standard error. "
        f"{RUN} in a row on one side are out of control too.",
        [*limits, joined, *_pairs(check, order, check.differences)],
        axes("check", "analyser − laboratory"),
    )
    against = Chart(
        "Laboratory against analyser",
        "A pair far from all the others is left out of the correction.",
        [*fits, *_pairs(check, check.analyser, check.laboratory)],
        axes("analyser", "laboratory"),
    )
    return Section(check.target, figures, check.advice, [control, against])


def _pairs(check: LaboratoryCheck, x: Floats, y: Floats) -> list[Trace]:
    labels, signals = np.array(check.labels), check.out_of_control
    kinds = (
        ("in control", BLUE, "circle", check.kept & ~signals),
        ("out of control", RED, "diamond", check.kept & signals),
        ("left out", RED, "x", ~check.kept),
    )
    return [
        points(x[rows], y[rows], name, colour, labels[rows].tolist(), symbol=symbol)
        for name, colour, symbol, rows in kinds
        if rows.any()
    ]
