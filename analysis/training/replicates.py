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

Marks = Sequence[Hashable]  # one for each row: equal marks are one sample, and None matches none

FEWEST_NAMES = 5  # with fewer, ids name measuring points and not samples


def fingerprints(spectra: Floats, readings: Floats) -> Marks:
    """Mark exact copies. Counts and codes agree by chance, so only measured readings count."""
    if spectra.size:
        return [hashlib.sha1(row).digest() for row in spectra]
    measured = np.count_nonzero(readings % 1 > 0, axis=1) > 1
    return [row.tobytes() if rare else None for row, rare in zip(readings, measured, strict=True)]


def by_name(ids: Sequence[str], references: Floats, classes: int) -> Marks:
    """Mark replicates that repeat an id, with its reference values."""
    if len(set(ids)) < max(FEWEST_NAMES, classes + 1):
        return [None] * len(ids)
    return [(name, row.tobytes()) for name, row in zip(ids, references, strict=True)]


def by_amount(amounts: Floats) -> Marks:
    """Mark replicates with ids of their own: nearly every amount then comes a few times."""
    marks = [row.tobytes() for row in amounts]
    counts = Counter(marks)
    few = [1 < counts[mark] <= len(marks) / 5 for mark in marks]
    replicated = np.mean(few) >= 0.8 if marks else False
    return [mark if replicated and twin else None for mark, twin in zip(marks, few, strict=True)]


def sample_numbers(*kinds: Marks) -> Indices:
    """Number the samples. Rows that any mark links, however indirectly, share a number."""
    rows, links = len(kinds[0]), []
    for marks in kinds:
        firsts: dict[Hashable, int] = {}
        links += [(i, firsts.setdefault(m, i)) for i, m in enumerate(marks) if m is not None]
    ends = np.array(links, dtype=np.intp).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links)), tuple(ends)), shape=(rows, rows))
    numbers: Indices = connected_components(graph, directed=False)[1].astype(np.intp)
    return numbers


def count_repeated(marks: Marks) -> int:
    """Count the rows whose mark another row has too."""
    return sum(count for mark, count in Counter(marks).items() if count > 1 and mark is not None)


def among(marks: Sequence[Marks], others: Sequence[Marks]) -> NDArray[np.bool_]:
    """Say which rows share a mark with one of the others. Each row comes with all its marks."""
    known = {mark for row in others for mark in row} - {None}
    return np.array([not known.isdisjoint(row) for row in marks], dtype=bool)
