"""The pages of a gas library: each gas's spectrum, and its fit to a sample."""

from pathlib import Path

import numpy as np

from specvigil.analysis.gas_library.model import LibraryModel
from specvigil.analysis.report.charts import axis_title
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
from specvigil.common.quantities import format_value
from specvigil.spectra.spectrum import Spectrum


def library_spectrum(model: LibraryModel, name: str) -> Chart:
    """Draw a gas's spectrum in the regions that the model reads."""
    # A gap after each region keeps the line from crossing stretches that are not read.
    x, y = (
        np.pad(each, ((0, 0), (0, 1)), constant_values=np.nan).ravel().astype(float)
        for each in (model.positions, model.fit.curves.typical[model.intervals[name].gas])
    )
    unit = model.units.get(name, "unit")
    layout = axes(axis_title(model.unit), f"absorbance for 1 {unit}", showlegend=False)
    note = "The mean of its standards, in the regions that the model reads."
    return Chart("Spectrum", note, [line(x, y, "", BLUE)], layout, wide=True)


def write_fit(path: Path | str, model: LibraryModel, spectrum: Spectrum) -> None:
    """Write a sample's measured, fitted and residual spectra, with its values."""
    fit, prediction = model.fitted(spectrum), model.predict(spectrum)
    measured = np.where(np.isnan(fit.fitted), np.nan, fit.measured)
    layout = axes(axis_title(model.unit), "absorbance")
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
