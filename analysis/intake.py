"""Turns spectra and their readings into the rows of finite numbers that a model calculates on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.alignment import Alignment
from specvigil.analysis.dead_channels import can_fill, dead_channels, filled, in_words
from specvigil.analysis.inputs import Inputs, Readings
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats, Spectrum

NO_LIGHT = 6.0  # the absorbance given to a channel that passed none, and that no target reads


@dataclass(slots=True, eq=False)
class Taken:
    """A row for each spectrum and, by row, what was wrong with any."""

    measured: Floats
    inputs: Floats
    dry: Floats | None
    refused: dict[int, str]  # these rows hold a stand-in, so that the others keep their places
    doubts: dict[int, tuple[str, ...]]
    dead: dict[int, NDArray[np.bool_]]  # the channels that were filled in


@dataclass(frozen=True, eq=False)
class Intake:
    """What one model needs of a spectrum."""

    align: Alignment
    readings: Inputs
    needs_dry: bool
    read: NDArray[np.bool_]  # the channels that some target reads
    fills_dead_channels: bool
    stand_in: Floats  # any sound row of channels and inputs

    @cached_property
    def _stand_ins(self) -> list[Floats]:
        return np.split(self.stand_in, [len(self.read)])

    def take(
        self,
        spectra: Sequence[Spectrum],
        dry: Spectrum | None,
        histories: Sequence[Sequence[Readings]],
    ) -> Taken:
        """Align the spectra, code their readings, and fill in a few dead channels."""
        align, readings, (stand_in, no_inputs) = self.align, self.readings, self._stand_ins
        rows, inputs, dried = [], [], None
        refused: dict[int, str] = {}
        doubted: dict[int, tuple[str, ...]] = {}
        for row, spectrum in enumerate(spectra):
            y, numbers, doubts = stand_in, no_inputs, spectrum.doubts
            try:
                if len(stand_in):
                    y = align(spectrum)
                if self.needs_dry:
                    dried = self._dry(dry) if dried is None else dried
                    assert dry
                    doubts += tuple(f"in the dry spectrum, {doubt}" for doubt in dry.doubts)
                if readings.names:
                    numbers, held = readings.row(spectrum.readings, histories[row])
                    doubts += tuple(held)
            except InputError as error:
                refused[row], y = str(error), stand_in
            rows.append(y)
            inputs.append(numbers)
            if doubts:
                doubted[row] = doubts
        taken = Taken(_stacked(rows), _stacked(inputs), dried, refused, doubted, {})
        values = y if len(rows) == 1 else taken.measured.ravel()
        if not math.isfinite(values.dot(values)):
            self._mend(taken)
        return taken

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

    def _mend(self, taken: Taken) -> None:
        measured = taken.measured = taken.measured.copy()  # it may be the caller's own array
        for row in np.flatnonzero(~np.isfinite(np.vecdot(measured, measured))).tolist():
            try:
                measured[row], dead = self._mended(measured[row])
                if dead.any():
                    taken.dead[row] = dead
            except InputError as error:
                taken.refused[row], measured[row] = str(error), self._stand_ins[0]

    def _mended(self, y: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        """The spectrum with every value finite, and the channels that had to be filled in."""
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


def _stacked(rows: list[Floats]) -> Floats:
    """The rows as a matrix. A lone row is copied only if its values do not lie side by side."""
    return np.ascontiguousarray(rows[0])[None] if len(rows) == 1 else np.array(rows)
