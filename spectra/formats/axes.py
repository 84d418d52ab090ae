"""Tells what a row or column holds, such as an axis, by its numbers alone."""

import math

import numpy as np

from specvigil.spectra.spectrum import Floats

LOWEST_WAVELENGTH = 150  # nm; no axis in 1/cm ends lower either
# Between nm, µm, 1/cm and eV, one axis is a multiple of the other or of its inverse.
_MULTIPLES = (1e3, 1e-3)
_PRODUCTS = (1e7, 1e4, 1239.84)
_ROUNDING = 0.006  # of a number that is written with three digits
_DEVIATION = 0.15  # of a spectrum: a smaller column beside it may be its standard deviation


def is_ordered(x: Floats) -> bool:
    """Tell whether the numbers run one way, but for a few steps back where detectors overlap."""
    steps = np.diff(x)
    return bool(max(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) >= 0.9 * steps.size)


def is_regular(x: Floats) -> bool:
    """Tell whether the numbers run one way, in steps that change little from one to the next."""
    steps = np.abs(np.diff(x))
    alike = np.abs(np.diff(steps)) <= 0.5 * np.maximum(steps[1:], steps[:-1])
    return is_ordered(x) and bool(alike.sum() >= 0.8 * alike.size)


def counts_up(values: Floats) -> bool:
    """Tell whether the numbers only count, from 0 or 1, as pixels and rows do."""
    return bool(values.size > 1 and values[0] in (0, 1) and (np.diff(values) == 1).all())


def is_true_axis(values: Floats, counter: Floats) -> bool:
    """Tell whether the values are the wavelengths or wavenumbers of the pixels in `counter`."""
    if values.size < 8 or not counts_up(counter) or not values.min() >= LOWEST_WAVELENGTH:
        return False
    steps = np.diff(values)
    return bool(np.ptp(steps) < 0.5 * np.abs(steps).max() and is_regular(values))


def restates_axis(values: Floats, x: Floats) -> bool:
    """Tell whether the values are the axis `x` again: as it is, in another unit, or as pixels."""
    if x.size < 3 or values[0] == values[-1]:
        return False
    if values[0] == x[0] and np.array_equal(values, x):
        return True
    if x.size < 8:  # a few values can fall in line with the axis by chance
        return False
    if counts_up(values):
        return True
    first, start = float(values[0]), float(x[0])
    others = [f * x for f in _MULTIPLES if math.isclose(first, f * start, rel_tol=_ROUNDING)]
    others += [p / x for p in _PRODUCTS if math.isclose(first * start, p, rel_tol=_ROUNDING)]
    return any(
        np.allclose(values, other, _ROUNDING, 0) and (np.diff(values) * np.diff(other) >= 0).all()
        for other in others
    )


def may_be_deviation(values: Floats, spectrum: Floats) -> bool:
    """Tell whether the values are never negative, and mostly far smaller than the spectrum."""
    small = int(np.count_nonzero(values < _DEVIATION * np.abs(spectrum)))
    return not (values < 0).any() and 2 * small > values.size


def scan_starts(x: Floats) -> list[int]:
    """Find where the axis starts again, in a file that holds scans one under another."""
    steps = np.diff(x)
    if steps.size < 3 or steps.min() >= 0 or steps.max() <= 0:
        return []
    back = -np.sign(np.median(steps)) * steps > 0.75 * np.ptp(x)
    return [int(i) + 1 for i in np.flatnonzero(back)]
