"""Finds whether neighbouring rows are alike, as they are in a slow series or in batches.

Shuffled folds then judge each row by its neighbours, and flatter the error on later samples.
"""

import math

import numpy as np
from scipy.stats import rankdata

from specvigil.analysis.fitting.pca import principal_components
from specvigil.analysis.fitting.splits import Fold, folds_of
from specvigil.analysis.steps import Indices
from specvigil.analysis.training.samples import Samples

BLOCKS = 5
COMPONENTS = 10
LEAST_CORRELATION = 0.15  # or three standard errors, which shuffled tables do not reach
FEWEST_SAMPLES = 15  # three for each block
MOST_CHANNELS = 500  # evenly spaced; more add time, and nothing to the main components


def is_ordered(samples: Samples, target: str) -> bool:
    """Say whether rows that follow each other are more alike than their references explain."""
    rows = _in_sequence(samples)
    rows = rows[~np.isnan(samples.references[target][rows])]
    groups = samples.groups[rows]
    if len(set(groups)) < FEWEST_SAMPLES:
        return False
    if len(samples.axis):
        columns = samples.spectra[:, :: math.ceil(len(samples.axis) / MOST_CHANNELS)][rows]
    else:
        columns = rankdata(samples.inputs[rows], axis=0)

    # A table that is only sorted by its target is in no order of time.
    trend = np.vander(rankdata(samples.references[target][rows]) / len(rows), 4)
    rest = columns - trend @ np.linalg.lstsq(trend, columns)[0]
    scores = principal_components(rest, COMPONENTS, rounding=1e-10).scores
    if not scores.size:
        return False
    ranks = rankdata(scores, axis=0) - (len(rows) + 1) / 2
    products = (ranks[1:] * ranks[:-1])[groups[1:] != groups[:-1]]
    correlation = products.mean() / np.mean(ranks**2)
    return bool(correlation > max(LEAST_CORRELATION, 3 / math.sqrt(products.size)))


def block_folds(samples: Samples) -> list[Fold]:
    """Divide the rows into consecutive blocks. A group stays whole, in its first row's block."""
    rows = _in_sequence(samples)
    _, firsts, members = np.unique(samples.groups[rows], return_index=True, return_inverse=True)
    places = np.argsort(np.argsort(firsts))
    blocks = np.empty(len(rows), dtype=np.intp)
    blocks[rows] = (places * BLOCKS // len(places))[members]
    return list(folds_of(blocks))


def _in_sequence(samples: Samples) -> Indices:
    """The rows by their times, or else as the table has them. Any without a time come last."""
    return np.argsort(samples.times, kind="stable")
