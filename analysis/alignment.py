"""Brings any spectrum onto a model's axis and signal, or says why it cannot be done."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import permutations

import numpy as np

from specvigil.analysis.steps import Indices, Interpolate
from specvigil.common.errors import InputError
from specvigil.spectra.formats.axes import counts_up
from specvigil.spectra.spectrum import Floats, Spectrum
from specvigil.spectra.units import convert_axis, convert_signal

SAME_CHANNEL = 0.02  # of the spacing: files round their axes
PAST_THE_END = 0.25  # of the spacing: an FTIR's axis moves this much when its laser is calibrated
COARSEST = 2.5  # times the model's spacing; interpolating across more would invent detail
AXES_KEPT = 256

Move = Callable[[Floats], Floats] | None  # onto the model's channels, where they differ


@dataclass(eq=False)
class Alignment:
    """Puts a spectrum on a model's axis, in its unit and signal."""

    axis: Floats
    unit: str | None
    signal: str | None
    # May refuse an axis, given each channel's error of interpolation over its fourth difference.
    check_interpolation: Callable[[Floats], None] | None = None
    # By the identity of an axis, which the entry keeps alive, and by its content.
    _moves: dict[tuple[int | bytes, str | None], tuple[Floats, Move]] = field(
        init=False, default_factory=dict
    )

    def __call__(self, spectrum: Spectrum) -> Floats:
        """Give a spectrum's values on the model's axis, or raise InputError.

        A spectrum that states no unit or signal is refused, unless the model states none.
        """
        x, y = np.asarray(spectrum.x), np.asarray(spectrum.y, np.float64)
        if x.shape != y.shape:
            raise InputError(f"the spectrum has {y.size} values for {x.size} channels")
        _, move = self._moves.get((id(x), spectrum.unit)) or self._learn(x, spectrum.unit)
        if move:
            y = move(y)
        if spectrum.percent or spectrum.signal != self.signal:
            y = convert_signal(y, spectrum.signal, self.signal, spectrum.percent)
        return y

    def _learn(self, x: Floats, unit: str | None) -> tuple[Floats, Move]:
        """Find the move for an axis, or why it has none, and keep that for the next spectrum."""
        if len(self._moves) > AXES_KEPT:
            self._moves.clear()
        try:
            known = self._moves.get(content := (x.tobytes(), unit)) or (x, self._move(x, unit))
        except InputError as error:
            known = x, partial(_refuse, str(error))
        self._moves[content] = known
        self._moves[id(x), unit] = x, known[1]
        return known

    def _move(self, x: Floats, unit: str | None) -> Move:
        if not len(x):
            raise InputError("the model needs a spectrum, and this sample has none")
        if counts_up(x) and not counts_up(self.axis):
            raise InputError(
                f"the spectrum's channels are only numbered, from {x[0]:g} to {x[-1]:g}, "
                "and the model needs their wavelengths or wavenumbers"
            )
        x = convert_axis(np.asarray(x, dtype=np.float64), unit, self.unit)
        if np.array_equal(x, self.axis):
            return None
        if not np.isfinite(x).all():
            raise InputError("the spectrum's axis has positions that are not numbers")
        x, columns = np.unique(x, return_index=True)
        spacing = np.gradient(self.axis) if len(self.axis) > 1 else np.ones(1)
        slack, reach = SAME_CHANNEL * spacing, PAST_THE_END * spacing
        if x[0] > self.axis[0] + reach[0] or x[-1] < self.axis[-1] - reach[-1]:
            raise InputError(
                f"the spectrum covers {x[0]:g} to {x[-1]:g} {self.unit}, "
                f"and the model needs {self.axis[0]:g} to {self.axis[-1]:g}"
            )
        line = Interpolate.between(x, self.axis)
        nearest = np.where(line.share < 0.5, line.left, line.right)
        between = np.abs(x[nearest] - self.axis) > slack
        if not between.any():
            return partial(np.take, indices=columns[nearest])
        gaps = x[line.right] - x[line.left]
        if (coarse := between & (gaps > COARSEST * spacing)).any():
            at = coarse.argmax()
            raise InputError(
                f"the spectrum's channels are {gaps[at]:g} {self.unit} apart near "
                f"{self.axis[at]:g}, too coarse for the model's {spacing[at]:g}"
            )

        # Lagrange's cubic through the four nearest channels.
        count = min(4, len(x))
        knots = (line.left - 1).clip(0, len(x) - count) + np.arange(count)[:, None]
        weights = np.ones(knots.shape)
        for one, other in permutations(range(count), 2):
            weights[one] *= (self.axis - x[knots[other]]) / (x[knots[one]] - x[knots[other]])
        if self.check_interpolation:
            self.check_interpolation(np.prod((self.axis - x[knots]) / spacing, axis=0) / 24)
        return partial(_cubic, columns[nearest], columns[knots], weights)


def _refuse(reason: str, y: Floats) -> Floats:
    raise InputError(reason)


def _cubic(nearest: Indices, knots: Indices, weights: Floats, y: Floats) -> Floats:
    """Interpolate as changes from the nearest channel, so that a plateau stays exactly flat."""
    level = y.take(nearest)
    moved: Floats = level + ((y.take(knots) - level) * weights).sum(axis=0)
    return moved
