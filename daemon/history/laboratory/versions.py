"""Gives a pair as one version of a model reads it: laboratories answer late, and models change."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from specvigil.analysis.maintenance.corrections import adjusted, corrections_of
from specvigil.analysis.model import Model, load_model
from specvigil.analysis.prediction import Prediction
from specvigil.common.errors import InputError
from specvigil.common.quantities import conversion_factor
from specvigil.daemon.history.laboratory.pairs import Pair, kept_pairs, measurement_of
from specvigil.daemon.history.replay import analyse_again
from specvigil.daemon.journal.reader import JournalReader
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.model_archive import archived
from specvigil.daemon.state import LABORATORY_PAIRS, LABORATORY_SPECTRA
from specvigil.daemon.station import LoadedInstrument
from specvigil.spectra.spectrum import Spectrum

GONE = "it is another version's result, and its spectrum is gone"
OUT_OF_RANGE = "outside the calibrated range"
TRIAL_OFFSET = 0.01  # of the calibrated range


def with_result(pair: Pair, model: Model, version: str, prediction: Prediction) -> Pair:
    """The pair with what a version of a model gave for its sample."""
    value, interval = prediction.values.get(pair.target), prediction.intervals.get(pair.target)
    good = prediction.statuses.get(pair.target) == "good"
    span = next((each.range for each in model.quantities if each.name == pair.target), None)
    if span and value is not None and not isinstance(pair.laboratory, str):
        # A bias takes a zero out of the range, and that pair is the very one to show it.
        only_range = all(OUT_OF_RANGE in reason for reason in prediction.reasons)
        good |= only_range and span[0] <= pair.laboratory <= span[1]
    return replace(
        pair,
        version=version,
        analyser=value,
        doubt=None if good else "; ".join(prediction.reasons) or "it has no such value",
        half_width=interval[1] - float(value) if interval and value is not None else None,
    )


class PairsOfModel:
    """One instrument's pairs, as one version of its model reads them."""

    def __init__(self, reader: JournalReader, instrument: LoadedInstrument, model: Model) -> None:
        self.reader, self.instrument, self.model = reader, instrument, model
        self.state = reader.state()
        # The pipeline searches the state for every spectrum, and needs none of the many pairs.
        own = tuple(
            f"{each.key(instrument.name)}/" for each in (LABORATORY_PAIRS, LABORATORY_SPECTRA)
        )
        self._pipeline_state = {k: v for k, v in self.state.items() if not k.startswith(own)}
        self._units = instrument.units_of(model)
        self._earlier: dict[str, Model | None] = {}
        self._shifted: dict[str, tuple[Model, float]] = {}

    def measurement(self, pair: Pair) -> Measurement | None:
        """The pair's spectrum, if it is still kept."""
        return measurement_of(pair, self.instrument.name, self.reader, self.state)

    def spectra(self) -> list[Spectrum]:
        """The spectra that have laboratory values."""
        pairs = {p.number: p for p in kept_pairs(self.state, self.instrument.name, self.model.name)}
        return [found.spectrum for pair in pairs.values() if (found := self.measurement(pair))]

    def current(self, pair: Pair) -> Pair:
        """The pair with this version's value, doubt and cell factor."""
        unit = self._units.get(pair.target)
        if pair.unit and unit and pair.unit != unit and not self._is_same_scale(pair):
            if not (factor := conversion_factor(pair.unit, unit)):
                refusal = self.model.refusal([f"its value is in {pair.unit}, and not in {unit}"])
                return with_result(pair, self.model, self.model.version, refusal)
            pair = replace(pair, laboratory=float(pair.laboratory) * factor)
        pair = replace(pair, unit=unit)
        if pair.factor is None:
            pair = replace(pair, factor=self._factor(pair))
        if pair.version == self.model.version:
            return pair
        if recalculated := self._by_corrections(pair):
            return recalculated
        if not (measurement := self.measurement(pair)):
            return with_result(pair, self.model, self.model.version, self.model.refusal([GONE]))
        pair = with_result(
            pair, self.model, self.model.version, self.predict(measurement, self.model)
        )
        return replace(pair, factor=self._factor(pair))

    def _is_same_scale(self, pair: Pair) -> bool:
        """Whether the model gives the same numbers as then, so that only their label changed."""
        return self._corrections_then(pair)[0] == corrections_of(self.model, pair.target)[0]

    def _corrections_then(self, pair: Pair) -> tuple[str, float, float]:
        if pair.version == self.model.version:
            return corrections_of(self.model, pair.target)
        origin = corrections_of(self.model, pair.target)[0]
        if pair.version != origin and (earlier := self._version(pair.version)):
            return corrections_of(earlier, pair.target)
        return pair.version, 1.0, 0.0

    def predict(self, measurement: Measurement, model: Model) -> Prediction:
        """What a model gives for one spectrum at this instrument."""
        [result] = analyse_again([measurement], model, self.instrument, self._pipeline_state)
        return result.prediction

    def _by_corrections(self, pair: Pair) -> Pair | None:
        """Convert a pair without its spectrum, if the versions differ only by corrections."""
        if pair.doubt or pair.analyser is None:
            return None
        origin, slope, offset = corrections_of(self.model, pair.target)
        origin_then, slope_then, offset_then = self._corrections_then(pair)
        if origin_then != origin:
            return None
        value, factor = pair.analyser, pair.factor or 1.0
        if not isinstance(value, str):
            value = slope * (value - offset_then * factor) / slope_then + offset * factor
        return replace(pair, version=self.model.version, analyser=value)

    def _version(self, version: str) -> Model | None:
        if version not in self._earlier:
            self._earlier[version] = None
            data_dir: Path = self.reader.path.parent
            with suppress(InputError):  # someone may have tidied the archive
                self._earlier[version] = load_model(archived(data_dir, self.model.name, version))
        return self._earlier[version]

    def _factor(self, pair: Pair) -> float:
        """How far an offset in the model moves the result, after pressure and temperature.

        It is found by trial, since a station's cell and a gas library each have their own rule.
        """
        model, target = self.model, pair.target
        if not (self.instrument.settings.cell or model.optional_inputs):
            return 1.0
        span = next((each.range for each in model.quantities if each.name == target), None)
        if not span or not (measurement := self.measurement(pair)):
            return 1.0
        if target not in self._shifted:
            offset = TRIAL_OFFSET * (span[1] - span[0])
            self._shifted[target] = adjusted(model, target, 1.0, offset, {}), offset
        shifted, offset = self._shifted[target]
        before, after = (self.predict(measurement, m).values.get(target) for m in (model, shifted))
        if before is None or after is None:
            return 1.0
        return round((float(after) - float(before)) / offset, 6) or 1.0
