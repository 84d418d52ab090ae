"""Numbers as the cells of CSV files."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import orjson
from numpy.typing import ArrayLike

from specvigil.spectra.spectrum import Floats
from specvigil.spectra.spreadsheet import csv_line


@np.errstate(all="ignore")
def rounded(values: ArrayLike, digits: int) -> Floats:
    """Round numbers to significant digits."""
    numbers = np.asarray(values, dtype=float)
    decimals = (digits - 1 - np.floor(np.log10(np.abs(numbers)))).clip(-300, 300)
    # Only a positive power of ten is exact, and an inexact one would leave a tail of digits.
    up, down = 10.0 ** decimals.clip(min=0), 10.0 ** (-decimals).clip(min=0)
    return np.asarray(np.round(numbers * up / down) * down / up)


def rounded_cells(values: ArrayLike, digits: int) -> Any:
    """Round an array to significant digits, and give it as lists. What is not finite is None."""
    numbers = rounded(values, digits)
    return np.where(np.isfinite(numbers), numbers, np.array(None)).tolist()


def wide_line(first_cells: Iterable[object], numbers: Floats) -> bytes:
    """Write a line of CSV that ends in many numbers. One that is not finite is an empty cell."""
    text = orjson.dumps(np.ascontiguousarray(numbers), option=orjson.OPT_SERIALIZE_NUMPY)
    return csv_line(first_cells) + b"," + text[1:-1].replace(b"null", b"") + b"\r\n"
