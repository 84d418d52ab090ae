"""What a USB2000 does on either wire: calibration, exposure, corrections, dark and reference."""

import time
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, TypeVar

import numpy as np
from numpy.polynomial.polynomial import polyval
from pydantic import Field

from specvigil.common.settings import Settings
from specvigil.drivers.driver import Driver, InstrumentError, ReferenceKind, SampleError
from specvigil.spectra.spectrum import Floats, Spectrum

PIXELS = 2048
SLOTS = range(15)  # serial number, 4 for wavelength, stray light, 8 for non-linearity, their order
STALE_FRAMES = 2  # after a change, so many frames may still have the old exposure
SATURATED = 0.98  # of full scale
AUTO_AIM = 0.8  # of full scale: the peak that "auto" seeks
AUTO_KEEP = (0.55, 0.92)  # peaks for which it leaves the time as it is
AUTO_ROUNDS = 6
AUTO_LONGEST_MS = 5000
BRIGHTEST_DARK = 0.2  # of full scale: more light than this is no dark spectrum
DIMMEST_REFERENCE = 0.02


class OceanSettings(Settings):
    """How a USB2000 is exposed, and which corrections its counts get."""

    serial_number: str | None = None
    integration_ms: Annotated[int, Field(ge=1, le=65535)] | Literal["auto"] = 100
    average: int = Field(1, ge=1, le=1000)
    lamp: bool = False
    lamp_wait: float = Field(2, ge=0)
    electric_dark: bool = True
    nonlinearity: bool | None = None  # unset: correct it if the unit holds usable coefficients


@dataclass(frozen=True)
class Detector:
    """What a unit says of itself: its model, its calibration slots and its limits."""

    model: str
    slots: Sequence[str]
    full_scale: float
    dark_pixels: Sequence[int]
    shortest_ms: int


S = TypeVar("S", bound=OceanSettings)


