"""Operations on rows that round each the same way in any batch, so that it has one verdict.

A matrix product would not. For a lone row, the plain call does the same sums in half the time.
"""

from collections.abc import Callable
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_DOT = np.ndarray.dot
UNCHECKED: Final = "wrap"  # the quickest mode of `take`, for columns that are known to be there


def product_for(rows: Array) -> Callable[[Array, Array], Array]:
    """Choose the function that multiplies each of so many rows by a matrix."""
    return _DOT if len(rows) == 1 else np.vecmat


def dots(rows: Array, vector: Array | None = None) -> list[float]:
    """Give each row's dot product with a vector, or else with itself."""
    if len(rows) == 1:
        products = rows.dot(rows[0] if vector is None else vector)
    else:
        products = np.vecdot(rows, rows if vector is None else vector)
    numbers: list[float] = products.tolist()
    return numbers


def largest(rows: Array) -> list[float]:
    """Give each row's largest value, or NaN if it has one."""
    if len(rows) == 1:
        return [rows.item(rows.argmax())]
    values: list[float] = rows[np.arange(len(rows)), rows.argmax(axis=1)].tolist()
    return values
