"""The pages of a gas library: its training report, and its fit to a sample."""

from pathlib import Path

import numpy as np

from specvigil.analysis.findings import findings
from specvigil.analysis.gas_library.model import LibraryModel
from specvigil.analysis.report.page import (
    BLUE,
    ORANGE,
    RED,
    Chart,
    Grid,
    Section,
    axes,
    line,
    write_page,
)
from specvigil.analysis.verdict.spectral import UNITS
from specvigil.common.quantities import format_value
from specvigil.spectra.spectrum import Spectrum

FIGURES = {
    "rows": "Standards",
    "rmsecv": "RMSECV",
    "rmsep": "RMSEP",
    "detection_limit": "Detection limit",
}


def write_library_report(path: Path | str, model: LibraryModel) -> None:
    """Write each gas's errors, and its spectrum in the regions that the model reads."""
    sections = []
    for name, metrics in model.about["metrics"].items():
        interval, unit = model.intervals[name], model.units.get(name)
        lead = (
            f"Calibrated up to {format_value(interval.high, unit)}. The 95 % interval is "
            f"±{100 * interval.share:.2g} % of the value, or more for a trace or a noisy spectrum. "
        )
        if selected := metrics.get("selected"):
            lead += f"Bands: {', '.join(selected)}. "
        # A gap after each region keeps the line from crossing stretches that are not read.
        x, y = (
            np.pad(each, ((0, 0), (0, 1)), constant_values=np.nan).ravel().astype(float)
            for each in (model.positions, model.fit.curves.typical[interval.gas])
        )
        layout = axes(_unit(model), f"absorbance for 1 {unit or 'unit'}", showlegend=False)
        note = "The mean of its standards, in the regions that the model reads."
        chart = Chart("Spectrum", note, [line(x, y, "", BLUE)], layout, wide=True)
        figures = {label: metrics[key] for key, label in FIGURES.items() if key in metrics}
        sections.append(Section(name, figures, lead + " ".join(findings(metrics, unit)), [chart]))
    lead = " ".join([*model.about["notes"], f"SHA-256 of the data: {model.about['data_sha256']}."])
    sections.append(Section("Recipe", lead=lead, text=model.about["recipe_text"]))
    write_page(path, model.name, f"Gas library · version {model.version}", sections)


def write_fit(path: Path | str, model: LibraryModel, spectrum: Spectrum) -> None:
    """Write a sample's measured, fitted and residual spectra, with its values."""
    fit, prediction = model.fitted(spectrum), model.predict(spectrum)
    measured = np.where(np.isnan(fit.fitted), np.nan, fit.measured)
    layout = axes(_unit(model), "absorbance")
    both = [line(fit.x, measured, "measured", BLUE), line(fit.x, fit.fitted, "fitted", ORANGE)]
    residual = [line(fit.x, fit.residual, "residual", RED)]
    charts = [
        Chart("Measured and fitted", "Opaque points are left out.", both, layout, wide=True),
        Chart("Residual", "A band here is not in the library.", residual, layout, wide=True),
    ]
    rows: list[list[object]] = [["Gas", "Value", "95 % interval", "Status"]]
    for name, status in prediction.statuses.items():
        cells: list[object] = [None, None]
        if interval := prediction.intervals.get(name):
            value = format_value(prediction.values[name], model.units.get(name), interval)
            cells = [value, " to ".join(format_value(end, None, interval) for end in interval)]
        rows.append([name, *cells, status])
    lead = " ".join(f"{reason[0].upper()}{reason[1:]}." for reason in prediction.reasons)
    section = Section("Fit", {}, lead, charts, [Grid("Gases", rows)])
    write_page(path, spectrum.id or "Sample", f"{model.name} · version {model.version}", [section])


def _unit(model: LibraryModel) -> str:
    return UNITS.get(model.unit or "", model.unit or "")