class Ocean(Driver[S]):
    """Measures with a USB2000. A subclass supplies the wire."""

    takes = ("dark", "reference")
    noisy = True
    _linearity: Floats | None = None
    _uncorrectable = False

    @classmethod
    def names_samples(cls, settings: S) -> bool:
        return False

    @abstractmethod
    def _connect(self) -> Detector: ...

    @abstractmethod
    def _send_exposure(self, ms: int, lamp: bool) -> None: ...

    @abstractmethod
    def _read(self, scans: int) -> tuple[Floats, float]:
        """The mean of some scans in raw counts, and the highest count among them."""

    def _longest_call(self, per_read: float) -> float:
        """The seconds that a reference can take, when a read costs `per_read` beyond its scans."""
        settings = self.settings
        auto = settings.integration_ms == "auto"
        scan = (AUTO_LONGEST_MS if auto else int(settings.integration_ms)) / 1000
        reads = (STALE_FRAMES + 1) * (AUTO_ROUNDS + 2 if auto else 2)
        return reads * (scan + per_read) + settings.average * scan + 2 * settings.lamp_wait

    def open(self) -> str:
        settings = self.settings
        self._detector = detector = self._connect()
        self._exposed: tuple[int, bool] | None = None
        name = f"{detector.model} {detector.slots[0]}"
        if settings.serial_number not in (None, detector.slots[0]):
            raise InstrumentError(
                f"found {name}, not {settings.serial_number}. Check the cable and `serial_number`"
            )
        self._x = _wavelengths(detector)
        self._linearity = None if settings.nonlinearity is False else _linearity(detector)
        self._uncorrectable = settings.nonlinearity is not False and self._linearity is None
        if self._uncorrectable and settings.nonlinearity:
            raise InstrumentError(f"{name}: {self.advice()}")
        if settings.integration_ms != "auto":
            self._ms = settings.integration_ms
        elif "integration_ms" in self.bookmarks:
            self._ms = int(self.bookmarks["integration_ms"])
        else:
            self._keep(self._tune(100))
        if self._ms < detector.shortest_ms:
            raise InstrumentError(
                f"{name} needs `integration_ms` of {detector.shortest_ms} or more"
            )
        self._expose(self._ms, settings.lamp)
        note = f"; {self.advice()}" if self._uncorrectable else ""
        return f"{name}, {self._x[0]:.1f} to {self._x[-1]:.1f} nm, {self._ms} ms{note}"

    def acquire(self) -> Spectrum:
        return self._measure(self._ms, self.settings.lamp)

    def measure_reference(self, kind: ReferenceKind) -> Spectrum:
        full_scale = self._detector.full_scale
        if kind == "dark":
            dark = self._measure(self._ms, lamp=False)
            if self._light(dark.y) > BRIGHTEST_DARK * full_scale:
                raise SampleError("light reaches the detector. Block it for a dark spectrum")
            return dark
        # The reference is the brightest thing measured, so only it may move an automatic time.
        auto = self.settings.integration_ms == "auto"
        self._candidate_ms = self._tune(self._ms) if auto else self._ms
        reference = self._measure(self._candidate_ms, self.settings.lamp)
        if reference.doubts:
            raise SampleError("the reference saturates the detector. Lower `integration_ms`")
        if self._light(reference.y) < DIMMEST_REFERENCE * full_scale:
            raise SampleError("the reference has almost no light. Check the lamp and the fibre")
        return reference

    def adopt_reference(self, kind: ReferenceKind) -> None:
        if kind == "reference" and self.settings.integration_ms == "auto":
            self._keep(self._candidate_ms)

    def advice(self) -> str | None:
        if not self._uncorrectable:
            return None
        return (
            "the non-linearity coefficients in its memory are unusable, so they are not applied. "
            "Have it calibrated, or set nonlinearity = false"
        )

    def _keep(self, ms: int) -> None:
        """Save an automatic time, so that the references stay valid after a restart."""
        self._ms = ms
        self.bookmarks["integration_ms"] = str(ms)

    def _expose(self, ms: int, lamp: bool) -> None:
        """Set the integration time and the lamp, and drop the scans of the old exposure."""
        if self._exposed == (ms, lamp):
            return
        lamp_was_on = self._exposed is not None and self._exposed[1]
        self._exposed = None
        self._send_exposure(ms, lamp)
        if lamp != lamp_was_on:
            time.sleep(self.settings.lamp_wait)
        for _ in range(STALE_FRAMES):
            self._read(1)
        self._exposed = (ms, lamp)

    def _tune(self, ms: int) -> int:
        """Find an integration time that brings the peak near `AUTO_AIM`, starting from `ms`."""
        detector = self._detector
        for _ in range(AUTO_ROUNDS):
            self._expose(ms, self.settings.lamp)
            counts, peak = self._read(1)
            if AUTO_KEEP[0] <= peak / detector.full_scale <= AUTO_KEEP[1]:
                break
            floor = self._floor(counts)
            factor = (AUTO_AIM * detector.full_scale - floor) / max(peak - floor, 1)
            if peak >= SATURATED * detector.full_scale:
                factor = 0.25  # how far over is unknown
            last, ms = ms, int(np.clip(ms * factor, detector.shortest_ms, AUTO_LONGEST_MS))
            if ms == last:
                break
        return ms

    def _floor(self, counts: Floats) -> float:
        """The mean of the masked pixels."""
        return float(counts[list(self._detector.dark_pixels)].mean())

    def _light(self, counts: Floats) -> float:
        """How far the brightest pixels are above the masked ones."""
        return float(np.percentile(counts, 99)) - self._floor(counts)  # past any hot pixels

    def _measure(self, ms: int, lamp: bool) -> Spectrum:
        settings, detector = self.settings, self._detector
        self._expose(ms, lamp)
        counts, peak = self._read(settings.average)
        if np.ptp(counts) == 0:
            raise InstrumentError("every pixel has the same value. Unplug the unit and replug it")
        floor = self._floor(counts)
        y = counts - floor
        if self._linearity is not None:
            y = y / polyval(y, self._linearity)
        exposure = [detector.slots[0], f"{ms} ms"]
        if settings.lamp:
            exposure.append("lamp line")
        if settings.electric_dark:
            exposure.append("electric dark")
        if self._linearity is not None:
            exposure.append("linearised")
        saturated = peak >= SATURATED * detector.full_scale
        return Spectrum(
            self._x,
            y if settings.electric_dark else y + floor,
            "nm",
            "counts",
            doubts=("the detector is saturated",) if saturated else (),
            exposure=", ".join(exposure),
            bookmark=("integration_ms", str(ms)) if settings.integration_ms == "auto" else None,
        )


def _wavelengths(detector: Detector) -> Floats:
    try:
        x: Floats = polyval(np.arange(float(PIXELS)), np.array(detector.slots[1:5], dtype=float))
        if x[0] > 100 and x[-1] < 1300 and (np.diff(x) > 0).all():
            return x
    except ValueError:
        pass
    raise InstrumentError(
        f"the wavelength coefficients in its memory, {list(detector.slots[1:5])}, are unusable. "
        "Restore them from its calibration sheet with the maker's software"
    )


def _linearity(detector: Detector) -> Floats | None:
    """The coefficients of the detector's efficiency, if they keep it near 1 at every level."""
    try:
        order = int(float(detector.slots[14]))
        if not 0 <= order <= 7:
            return None
        coefficients = np.array(detector.slots[6 : 7 + order], dtype=float)
    except (ValueError, OverflowError):
        return None
    with np.errstate(all="ignore"):
        efficiency = polyval(np.linspace(0, detector.full_scale, 256), coefficients)
    return coefficients if (abs(efficiency - 1) < 0.5).all() else None
