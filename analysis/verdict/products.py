"""Products that round a row the same way in any batch, so that a spectrum has one verdict.

A matrix product would not. For a lone row, the plain call does the same sums in half the time.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def times(rows: NDArray[Any], matrix: NDArray[Any]) -> NDArray[Any]:
    """Multiply each row by a matrix."""
    product: NDArray[Any] = rows.dot(matrix) if len(rows) == 1 else np.vecmat(rows, matrix)
    return product


def dots(rows: NDArray[Any], vector: NDArray[Any] | None = None) -> list[float]:
    """Give each row's dot product with a vector, or else with itself."""
    if len(rows) == 1:
        row = rows[0]
        return [float(row.dot(row if vector is None else vector))]
    products: list[float] = np.vecdot(rows, rows if vector is None else vector).tolist()
    return products
