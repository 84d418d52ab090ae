"""Learns from the calibration's spectra what a sound spectrum looks like."""

from dataclasses import replace

import numpy as np

from specvigil.analysis.steps import Indices
from specvigil.analysis.verdict import constants
from specvigil.analysis.verdict.dim import DECAY, DimChannels
from specvigil.analysis.verdict.evidence import Evidence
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


def fit_spectrum_check(
    evidence: Evidence, rows: Indices, folds: Folds
) -> tuple[SpectrumCheck, HeldOut]:
    """Fit the check to these rows' spectra, all but the floor that `with_floor` adds."""
    spectra, reads = evidence.spectra[rows], evidence.reads
    usable = usable_channels(spectra, evidence.signal)
    held_out = validated(space_of_spectra, spectra[:, usable], folds)
    watched = (usable | reads)[1:] & (usable | reads)[:-1]
    watched &= np.mean(spectra[:, 1:] == spectra[:, :-1], axis=0) < constants.MASKED
    dim = None if usable.all() else _dim_channels(spectra, usable, held_out.space, folds, reads)
    check = SpectrumCheck(
        evidence.axis, evidence.unit, usable, held_out.space, watched,
        plateau_length(spectra, watched), dim=dim, tolerance=constants.TOLERANCE,
    )  # fmt: skip
    return check, held_out


def blanks_for(check: SpectrumCheck) -> Floats:
    """Make a few absorbance spectra of an empty cell."""
    noise = constants.BLANK_NOISE / np.quantile(check.space.weights, 0.9)
    return np.random.default_rng(0).normal(0, noise, (9, len(check.axis)))


def with_floor(check: SpectrumCheck, spectra: Floats, may_be_empty: bool) -> SpectrumCheck:
    """Add how weak a sound spectrum may be: as an empty cell, or nearly as the weakest of these."""
    if may_be_empty:
        [blank] = check.place(np.zeros((1, len(check.axis)))).scores
        return replace(check, space=replace(check.space, blank=blank))
    faintest, flattest = least_powers(spectra)
    return replace(check, faintest=faintest, flattest=flattest)


def least_powers(spectra: Floats) -> list[float]:
    """Give sums of squares somewhat below those of the weakest spectrum and the flattest."""
    centred = spectra - spectra.mean(axis=1, keepdims=True)
    sizes = np.linalg.norm([spectra, centred], axis=2)
    least = sizes.min(axis=1)
    share = np.sqrt(least / (np.median(sizes, axis=1) + 1e-300)).clip(*constants.WEAKEST)
    powers: list[float] = np.square(share * least).tolist()
    return powers


def plateau_length(spectra: Floats, watched: Mask) -> int:
    """Give a length well beyond the runs of equal values that rounding gave in these spectra."""
    same = (spectra[:, 1:] == spectra[:, :-1]) & watched
    runs = [max(map(len, row.tobytes().split(b"\0"))) + 1 for row in same]
    length = max(
        int(constants.PLATEAU_MARGIN * np.quantile(runs, constants.LIMIT_LEVEL)) + 1,
        constants.SHORTEST_PLATEAU,
    )
    return min(length, max(spectra.shape[1], 2))


def _dim_channels(
    spectra: Floats, usable: Mask, space: Space, folds: Folds, reads: Mask
) -> DimChannels | None:
    """Regress each channel that is not usable on the scores, and keep those that follow them."""
    channels = np.flatnonzero(~usable)
    dim = spectra[:, channels].clip(-1, 2 * constants.DARKEST)
    scores = np.column_stack([space.neighbours, np.ones(len(dim))])
    blank = np.append(space.place(np.zeros((1, usable.sum()), np.float32)).scores, 1)
    size = scores.shape[1]
    products = (scores[:, :, None] * scores[:, None]).reshape(len(dim), -1)
    weights = 100.0 ** -dim.clip(0, constants.DARKEST)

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
    order = np.lexsort((tolerances, channels // constants.DIM_STRIDE))
    kept = reads[channels]
    kept[order[np.unique(channels[order] // constants.DIM_STRIDE, return_index=True)[1]]] = True
    kept &= tolerances <= constants.DIM_TOLERANCES[1]
    if not kept.any():
        return None
    logs = np.ascontiguousarray(DECAY * slopes[:, kept], dtype=np.float32)
    least = np.maximum(tolerances[kept], constants.DIM_TOLERANCES[0]).astype(np.float32)
    return DimChannels(channels[kept], logs[:-1], logs[-1], least)
