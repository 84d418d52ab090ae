"""Numbers as the cells of CSV files."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike


@np.errstate(all="ignore")
def rounded_cells(values: ArrayLike, digits: int) -> Any:
    """Round an array to significant digits, and give it as lists. What is not finite is None."""
    numbers = np.asarray(values, dtype=float)
    decimals = (digits - 1 - np.floor(np.log10(np.abs(numbers)))).clip(-300, 300)
    # Only a positive power of ten is exact, and an inexact one would leave a tail of digits.
    up, down = 10.0 ** decimals.clip(min=0), 10.0 ** (-decimals).clip(min=0)
    rounded = np.round(numbers * up / down) * down / up
    return np.where(np.isfinite(rounded), rounded, np.array(None)).tolist()
