"""Numbers as people write them: decimal points or commas, and thousands set apart."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import cast

import numpy as np
import orjson

from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats

try:
    import simdjson
except ImportError:  # it is twice as fast as orjson, but is not built for every system
    simdjson = None  # type: ignore[assignment]

# Java, and so Ocean's programs, write U+FFFD for NaN and ∞ for infinity, or ? in a code page.
MISSING = frozenset((
    "", "na", "n/a", "#n/a", "n.a.", "nan", "-nan", "#nan", "null", "-", "--",
    "?", "-?", "\ufffd", "∞", "-∞",
))  # fmt: skip

_EITHER = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"  # 1,234 is a fraction to some and a thousand to others
_AMBIGUOUS = re.compile(_EITHER)
_DECIMAL = re.compile(rf"^(?!{_EITHER}$)[+-]?\d*([.,])\d+(?:[eE][+-]?\d+)?$", re.MULTILINE)
_GROUPED = re.compile(
    r"(?P<whole>[+-]?[1-9]\d{0,2}(?P<gap>[.,'’ \u00a0\u202f])\d{3}(?:(?P=gap)\d{3})*)"
    r"(?:(?!(?P=gap))[.,](?P<fraction>\d+))?"
)
_NARROW = {0xFEE0 + code: code for code in range(0x21, 0x7F)} | {ord("−"): ord("-")}


def narrow(text: str) -> str:
    """Put full-width digits and signs, and the typographer's minus, in ASCII."""
    return text if text.isascii() else text.translate(_NARROW)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Find the decimal mark in the first cell that can be read in only one way."""
    found = _DECIMAL.search(narrow("\n".join(cells)))
    return found[1] if found else None


def to_number(cell: str, mark: str | None = None) -> float | None:
    """Read a cell's number, or give None for text. Given the file's `mark`, a guess is refused."""
    text = narrow(cell.strip())
    if mark and mark not in text and _AMBIGUOUS.fullmatch(text):
        raise InputError(
            f"{cell!r} could be {text.replace(',', '.')} or {re.sub('[.,]', '', text)}. "
            "Write numbers with one decimal mark and no thousands separator."
        )
    if "_" in text:  # float() would take 1_2 for 12
        return None
    try:
        return float(text.replace(",", "."))
    except ValueError:
        if parts := _GROUPED.fullmatch(text):
            return float(f"{parts['whole'].replace(parts['gap'], '')}.{parts['fraction'] or 0}")
        return None


def number_or_missing(cell: str, mark: str) -> float:
    """Read a cell's number, or NaN if it marks a missing value. Anything else is refused."""
    value = to_number(cell, mark)
    if value is None and cell.lower() not in MISSING:
        raise InputError(f"{cell!r} is not a number. Correct it, or delete the row.")
    return math.nan if value is None else value


def parse_array(text: bytes | bytearray) -> Floats | None:
    """Parse a JSON array of nothing but numbers, or else give None."""
    if any(text.find(sign, 1) > 0 for sign in b'ul"[{'):  # JSON's other values
        return None
    try:
        if simdjson is None:
            return np.array(orjson.loads(text), dtype=float)
        parsed = cast(simdjson.Array, simdjson.Parser().parse(text))
        return np.frombuffer(parsed.as_buffer(of_type="d"))
    except (ValueError, TypeError, RuntimeError):
        return None


def plain_numbers(cells: Sequence[str], mark: str) -> Floats | None:
    """Read cells at once if each is a plainly written number, or else give None."""
    text = "\t".join(cells)
    if ("," if mark == "." else ".") in text:
        return None
    values = parse_array(b"[%b]" % text.replace(",", ".").replace("\t", ",").encode())
    return values if values is not None and values.size == len(cells) else None


def looks_cut(cells: Sequence[str]) -> bool:
    """Tell whether the last of many numbers lacks decimals that all the others have."""
    if len(cells) < 100:
        return False
    *others, last = (len(cell.strip().replace(",", ".").partition(".")[2]) for cell in cells)
    return last < min(others) == max(others)
