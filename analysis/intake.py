"""Turns spectra and their readings into the rows of finite numbers that a model calculates on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.alignment import Alignment
from specvigil.analysis.dead_channels import can_fill, dead_channels, filled, in_words
from specvigil.analysis.inputs import Inputs, Readings
from specvigil.analysis.steps.products import dots
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats, Spectrum

NO_LIGHT = 6.0  # the absorbance given to a channel that passed none, and that no target reads


@dataclass(slots=True, eq=False)
class Batch:
    """Samples on a model's axis, a row for each. One spectrum is a batch of one."""

    measured: Floats  # the spectra before any transfer
    spectra: Floats
    inputs: Floats
    dry: Floats | None = None  # one spectrum, for all the rows
    powers: list[float] | None = None  # each measured spectrum's sum of squares, if known


@dataclass(frozen=True, eq=False)
class Fault:
    """What was wrong with one sample as it came in."""

    doubts: tuple[str, ...] = ()
    refusal: str | None = None  # its row stays in the batch, so that the others keep their places
    dead: NDArray[np.bool_] | None = None  # the channels that were filled in


Faults = dict[int, Fault]  # by row
NO_FAULT = Fault()


@dataclass(frozen=True, eq=False)
class Intake:
    """What one model needs of a spectrum."""

    align: Alignment
    readings: Inputs
    needs_dry: bool
    read: NDArray[np.bool_]  # the channels that some target reads
    fills_dead_channels: bool
    sound_spectrum: Floats  # these two stand in for those of a sample that is refused
    sound_inputs: Floats

    def take(
        self,
        spectra: Sequence[Spectrum],
        dry: Spectrum | None,
        histories: Sequence[Sequence[Readings]],
    ) -> tuple[Batch, Faults]:
        """Align the spectra, code their readings, and fill in a few dead channels."""
        align, sound = self.align.__call__, self.sound_spectrum  # a method is quicker to call
        rows: list[Floats] = []
        faults: Faults = {}
        for spectrum in spectra:
            if spectrum.doubts:
                faults[len(rows)] = Fault(spectrum.doubts)
            try:
                rows.append(align(spectrum) if len(sound) else sound)
            except InputError as error:
                faults[len(rows)] = Fault(spectrum.doubts, str(error))
                rows.append(sound)
        # A lone spectrum is copied only if its values do not lie side by side.
        measured = rows[0].ravel()[None] if len(rows) == 1 else np.array(rows)
        powers = dots(measured)
        batch = Batch(measured, measured, measured[:, :0], None, powers)
        if self.needs_dry:
            batch.dry = self._take_dry(dry, len(rows), faults)
        if self.readings.names:
            batch.inputs = self._take_inputs(spectra, histories, faults)
        if not math.isfinite(sum(powers)):
            batch.spectra = batch.measured = self._take_finite(measured, powers, faults)
            batch.powers = None
        return batch, faults

    def without_dark(self, spectrum: Spectrum, y: Floats) -> Spectrum | None:
        """Give a spectrum, aligned as `y`, with no value in its dark channels, if they are few."""
        align = self.align
        dark = dead_channels(y, align.signal)
        if not (self.fills_dead_channels and can_fill(dark)):
            return None
        y = np.where(dark, np.nan, y)
        return replace(
            spectrum, x=align.axis, y=y, unit=align.unit, signal=align.signal, percent=False
        )

    def _take_dry(self, dry: Spectrum | None, count: int, faults: Faults) -> Floats | None:
        try:
            y = self._dry(dry)
        except InputError as error:
            for row in range(count):
                _add(faults, row, refusal=str(error))
            return None
        if dry and dry.doubts:
            for row in range(count):
                _add(faults, row, [f"in the dry spectrum, {doubt}" for doubt in dry.doubts])
        return y

    def _take_inputs(
        self, spectra: Sequence[Spectrum], histories: Sequence[Sequence[Readings]], faults: Faults
    ) -> Floats:
        inputs = []
        for row, spectrum in enumerate(spectra):
            try:
                numbers, doubts = self.readings.row(spectrum.readings, histories[row])
                if doubts:
                    _add(faults, row, doubts)
            except InputError as error:
                numbers = self.sound_inputs
                _add(faults, row, refusal=str(error))
            inputs.append(numbers)
        return np.array(inputs)

    def _take_finite(self, measured: Floats, powers: list[float], faults: Faults) -> Floats:
        """Fill in, or else refuse, each row that has a value that is not finite."""
        measured = measured.copy()  # it may be the caller's own array
        for row in np.flatnonzero(~np.isfinite(powers)).tolist():
            try:
                measured[row], dead = self._mended(measured[row])
                if dead.any():
                    faults[row] = replace(faults.get(row, NO_FAULT), dead=dead)
            except InputError as error:
                measured[row] = self.sound_spectrum
                _add(faults, row, refusal=str(error))
        return measured

    def _mended(self, y: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        """Give the spectrum with every value finite, and the channels that were filled in."""
        axis, unit, signal = self.align.axis, self.align.unit, self.align.signal
        if signal == "absorbance":
            y = np.where((y == np.inf) & ~self.read, NO_LIGHT, y)
        dead = ~np.isfinite(y)
        if self.fills_dead_channels and can_fill(dead):
            y = filled(axis, y, dead)
        if not math.isfinite(y.dot(y)):
            at = axis[np.nan_to_num(np.abs(y), nan=np.inf).argmax()]
            raise InputError(f"the spectrum has no usable {signal} at {at:g} {unit}")
        return y, dead

    def _dry(self, dry: Spectrum | None) -> Floats:
        if dry is None:
            raise InputError("the model needs this specimen's dry spectrum, and none has been set")
        try:
            y = self.align(dry)
            if not math.isfinite(y.dot(y)):
                y, dead = self._mended(y)
                if dead.any():
                    where = in_words(self.align.axis[dead], self.align.unit)
                    raise InputError(f"it has no value in {where}")
        except InputError as error:
            raise InputError(f"the dry spectrum does not fit: {error}") from None
        return y


def _add(faults: Faults, row: int, doubts: Sequence[str] = (), refusal: str | None = None) -> None:
    """Add to what is wrong with a row, unless it has been refused already."""
    known = faults.get(row, NO_FAULT)
    if known.refusal is None:
        faults[row] = replace(known, doubts=(*known.doubts, *doubts), refusal=refusal)
