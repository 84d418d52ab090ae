"""The grid search behind the maximal information coefficient.

This is ApproxMaxMI of Reshef and others (2011), Science 334, 1518: split one axis into rows of
equal mass, then find the best columns on the other by dynamic programming. Indices are unsigned
where loops are hot, which spares numba its test for negative ones.
"""

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.fitting.compiled import compiled

Integers = NDArray[np.int64]
Terms = NDArray[np.int32]  # n log n for each count n, in fixed point, whose minima take SIMD


@compiled
def _equal_parts(ends: Integers, parts: int, cuts: Integers) -> int:
    """Join runs, given by their ends, into parts of near equal mass. Returns how many it made."""
    made, part_start, run_start = 0, 0, 0
    wanted = ends[-1] / parts
    for end in ends:
        held = run_start - part_start
        if held and abs(end - part_start - wanted) >= abs(held - wanted):
            cuts[made] = part_start = run_start
            made += 1
            wanted = (ends[-1] - run_start) / (parts - made)
        run_start = end
    cuts[made] = ends[-1]
    return made + 1


@compiled
def _clumps(rows: Integers, ties: Integers, ends: Integers) -> int:
    """Find the runs that no best grid cuts: equal values, and neighbours in one row."""
    made, start, previous = 0, 0, -1
    for end in ties:
        row = rows[start]
        for point in range(start + 1, end):
            if rows[point] != row:
                row = -1
        made += row != previous or row < 0
        ends[made - 1] = start = end
        previous = row
    return made


@compiled
def _best_columns(rows: Integers, height: int, ends: Integers, width: int, xlogx: Terms) -> float:
    """The highest normalised information of grids with 2 to `width` columns, cut at `ends`."""
    clumps = len(ends)
    below = np.zeros((height + 1, clumps + 1), np.uint32)  # the last row counts all points
    start = 0
    for clump in range(clumps):
        for row in range(height):
            below[row, clump + 1] = below[row, clump]
        for point in range(start, ends[clump]):
            below[rows[point], clump + 1] += 1
        below[height, clump + 1] = start = ends[clump]

    # least[c, t]: the least entropy of rows within c + 1 columns over the first t clumps, times
    # their points. One more cut never raises it, so empty columns need no special case.
    width = min(width, clumps)
    least = np.zeros((width, clumps + 1), np.int32)
    column = np.empty(clumps, np.int32)
    for stop in range(1, clumps + 1):
        top = below[height, stop]
        for first in range(stop):
            column[first] = xlogx[np.uint32(top - below[height, first])]
        for row in range(height):
            top = below[row, stop]
            for first in range(stop):
                column[first] -= xlogx[np.uint32(top - below[row, first])]
        least[0, stop] = column[0]
        for cuts in range(1, width if stop == clumps else width - 1):
            lowest = column[0]
            for first in range(stop):
                lowest = min(lowest, np.int32(least[cuts - 1, first] + column[first]))
            least[cuts, stop] = lowest

    best = 0.0
    for cuts in range(1, width):
        information = (least[0, clumps] - least[cuts, clumps]) / xlogx[-1] * np.log(ends[-1])
        best = max(best, information / np.log(min(cuts + 1, height)))
    return best


@compiled
def best_grid(
    row_ties: Integers,
    row_places: Integers,
    column_ties: Integers,
    cells: float,
    clumps_per_column: int,
    xlogx: Terms,
) -> float:
    """Give the best score with one variable cut into equal rows, and the other cut freely.

    Ties are the ends of each variable's runs of equal values, once sorted. `row_places` gives the
    points in the column variable's order, each as its place in the row variable's order.
    """
    points = len(row_places)
    cuts, ends = np.empty(points, np.int64), np.empty(points, np.int64)
    row_at, rows = np.empty(points, np.int64), np.empty(points, np.int64)
    best = 0.0
    for wanted in range(2, int(cells / 2) + 1):
        height = _equal_parts(row_ties, wanted, cuts)
        start = 0
        for row in range(height):
            for place in range(start, cuts[row]):
                row_at[place] = row
            start = cuts[row]
        for point in range(points):
            rows[point] = row_at[row_places[point]]
        width = int(cells / wanted)
        clumps = ends[: _clumps(rows, column_ties, ends)]
        if len(clumps) > clumps_per_column * width:
            clumps = cuts[: _equal_parts(clumps, clumps_per_column * width, cuts)]
        if height > 1:
            best = max(best, _best_columns(rows, height, clumps, width, xlogx))
    return best
