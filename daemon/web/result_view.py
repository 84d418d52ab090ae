"""One past result, with its spectrum beside what the calibration's spectra were like."""

from functools import lru_cache

import numpy as np

from specvigil.analysis.model import Model, load_model
from specvigil.analysis.steps import run
from specvigil.common.errors import InputError
from specvigil.daemon.journal.lookup import JournalLookup
from specvigil.daemon.model_archive import archived
from specvigil.daemon.records import Body
from specvigil.daemon.web.views import drawn_spectrum, extremes
from specvigil.spectra.spectrum import Spectrum

_archived_model = lru_cache(4)(load_model)  # a version's file never changes


def result_view(journal: JournalLookup, position: int) -> Body:
    """A result and its spectrum. `note` says why a part is missing."""
    body = next((record.body for record in journal.at([position])), {})
    if "values" not in body:
        raise InputError("the journal does not hold this result, or no longer does")
    measurement = journal.measurement_of(position)
    if measurement is None:
        return {"result": body, "note": "The journal keeps no spectrum for it."}
    spectrum = measurement.spectrum
    view: Body = {"result": body, "readings": spectrum.readings, "units": measurement.reading_units}
    if not len(spectrum.y):
        return view
    view["spectrum"] = drawn_spectrum(spectrum)
    path = archived(journal.path.parent, body.get("model", ""), body.get("model_version", ""))
    if path.is_file():  # a value that is worked out from others has no model file
        try:
            view["spectrum"] = _beside_calibration(_archived_model(path), spectrum)
        except InputError as error:
            view["note"] = f"It cannot be laid over the calibration: {error}."
    return view


@np.errstate(all="ignore")
def _beside_calibration(model: Model, spectrum: Spectrum) -> Body:
    """The spectrum as the model saw it, the calibration's envelope, and the residual."""
    if (check := model.verdict.spectrum) is None:
        raise InputError("the model keeps no picture of its calibration's spectra")
    rows, space = run(model.transfer, model.align(spectrum)[None]), check.space
    calibration = space.centre + (space.neighbours * space.spreads) @ space.loadings / space.weights
    _, _, peak_limit, _ = space.limits
    low, high, residual = np.full((3, len(model.axis)), np.nan)
    low[check.usable], high[check.usable] = calibration.min(axis=0), calibration.max(axis=0)
    residual[check.usable] = check.place(rows).residuals[0] / (peak_limit * check.tolerance)
    kept = np.union1d(extremes(rows[0]), extremes(np.nan_to_num(residual)))
    curves = {"x": model.axis, "y": rows[0], "low": low, "high": high, "residual": residual}
    about = {"unit": model.unit, "signal": model.signal, "percent": False}
    return {name: curve[kept].astype(np.float32) for name, curve in curves.items()} | about
