"""Ways to divide rows into those that train a model and those that judge it."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.steps import Indices, Kernel
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats

MOST_FOR_KENNARD_STONE = 20_000  # whose distances fill 1.6 GB

Split = Literal["random", "kennard-stone", "chronological"]
Fold = tuple[Indices, Indices]  # the rows that train, and the rows that judge


def fold_numbers(
    rows: int,
    count: int,
    seed: int | None,
    groups: NDArray[Any] | None = None,
    classes: NDArray[Any] | None = None,
) -> Indices:
    """Give each row's fold. Groups stay whole, classes are spread evenly, and no fold is empty."""
    groups = np.arange(rows) if groups is None else groups
    _, firsts, units = np.unique(groups, return_index=True, return_inverse=True)
    order = np.random.default_rng(seed).permutation(len(firsts))
    if classes is not None:
        order = order[np.argsort(classes[firsts[order]], kind="stable")]
    return (np.argsort(order) % count)[units]


def folds_of(numbers: Indices) -> Iterator[Fold]:
    """Yield the training rows and the judged rows of each fold, from each row's fold number."""
    for number in range(numbers.max() + 1):
        yield np.flatnonzero(numbers != number), np.flatnonzero(numbers == number)


def chronological_folds(rows: int, count: int) -> list[Fold]:
    """Cut the last two thirds into blocks, each judged by a model of all the rows before it."""
    later = np.arange(rows // 3, rows)
    return [(np.arange(block[0]), block) for block in np.array_split(later, min(count, len(later)))]


def kennard_stone(rows: Floats) -> Indices:
    """Order the rows so as to cover their space fastest (Kennard and Stone, 1969)."""
    if len(rows) > MOST_FOR_KENNARD_STONE:
        raise InputError(
            f"the Kennard-Stone split takes at most {MOST_FOR_KENNARD_STONE:,} samples. "
            'Set split = "random" in the recipe.'
        )
    kernel = Kernel(rows, 1.0)
    distances = np.empty((len(rows), len(rows)), dtype=np.float32)
    for start in range(0, len(rows), 1000):
        distances[start : start + 1000] = kernel.distances(rows[start : start + 1000])
    order = [int(distances.argmax()) // len(rows)]
    nearest = distances[order[0]].copy()
    for _ in range(len(rows) - 1):
        nearest[order[-1]] = -np.inf
        order.append(int(nearest.argmax()))
        np.minimum(nearest, distances[order[-1]], out=nearest)
    return np.array(order)


def hold_out(
    split: Split,
    share: float,
    rows: Floats,
    seed: int,
    groups: Indices,
    classes: Floats | None = None,
) -> NDArray[np.bool_]:
    """Mark about `share` of the rows for the test, in whole groups unless split by time."""
    if split == "chronological":
        return np.arange(len(rows)) >= len(rows) - max(1, round(share * len(rows)))
    _, units, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    held = max(1, round(share * len(sizes)))
    if split == "kennard-stone":
        centres = np.zeros((len(sizes), rows.shape[1]))
        np.add.at(centres, units, rows)
        return np.isin(units, kennard_stone(centres / sizes[:, None])[-held:])
    places = fold_numbers(len(rows), len(sizes), seed, groups, classes)
    return np.isin(places, ((np.arange(held) + 0.5) * len(sizes) / held).astype(int))
