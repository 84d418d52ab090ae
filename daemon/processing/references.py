"""Dark and reference spectra: whether to accept one, and what they make of counts."""

import dataclasses
from collections.abc import Mapping
from datetime import datetime

import numpy as np

from specvigil.config.station import ReferenceSettings
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.processor import Processor
from specvigil.daemon.records import now
from specvigil.drivers.driver import ReferenceKind
from specvigil.spectra.spectrum import Floats, Spectrum
from specvigil.spectra.units import convert_signal

LIT = 0.1  # of the brightest channel; dimmer ones are mostly noise
MAX_GAIN = 1.25  # an ageing lamp dims slowly; more at once is something in the beam


class NoReferenceError(Exception):
    """The spectrum cannot be used, for the reason given."""


class References(Processor):
    """Turns counts into a ratio or an absorbance, and judges the age of what it uses."""

    def __init__(
        self,
        settings: ReferenceSettings | None,
        kinds: tuple[ReferenceKind, ...],
        kept: Mapping[str, Spectrum],
    ) -> None:
        self._settings, self._kinds = settings, kinds
        self.kept = dict(kept)

    def objection(self, kind: ReferenceKind, candidate: Spectrum) -> str | None:
        """Why not to use a candidate, if at all. A sample in its beam would then read as zero."""
        if candidate.doubts:
            return "; ".join(candidate.doubts)
        if not np.isfinite(candidate.y).all():
            return "it has channels that are not numbers"
        last = self.kept.get(kind)
        tolerance = (self._settings or ReferenceSettings()).tolerance
        if last is None:
            return self._first_objection(kind, candidate)
        if last.x.shape != candidate.x.shape or not np.allclose(last.x, candidate.x, rtol=1e-4):
            return "its axis differs from the last one's, so they cannot be compared"
        if kind == "dark":
            light = np.abs(self.kept.get("reference", last).y).max()
            change = np.percentile(np.abs(candidate.y - last.y), 99) / max(light, 1e-30)
            return f"it lets in {change:.0%} of the light" if change > tolerance else None
        new, old = _smooth(candidate.y - self._dark(candidate)), _smooth(last.y - self._dark(last))
        lit = old > LIT * old.max()
        gain = float(np.median(new[lit] / old[lit])) if lit.any() else 0.0
        if gain <= 0 or (
            last.exposure == candidate.exposure and not 1 / MAX_GAIN < gain < MAX_GAIN
        ):
            return f"it is {gain:.0%} as bright as the last one"
        change = np.abs(new[lit] / old[lit] / gain - 1)
        if change.max() > tolerance:
            place = f"{candidate.x[lit][change.argmax()]:g} {candidate.unit}"
            return f"it differs from the last one by {change.max():.0%} at {place}"
        return None

    def _first_objection(self, kind: ReferenceKind, candidate: Spectrum) -> str | None:
        other = self.kept.get("reference" if kind == "dark" else "dark")
        if other is None or other.y.shape != candidate.y.shape:
            return None
        dark, light = (candidate, other) if kind == "dark" else (other, candidate)
        if np.percentile(light.y, 95) < 1.5 * np.percentile(dark.y, 95):
            return "the dark and the reference are almost equally bright"
        return None

    def _dark(self, spectrum: Spectrum) -> Floats | float:
        dark = self.kept.get("dark")
        return dark.y if dark and dark.y.shape == spectrum.y.shape else 0.0

    def process(self, measurement: Measurement) -> None:
        try:
            measurement.spectrum = self.apply(measurement.spectrum)
        except NoReferenceError as error:
            measurement.refusal = f"{error}. Take one with `specvigil reference`"

    def apply(self, spectrum: Spectrum) -> Spectrum:
        """The spectrum in the signal that the settings ask for, or a NoReferenceError."""
        settings = self._settings
        if settings is None:
            return spectrum
        signal = settings.signal if spectrum.signal == "counts" else None
        doubts = spectrum.doubts
        for kind in self._kinds:
            kept = self.kept.get(kind)
            if kept is None:
                if signal:
                    raise NoReferenceError(f"there is no {kind} spectrum yet")
                doubts += (f"the age of the instrument's {kind} spectrum is not known",)
                continue
            moved = signal and kept.x is not spectrum.x and not np.array_equal(kept.x, spectrum.x)
            if kept.exposure != spectrum.exposure or moved:
                raise NoReferenceError(f"the {kind} spectrum was taken with other settings")
            age = _age(kept.time)
            old = f"the {kind} spectrum is {age / 3600:.1f} hours old"
            most = settings.max_dark_age if kind == "dark" else settings.max_age
            if age > 2 * most:
                raise NoReferenceError(old)
            if age > most:
                doubts += (old,)
        if not signal:
            return dataclasses.replace(spectrum, doubts=doubts)
        dark = self._dark(spectrum)
        light = self.kept["reference"].y - dark
        ratio = np.divide(
            spectrum.y - dark, light, out=np.full_like(light, np.nan), where=light > 0
        )
        y = convert_signal(ratio, "transmittance", signal) if signal == "absorbance" else ratio
        return dataclasses.replace(spectrum, y=y, signal=signal, doubts=doubts)


def _age(time: datetime | None) -> float:
    """A spectrum's age. One from the future is at least as old as the clock was set back."""
    return abs((now() - time).total_seconds()) if time else float("inf")


def _smooth(y: Floats) -> Floats:
    width = min(9, len(y))
    return np.convolve(y, np.full(width, 1 / width), "same").astype(float)
