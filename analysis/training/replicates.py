"""Which rows are the same sample again. One that judged its own twin would flatter the error."""

import hashlib
from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from specvigil.analysis.steps import Indices
from specvigil.spectra.spectrum import Floats

Marks = Sequence[Hashable]  # one for each row: equal marks are kin, and None is kin to no row

FEWEST_NAMES = 5  # with fewer, ids name measuring points and not samples


def fingerprints(spectra: Floats, readings: Floats) -> Marks:
    """Readings agree by chance where they are counts or codes, so only measured ones are marked."""
    if spectra.size:
        return [hashlib.sha1(row).digest() for row in spectra]
    measured = np.count_nonzero(readings % 1 > 0, axis=1) > 1
    return [row.tobytes() if rare else None for row, rare in zip(readings, measured, strict=True)]


def by_name(ids: Sequence[str], references: Floats, classes: int) -> Marks:
    """Replicates that repeat an id, with its reference values."""
    if len(set(ids)) < max(FEWEST_NAMES, classes + 1):
        return [None] * len(ids)
    return [(name, row.tobytes()) for name, row in zip(ids, references, strict=True)]


def by_amount(amounts: Floats) -> Marks:
    """Replicates with ids of their own, which show when nearly every amount comes a few times."""
    marks = [row.tobytes() for row in amounts]
    counts = Counter(marks)
    few = [1 < counts[mark] <= len(marks) / 5 for mark in marks]
    replicated = np.mean(few) >= 0.8 if marks else False
    return [mark if replicated and kin else None for mark, kin in zip(marks, few, strict=True)]


def families(*kinds: Marks) -> Indices:
    """A number for each row, which it shares with its kin of any kind, and with theirs."""
    rows, links = len(kinds[0]), []
    for marks in kinds:
        firsts: dict[Hashable, int] = {}
        links += [(i, firsts.setdefault(m, i)) for i, m in enumerate(marks) if m is not None]
    ends = np.array(links, dtype=np.intp).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links)), tuple(ends)), shape=(rows, rows))
    numbers: Indices = connected_components(graph, directed=False)[1].astype(np.intp)
    return numbers


def among(marks: Sequence[Marks], others: Sequence[Marks]) -> NDArray[np.bool_]:
    """Which rows have kin among the other rows. Here each row comes with all its marks."""
    known = {mark for row in others for mark in row} - {None}
    return np.array([not known.isdisjoint(row) for row in marks], dtype=bool)
