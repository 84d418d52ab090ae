"""Corrects concentrations for a gas cell's pressure and temperature, by the ideal gas law."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from specvigil.analysis.prediction import Prediction
from specvigil.common.quantities import conversion_factor
from specvigil.config.station import Cell
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.attached_readings import find_reading, reading_doubt
from specvigil.daemon.processing.processor import Processor

ZERO_C = 273.15
# Where a cell's range is not set: band shapes stay near enough to the calibration's within these.
PRESSURE_SPAN, TEMPERATURE_SPAN = 0.1, 10.0
# A reading outside its range that would change the values by more than this is in the wrong unit,
# or its transmitter has failed.
GROSS_FACTOR = 3.0
TO_CELSIUS: dict[str, Callable[[float], float]] = {
    "C": lambda value: value,
    "K": lambda value: value - ZERO_C,
    "F": lambda value: (value - 32) / 1.8,
}


def _in_kpa(value: float, unit: str) -> float | None:
    factor = conversion_factor(unit, "kPa")
    return value * factor if factor else None


def _in_celsius(value: float, unit: str) -> float | None:
    convert = TO_CELSIUS.get(unit.removeprefix("deg").strip("°º ").upper())
    return convert(value) if convert else None


@dataclass(frozen=True)
class _Condition:
    """The pressure or the temperature of a cell."""

    reading: str
    unit: str
    convert: Callable[[float, str], float | None]
    absolute_zero: float
    allowed: Sequence[float]
    factor: Callable[[float], float]


@dataclass(frozen=True)
class Correction:
    """What the cell's conditions do to one measurement's values."""

    factor: float = 1.0
    doubts: tuple[str, ...] = ()
    refusal: str | None = None


class CellCorrection(Processor):
    """Scales values to the calibration's conditions, as absorbance follows pressure over kelvin."""

    def __init__(self, cell: Cell) -> None:
        self._values = cell.values
        self._conditions = []
        if cell.pressure and (kpa := cell.calibration_kpa):
            allowed = cell.range_kpa or [kpa * (1 - PRESSURE_SPAN), kpa * (1 + PRESSURE_SPAN)]
            self._conditions.append(
                _Condition(cell.pressure, "kPa", _in_kpa, 0, allowed, lambda found: kpa / found)
            )
        if cell.temperature and (celsius := cell.calibration_c) is not None:
            allowed = cell.range_c or [celsius - TEMPERATURE_SPAN, celsius + TEMPERATURE_SPAN]
            kelvin = celsius + ZERO_C
            self._conditions.append(
                _Condition(
                    cell.temperature,
                    "°C",
                    _in_celsius,
                    -ZERO_C,
                    allowed,
                    lambda found: (found + ZERO_C) / kelvin,
                )
            )

    def process(self, measurement: Measurement) -> None:
        corrections = [_correction(condition, measurement) for condition in self._conditions]
        for result in measurement.results:
            if result.model is None:  # readings are never corrected
                continue
            for correction in corrections:
                self._apply(correction, result.prediction)

    def factor(self, measurement: Measurement, name: str) -> float:
        """What one of a model's values has been multiplied by."""
        if self._values is not None and name not in self._values:
            return 1.0
        return math.prod(_correction(each, measurement).factor for each in self._conditions)

    def _apply(self, correction: Correction, prediction: Prediction) -> None:
        names = [
            name
            for name, value in prediction.values.items()
            if not isinstance(value, str) and (self._values is None or name in self._values)
        ]
        if not names:
            return
        if correction.refusal:
            prediction.refuse(correction.refusal, names)
            return
        for doubt in correction.doubts:
            prediction.doubt(doubt, names)
        for name in names:
            prediction.values[name] = float(prediction.values[name]) * correction.factor
            if interval := prediction.intervals.get(name):
                low, high = interval
                prediction.intervals[name] = (low * correction.factor, high * correction.factor)


def _correction(condition: _Condition, measurement: Measurement) -> Correction:
    name, spectrum = condition.reading, measurement.spectrum
    key = find_reading(spectrum.readings, name)
    stated = spectrum.readings[key] if key else None
    unusable = Correction(doubts=(f"not corrected for {name}, which has no usable reading",))
    if key is None or stated is None or isinstance(stated, str):
        return unusable
    unit = measurement.reading_units.get(key, condition.unit)
    value = condition.convert(stated, unit)
    if value is None:
        return Correction(
            doubts=(f"not corrected for {name}, as {unit} cannot be converted to {condition.unit}",)
        )
    if value <= condition.absolute_zero:
        return unusable
    factor = condition.factor(value)
    doubts = tuple(filter(None, [reading_doubt(spectrum, name)]))
    low, high = condition.allowed
    if low <= value <= high:
        return Correction(factor, doubts)
    outside = f"{name} is {value:g} {condition.unit}, outside {low:g} to {high:g}"
    if not 1 / GROSS_FACTOR < factor < GROSS_FACTOR:
        return Correction(refusal=f"{outside}. Check its transmitter, and its unit")
    return Correction(factor, (*doubts, outside))
