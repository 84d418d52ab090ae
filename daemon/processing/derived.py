"""Values that a formula derives from a measurement's other values and readings."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from specvigil.analysis.prediction import Prediction
from specvigil.common.quantities import Quantity
from specvigil.daemon.catalogue import DERIVED, Entry
from specvigil.daemon.events import Result
from specvigil.daemon.formula import Interval
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.attached_readings import find_reading, reading_doubt
from specvigil.daemon.processing.processor import Processor
from specvigil.daemon.station import AveragedValue, DerivedValue, LoadedInstrument


def _version_of(definitions: object) -> str:
    return hashlib.sha256(repr(definitions).encode()).hexdigest()[:8]


def derived_version(values: Sequence[DerivedValue]) -> str:
    """The version under which derived values are published. It changes with their formulas."""
    return _version_of([(v.quantity.name, v.quantity.unit, v.formula.text) for v in values])


def averages_version(averages: Sequence[AveragedValue], model: str) -> str:
    """The version under which the averages of one period are published."""
    own = (each for each in averages if each.model == model)
    return _version_of(
        [(each.settings.name, each.definition, each.entry.quantity.unit) for each in own]
    )


def is_outdated(result: Result, instrument: LoadedInstrument) -> bool:
    """Whether a result is of an earlier formula or average, and so perhaps another quantity."""
    versions = {
        a.model: averages_version(instrument.averages, a.model) for a in instrument.averages
    }
    if instrument.derived:
        versions[DERIVED] = derived_version(instrument.derived)
    return result.model in versions and result.model_version != versions[result.model]


class _Input(NamedTuple):
    number: float | None = None  # None if it is bad or missing
    doubt: str | None = None
    interval: Interval | None = None


class DeriveValues(Processor):
    """Adds one result that holds all of an instrument's derived values."""

    def __init__(self, values: Sequence[DerivedValue]) -> None:
        self._values = values
        self._units = {v.quantity.name: v.quantity.unit for v in values if v.quantity.unit}
        self._version = derived_version(values)

    def quantities(self) -> dict[str, list[Quantity]]:
        return {DERIVED: [value.quantity for value in self._values]}

    def process(self, measurement: Measurement) -> None:
        live = [result for result in measurement.results if not result.shadow]
        derived = Prediction("good", units=self._units)
        predictions = {result.model: result.prediction for result in live} | {DERIVED: derived}
        for value in self._values:
            inputs = [
                _value_of(entry, predictions.get(entry.model))
                if entry.model
                else _reading_of(entry, measurement)
                for entry in value.formula.inputs
            ]
            _add(value, inputs, derived)
        derived.reasons[:] = dict.fromkeys(derived.reasons)
        spectrum = measurement.spectrum
        measurement.results.append(
            Result(
                measurement.instrument,
                derived,
                DERIVED,
                self._version,
                spectrum.id,
                spectrum.point,
                simulated=any(result.simulated for result in live),
                time=measurement.time,
            )
        )


def _value_of(entry: Entry, prediction: Prediction | None) -> _Input:
    name = entry.quantity.name
    number = prediction.values.get(name) if prediction else None
    if prediction is None or number is None or isinstance(number, str):
        return _Input(doubt=f"{name} is bad")
    doubt = None if prediction.statuses[name] == "good" else f"{name} is uncertain"
    return _Input(number, doubt, prediction.intervals.get(name))


def _reading_of(entry: Entry, measurement: Measurement) -> _Input:
    name, spectrum = entry.quantity.name, measurement.spectrum
    key = find_reading(spectrum.readings, name)
    number = spectrum.readings[key] if key else None
    if number is None or isinstance(number, str):
        return _Input(doubt=f"{name} has no usable reading")
    return _Input(number, reading_doubt(spectrum, name) or "; ".join(spectrum.doubts))


def _add(value: DerivedValue, inputs: Sequence[_Input], derived: Prediction) -> None:
    """Work out one value, and put it in the prediction with the worst status of its inputs."""
    name, formula = value.quantity.name, value.formula
    for each in inputs:
        if each.number is None:
            derived.refuse(each.doubt or "", [name])
            return
    numbers = [each.number or 0.0 for each in inputs]
    number = formula.value(numbers)
    if number is None:
        derived.refuse(f"{name} is undefined for these values, as in a division by zero", [name])
        return
    derived.values[name], derived.statuses[name] = number * value.factor, "good"
    for each in inputs:
        if each.doubt:
            derived.doubt(each.doubt, [name])
    ends = {index: each.interval for index, each in enumerate(inputs) if each.interval}
    if ends and (interval := formula.interval(numbers, ends)):
        derived.intervals[name] = (interval[0] * value.factor, interval[1] * value.factor)
    elif ends:
        derived.doubt(f"{name} may be undefined, as a divisor or a root is too near zero", [name])
