"""Turns one instrument's spectra into predictions, live or from the journal."""

import logging
from collections.abc import Mapping, Sequence

from specvigil.analysis.model import Model
from specvigil.analysis.prediction import Prediction
from specvigil.config.station import Cell
from specvigil.daemon.records import described
from specvigil.spectra.spectrum import Spectrum

log = logging.getLogger(__name__)
Readings = Mapping[str, float | str]
ZERO_C = 273.15
# Where a cell's range is not set: band shapes stay near enough to the calibration's within these.
PRESSURE_SPAN, TEMPERATURE_SPAN = 0.1, 10.0


def analyse(
    model: Model,
    spectrum: Spectrum,
    cell: Cell | None,
    dry: Spectrum | None,
    earlier: Sequence[Readings],
) -> Prediction:
    try:
        prediction = model.predict(spectrum, dry=dry, earlier=earlier)
    except Exception as error:  # a fault of ours must cost one result, and show
        log.exception("the model %s failed", model.name)
        return Prediction("bad", [f"the model failed: {described(error)}"])
    if cell and prediction.status != "bad":
        _correct_for_cell(prediction, cell, spectrum.readings)
    return prediction


def _correct_for_cell(prediction: Prediction, cell: Cell, readings: Readings) -> None:
    """Absorbance follows the molecules in the beam, whose number goes as pressure over kelvin."""
    names = [n for n, v in prediction.values.items() if not isinstance(v, str)]
    names = [name for name in names if cell.values is None or name in cell.values]
    if not names:
        return

    def condition(name: str, unit: str, floor: float, allowed: Sequence[float]) -> float | None:
        value = readings.get(name)
        if value is None or isinstance(value, str) or not value > floor:
            prediction.doubt(f"not corrected for {name}, which has no usable reading")
            return None
        if not allowed[0] <= value <= allowed[1]:
            prediction.doubt(
                f"{name} is {value:g} {unit}, outside {allowed[0]:g} to {allowed[1]:g}"
            )
        return value

    factor = 1.0
    if cell.pressure and (kpa := cell.calibration_kpa):
        allowed = cell.range_kpa or [kpa * (1 - PRESSURE_SPAN), kpa * (1 + PRESSURE_SPAN)]
        factor *= kpa / (condition(cell.pressure, "kPa", 0, allowed) or kpa)
    if cell.temperature and (celsius := cell.calibration_c) is not None:
        allowed = cell.range_c or [celsius - TEMPERATURE_SPAN, celsius + TEMPERATURE_SPAN]
        if (found := condition(cell.temperature, "°C", -ZERO_C, allowed)) is not None:
            factor *= (found + ZERO_C) / (celsius + ZERO_C)
    for name in names:
        prediction.values[name] = float(prediction.values[name]) * factor
        if interval := prediction.intervals.get(name):
            prediction.intervals[name] = (interval[0] * factor, interval[1] * factor)
