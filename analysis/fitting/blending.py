"""Finds the shares in which to blend models, from their cross-validated outputs."""

from collections.abc import Callable
from functools import partial

import numpy as np

from specvigil.spectra.spectrum import Floats

ROUNDS = 12
RESAMPLES = 16
LARGE_ERROR = 2.2  # times the median one, which is 1.5 standard deviations of normal errors


def greedy_shares(
    outputs: Floats, losses: Callable[[Floats], Floats], keep: int, rounds: int = ROUNDS
) -> Floats:
    """Give each model's share, by greedy selection with replacement (Caruana and others, 2004).

    The first axis of `outputs` runs over the models, of which at most `keep` get a share.
    `losses` judges several such outputs at once.
    """
    counts, total = np.zeros(len(outputs)), np.zeros_like(outputs[0])
    least, shares = np.inf, np.eye(len(outputs))[0]
    for size in range(1, rounds + 1):
        tried = losses((total + outputs) / size)
        tried[np.isnan(tried)] = np.inf
        if np.count_nonzero(counts) == keep:
            tried[counts == 0] = np.inf
        best = tried.argmin()
        counts[best] += 1
        total += outputs[best]
        if tried[best] < least:
            least, shares = tried[best], counts / size
    return np.asarray(shares)


def bagged_shares(errors: Floats, keep: int, seed: int | None) -> Floats:
    """Give each model's share of a blend of at most `keep`, from its errors (models x rows).

    One selection follows the luck of a few rows, so many are made on reweighted rows and averaged.
    """
    usable = np.asarray(np.isfinite(errors).all(axis=1))
    errors = np.where(usable[:, None], errors, np.nan)

    def select(errors: Floats, weights: Floats) -> Floats:
        return greedy_shares(errors, partial(_weighted_squares, weights), len(errors))

    # Large errors count as in Huber's loss, so that a wrong reference does not pick the models.
    alike = np.ones(errors.shape[1])
    sizes = np.abs(select(errors, alike)[usable] @ errors[usable])
    large = LARGE_ERROR * np.median(sizes)
    trust = large / np.maximum(sizes, large) if large else alike
    draws = np.random.default_rng(seed).exponential(size=(RESAMPLES, len(trust)))
    shares = np.mean([select(errors, trust * draw) for draw in draws], axis=0)
    if np.count_nonzero(shares) <= keep:
        return np.asarray(shares)
    # Each member costs time on every spectrum, so a few stand in for the whole average.
    differences = errors - shares[usable] @ errors[usable]
    return greedy_shares(differences, partial(_weighted_squares, alike), keep, 2 * ROUNDS)


def _weighted_squares(weights: Floats, errors: Floats) -> Floats:
    return errors**2 @ weights
