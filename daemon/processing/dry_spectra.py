"""Each point's dry spectrum, for models that compare with it. Earlier ones stay, for replays."""

from specvigil.common.errors import InputError
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.processor import Processor
from specvigil.daemon.processing.runs import WATER
from specvigil.daemon.state import DRY_RUNS, DRY_SPECTRA, Change, State
from specvigil.spectra.spectrum import Spectrum

DRIEST = 1.0  # % of water, above which a specimen's first spectrum is not taken for dry


class DrySpectra(Processor):
    """Notes on each measurement which dry spectrum is in force."""

    def __init__(self, instrument: str, state: State) -> None:
        self._instrument = instrument
        saved = sorted(DRY_SPECTRA.entries(state, instrument).items())
        self._spectra = {(point, int(number)): spectrum for (point, number), spectrum in saved}
        self._in_force = dict(self._spectra.keys())  # each point's last number
        self._runs = {point: run for (point,), run in DRY_RUNS.entries(state, instrument).items()}

    def process(self, measurement: Measurement) -> None:
        in_force = self._in_force.get(measurement.spectrum.point or "")
        measurement.dry_number = 0 if self.run_lacks_one(measurement) else in_force

    def run_lacks_one(self, measurement: Measurement) -> bool:
        """Whether a measurement is of a run that has no dry spectrum of its own at that point."""
        run = measurement.run
        return run is not None and self._runs.get(measurement.spectrum.point or "") != run

    def of(self, measurement: Measurement) -> Spectrum | None:
        """The dry spectrum that was in force. Format 1 did not note it, so there times decide."""
        if not self._spectra:
            return None
        point = measurement.spectrum.point or ""
        if measurement.dry_number is not None:
            return self._spectra.get((point, measurement.dry_number))
        earlier = [
            spectrum
            for (place, _), spectrum in self._spectra.items()
            if place == point and spectrum.time and spectrum.time < measurement.time
        ]
        return earlier[-1] if earlier else None

    def adopt(self, measurement: Measurement) -> Change:
        """Make a measurement its point's dry spectrum, and return what to save."""
        spectrum = measurement.spectrum
        if doubts := [*filter(None, [measurement.refusal]), *spectrum.doubts]:
            raise InputError(f"the latest spectrum is in doubt: {'; '.join(doubts)}")
        point, number = spectrum.point or "", len(self._spectra) + 1
        self._spectra[point, number] = spectrum
        self._in_force[point] = number
        self._runs[point] = run = measurement.run or ""
        saved = DRY_SPECTRA.change(self._instrument, point, f"{number:06}", to=spectrum)
        return saved | DRY_RUNS.change(self._instrument, point, to=run or None)


class AdoptFirstAsDry(Processor):
    """Makes each point's first sound spectrum in a run its dry one, unless the balance objects."""

    def __init__(self, dry: DrySpectra) -> None:
        self._dry = dry

    def process(self, measurement: Measurement) -> None:
        spectrum = measurement.spectrum
        if not self._dry.run_lacks_one(measurement) or measurement.out_of_order:
            return
        water = spectrum.readings.get(WATER)
        wet = isinstance(water, float) and water > DRIEST
        if not (wet or measurement.purpose or measurement.refusal or spectrum.doubts):
            measurement.state_changes |= self._dry.adopt(measurement)
