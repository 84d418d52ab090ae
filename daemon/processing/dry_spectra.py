"""Each point's dry spectrum, for models that compare with it. Earlier ones stay, for replays."""

from specvigil.common.errors import InputError
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.processor import Processor
from specvigil.daemon.state import DRY_SPECTRA, Change, State
from specvigil.spectra.spectrum import Spectrum


class DrySpectra(Processor):
    """Notes on each measurement which dry spectrum is in force."""

    def __init__(self, instrument: str, state: State) -> None:
        self._instrument = instrument
        saved = sorted(DRY_SPECTRA.entries(state, instrument).items())
        self._spectra = {(point, int(number)): spectrum for (point, number), spectrum in saved}
        self._in_force = dict(self._spectra.keys())  # each point's last number

    def process(self, measurement: Measurement) -> None:
        measurement.dry_number = self._in_force.get(measurement.spectrum.point or "")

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
        return DRY_SPECTRA.change(self._instrument, point, f"{number:06}", to=spectrum)
