"""Gives a measurement its results: the readings themselves, and each model's values."""

import dataclasses
import logging
from collections.abc import Sequence
from itertools import groupby

from specvigil.analysis.gas_library.conditions import reading_for
from specvigil.analysis.model import Model
from specvigil.analysis.prediction import Prediction
from specvigil.common.quantities import Quantity
from specvigil.daemon.events import Result
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.attached_readings import reading_doubt
from specvigil.daemon.processing.dry_spectra import DrySpectra
from specvigil.daemon.processing.earlier_rows import EarlierRows
from specvigil.daemon.processing.processor import Processor
from specvigil.daemon.records import describe_error
from specvigil.daemon.station import LoadedInstrument
from specvigil.spectra.spectrum import Spectrum

log = logging.getLogger(__name__)


def readings_of(measurement: Measurement) -> Result:
    """A measurement's readings, as values in their own right."""
    spectrum = measurement.spectrum
    prediction = Prediction(
        "good",
        values=dict(spectrum.readings),
        statuses=dict.fromkeys(spectrum.readings, "good"),
        units=dict(measurement.reading_units),
    )
    for doubt in spectrum.doubts:
        prediction.doubt(doubt)
    for name, doubt in spectrum.reading_doubts.items():
        if name in spectrum.readings:
            prediction.doubt(f"{name}: {doubt}", [name])
    return Result(
        measurement.instrument,
        prediction,
        id=spectrum.id,
        point=spectrum.point,
        time=measurement.time,
    )


class ReportReadings(Processor):
    """Publishes the readings of an instrument that has no channels."""

    def process(self, measurement: Measurement) -> None:
        if not len(measurement.spectrum.y):
            measurement.results.append(readings_of(measurement))


class RunModels(Processor):
    """Runs the live and shadow models."""

    def __init__(self, instrument: LoadedInstrument, dry: DrySpectra, earlier: EarlierRows) -> None:
        self._dry, self._earlier = dry, earlier
        self._models = [(model, False) for model in instrument.models]
        self._models += [(model, True) for model in instrument.shadows]
        self._units = {model.name: instrument.units_of(model) for model, _ in self._models}
        self._lags = max((model.lags for model, _ in self._models), default=0)

    def quantities(self) -> dict[str, list[Quantity]]:
        return {
            model.name: [
                dataclasses.replace(each, unit=self._units[model.name].get(each.name))
                for each in model.quantities
            ]
            for model, _ in self._models
        }

    def process(self, measurement: Measurement) -> None:
        self._run([measurement], self._dry.of(measurement))

    def process_all(self, measurements: Sequence[Measurement]) -> None:
        for dry, alike in groupby(measurements, self._dry.of):
            self._run(list(alike), dry)

    def _run(self, measurements: list[Measurement], dry: Spectrum | None) -> None:
        lags = self._lags
        earlier = [self._earlier.advance(each, lags) if lags else [] for each in measurements]
        spectra = [each.spectrum for each in measurements]
        for model, shadow in self._models:
            try:
                predictions = model.estimate_all(spectra, dry, earlier)
            except Exception as error:  # a fault of ours must cost these results alone, and show
                log.exception("the model %s failed", model.name)
                reason = f"the model failed: {describe_error(error)}"
                predictions = [model.refusal([reason]) for _ in spectra]
            for measurement, prediction in zip(measurements, predictions, strict=True):
                measurement.results.append(self._result(measurement, model, shadow, prediction))

    def _result(
        self, measurement: Measurement, model: Model, shadow: bool, prediction: Prediction
    ) -> Result:
        spectrum = measurement.spectrum
        if measurement.refusal:
            prediction = model.refusal([measurement.refusal])
        elif spectrum.reading_doubts:
            optional = (reading_for(n, spectrum.readings) or n for n in model.optional_inputs)
            for name in (*model.inputs, *optional):
                if doubt := reading_doubt(spectrum, name):
                    prediction.doubt(doubt)
        prediction.units = self._units[model.name]
        return Result(
            measurement.instrument,
            prediction,
            model.name,
            model.version,
            spectrum.id,
            spectrum.point,
            shadow,
            model.simulated,
            time=measurement.time,
        )


class CheckAmounts(Processor):
    """Checks that the final values are possible, once every correction has been made."""

    def __init__(self, instrument: LoadedInstrument) -> None:
        self._models = {model.name: model for model in (*instrument.models, *instrument.shadows)}

    def process(self, measurement: Measurement) -> None:
        for result in measurement.results:
            if model := self._models.get(result.model or ""):
                model.check_amounts(result.prediction)
