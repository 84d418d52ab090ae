"""Chooses the samples whose laboratory values would teach a model most.

Each choice is the spectrum that brings all the others nearest to a known sample, where the
calibration's and the earlier choices are known. So it is typical of many that the model does not
know, and a lone odd spectrum counts for little.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from specvigil.analysis.model import Model
from specvigil.analysis.steps import run
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats, Spectrum

T = TypeVar("T")
MOST_CANDIDATES = 3000  # evenly spaced; their distances to each other take 70 MB
USUAL_RESIDUAL = 0.4  # a calibration sample's Q, over its limit


@dataclass(frozen=True)
class Suggestion:
    """A sample to send to the laboratory."""

    spectrum: Spectrum
    like_it: int  # the candidates that are nearer to it than to any other known or chosen sample


def thinned(items: Iterable[T], most: int = MOST_CANDIDATES) -> list[T]:
    """Give at most so many of a long series, evenly spaced, without holding the rest."""
    kept: list[T] = []
    stride = 1
    for number, item in enumerate(items):
        if number % stride == 0:
            kept.append(item)
        if len(kept) > most:
            kept, stride = kept[::2], stride * 2
    return kept


def suggest_samples(
    model: Model, spectra: Iterable[Spectrum], count: int, analysed: Sequence[Spectrum] = ()
) -> list[Suggestion]:
    """Choose up to `count` spectra, best first. Those `analysed` have laboratory values already."""
    candidates, rows = _usable(model, thinned(spectra))
    if not candidates:
        raise InputError(
            f"there is no sound spectrum that {model.name} can read. Check their unit and signal"
        )
    places, nearest = _places(model, np.array(rows + _usable(model, analysed)[1]))
    squares = np.vecdot(places, places)
    distances = squares[:, None] + squares[: len(rows)] - 2 * places @ places[: len(rows)].T
    # On a logarithmic scale, one very odd spectrum cannot outweigh many that are somewhat new.
    distances = np.log1p(np.sqrt(distances.clip(0)))
    nearest = np.vstack([np.log1p(np.sqrt(nearest[: len(rows)])), distances[len(rows) :]]).min(0)
    distances = distances[: len(rows)]

    chosen: list[int] = []
    owners = np.full(len(rows), -1)
    gains = _gains(nearest, distances)
    while len(chosen) < count:
        if gains[best := int(gains.argmax())] < 1e-3:  # the rest are copies of known samples
            break
        chosen.append(best)
        # Only the spectra that this choice brings nearer change what the others would gain.
        nearer = distances[best] < nearest
        before, after, to_them = nearest[nearer], distances[best, nearer], distances[:, nearer]
        gains += _gains(after, to_them) - _gains(before, to_them)
        owners[nearer], nearest[nearer] = best, after
    return [Suggestion(candidates[row], int(np.sum(owners == row))) for row in chosen]


def _gains(nearest: Floats, distances: Floats) -> Floats:
    """Give how much nearer each candidate would bring some spectra to a known sample, in all."""
    gains: Floats = (nearest - distances).clip(0).sum(axis=1)
    return gains


def _usable(model: Model, spectra: Sequence[Spectrum]) -> tuple[list[Spectrum], list[Floats]]:
    """The spectra that could train the model, and their values on its axis."""
    if not model.verdict.spectrum:
        raise InputError(
            f"{model.name} keeps no calibration spectra to compare with, as it is a gas library "
            "or reads only sensors. Take samples at even times instead"
        )
    usable, rows = [], []
    predictions = model.estimate_all(spectra)
    for spectrum, prediction in zip(spectra, predictions, strict=True):
        if spectrum.doubts or not (prediction.values or model.needs_dry or model.inputs):
            continue
        try:
            row = run(model.transfer, model.align(spectrum)[None])[0]
        except InputError:
            continue
        if np.isfinite(model.verdict.spectrum.columns(row[None])).all():
            usable.append(spectrum)
            rows.append(row)
    return usable, rows


def _places(model: Model, rows: Floats) -> tuple[Floats, Floats]:
    """Scores and residuals over their limits, and the squared distance to the calibration."""
    check = model.verdict.spectrum
    assert check
    positions, (most_t2, most_q, *_) = check.place(rows), check.space.limits
    scores, residuals = positions.scores / most_t2**0.5, positions.residuals / most_q**0.5
    nearest = positions.distances().min(axis=1).clip(0) / most_t2
    nearest += np.vecdot(residuals, residuals) + USUAL_RESIDUAL
    return np.hstack([scores, residuals]).astype(float), nearest.astype(float)
