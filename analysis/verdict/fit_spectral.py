"""Learns from the calibration's spectra what a sound spectrum looks like."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from specvigil.analysis.steps import Indices
from specvigil.analysis.verdict.dim import DECAY, DimChannels
from specvigil.analysis.verdict.fit_space import (
    Folds,
    HeldOut,
    space_of_spectra,
    usable_channels,
    validated,
)
from specvigil.analysis.verdict.space import Space
from specvigil.analysis.verdict.spectral import Mask, SpectrumCheck
from specvigil.spectra.spectrum import Floats

SHORTEST_PLATEAU = 5
TOLERANCES = (0.035, 0.07)  # for a dim channel: the least given, the most of use
DIM_STRIDE = 4  # a band is wider than this, so one channel of so many will show it
DARKEST = 2.5  # absorbance


def fit_spectrum_check(
    spectra: Floats,
    axis: Floats,
    unit: str | None,
    signal: str | None,
    folds: Folds,
    reads: Mask,
    reads_zero: Callable[[Floats], bool],
) -> tuple[SpectrumCheck, HeldOut]:
    """`reads_zero` says whether the model gives zero for these spectra of an empty cell."""
    usable = usable_channels(spectra, signal)
    space, held_out = validated(space_of_spectra, spectra[:, usable], folds)
    watched = (usable | reads)[1:] & (usable | reads)[:-1]
    watched &= np.mean(spectra[:, 1:] == spectra[:, :-1], axis=0) < 0.9  # masked pixels, or padding
    check = SpectrumCheck(axis, unit, usable, space, watched, plateau_length(spectra, watched))
    if not usable.all():
        check = replace(check, dim=_dim_channels(spectra, usable, space, folds, reads))

    noise = 0.3 / np.quantile(space.weights, 0.9)
    blanks = np.random.default_rng(0).normal(0, noise, (9, len(axis)))
    if signal == "absorbance" and reads_zero(blanks):
        blank = check.place(np.zeros(len(axis))).scores
        return replace(check, space=replace(space, blank=blank)), held_out
    faintest, flattest = least_powers(spectra)
    return replace(check, faintest=faintest, flattest=flattest), held_out


def least_powers(spectra: Floats) -> list[float]:
    """Sums of squares below the weakest spectrum and the flattest: further, the more they vary."""
    centred = spectra - spectra.mean(axis=1, keepdims=True)
    sizes = np.linalg.norm([spectra, centred], axis=2)
    least = sizes.min(axis=1)
    share = np.sqrt(least / (np.median(sizes, axis=1) + 1e-300)).clip(0.5, 0.85)
    powers: list[float] = np.square(share * least).tolist()
    return powers


def plateau_length(spectra: Floats, watched: Mask) -> int:
    """Half as long again as the runs of equal values that rounding gave in these spectra."""
    same = (spectra[:, 1:] == spectra[:, :-1]) & watched
    runs = [max(map(len, row.tobytes().split(b"\0"))) + 1 for row in same]
    length = max(int(1.5 * np.quantile(runs, 0.99)) + 1, SHORTEST_PLATEAU)
    return min(length, max(spectra.shape[1], 2))


def _dim_channels(
    spectra: Floats, usable: Mask, space: Space, folds: Folds, reads: Mask
) -> DimChannels | None:
    channels = np.flatnonzero(~usable)
    dim = spectra[:, channels].clip(-1, 2 * DARKEST)
    scores = np.column_stack([space.neighbours, np.ones(len(dim))])
    blank = np.append(space.place(np.zeros(usable.sum())).scores, 1)
    size = scores.shape[1]
    products = (scores[:, :, None] * scores[:, None]).reshape(len(dim), -1)
    weights = 100.0 ** -dim.clip(0, DARKEST)

    def fitted(rows: Indices | slice) -> Floats:
        normal = (weights[rows].T @ products[rows]).reshape(-1, size, size) + 1e-6 * np.eye(size)
        targets = (weights[rows] * dim[rows]).T @ scores[rows]
        return np.linalg.solve(normal, targets[..., None])[..., 0].T

    def error(absorbance: Floats | float, expected: Floats) -> Floats:
        gap: Floats = np.exp(DECAY * absorbance) - np.exp(DECAY * expected.clip(-1, None))
        return np.abs(gap)

    slopes = fitted(slice(None))
    worst = [error(dim[test], scores[test] @ fitted(train)).max(axis=0) for train, test in folds]
    # A channel whose line misses the origin is curved, and would misjudge a dilute sample.
    bent = error(0.0, blank @ slopes)
    noise = -DECAY * np.linalg.norm(slopes[:-1] / space.spreads[:, None], axis=0)
    tolerances = 2 * np.max([*worst, bent + 2 * noise], axis=0)
    order = np.lexsort((tolerances, channels // DIM_STRIDE))
    kept = reads[channels]
    kept[order[np.unique(channels[order] // DIM_STRIDE, return_index=True)[1]]] = True
    kept &= tolerances <= TOLERANCES[1]
    if not kept.any():
        return None
    logs = np.ascontiguousarray(DECAY * slopes[:, kept], dtype=np.float32)
    least = np.maximum(tolerances[kept], TOLERANCES[0]).astype(np.float32)
    return DimChannels(channels[kept], logs[:-1], logs[-1], least)
