"""Numbers as people write them: decimal points or commas, and thousands set apart."""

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

_LINE_END = 7e77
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


def _json_numbers(array: bytes) -> Floats:
    """Parse a JSON array of numbers. Raises ValueError or TypeError if it is not one."""
    if simdjson is None:
        return np.array(orjson.loads(array), dtype=float)
    parsed = cast(simdjson.Array, simdjson.Parser().parse(array))
    return np.frombuffer(parsed.as_buffer(of_type="d"))


def plain_numbers(text: bytes, delimiter: str, mark: str) -> Floats | None:
    """Read delimited text that holds nothing but plainly written numbers, or else give None.

    Most such text makes a JSON array, which parses about twice as fast as CSV does.
    """
    if any(sign in text for sign in b'ul"[{_'):  # JSON's other values, and Python's 1_0
        return None
    if delimiter != ",":
        if (b"," if mark == "." else b".") in text:
            return None
        text = text.translate(bytes.maketrans(b"," + delimiter.encode(), b".,"))
    elif mark != ".":
        return None
    try:
        return _json_numbers(b"[%b]" % text)
    except (ValueError, TypeError, RuntimeError):
        pass
    try:  # such as +1, .5 and NaN
        return np.array(list(map(float, text.split(b","))))
    except ValueError:
        return None


def plain_rows(lines: Sequence[bytes], delimiter: str, mark: str, width: int) -> Floats | None:
    """Read lines of `width` plain numbers each into an array, or else give None."""
    # A number that no instrument gives stands for each line end, and so shows each row's length.
    line_end = f"{delimiter}{_LINE_END!r}{delimiter}".encode()
    text = line_end.join([*lines, b""])[:-1]
    if b'"' in text:
        if text.count(b'"') != 2 * width * len(lines):
            return None
        text = text.translate(None, b'"')
    values = plain_numbers(text, delimiter, mark)
    if values is None or values.size != len(lines) * (width + 1):
        return None
    rows = values.reshape(-1, width + 1)
    return rows[:, :-1] if lines and (rows[:, -1] == _LINE_END).all() else None


def looks_cut(cells: Sequence[str]) -> bool:
    """Tell whether the last of many numbers lacks decimals that all the others have."""
    if len(cells) < 100:
        return False
    *others, last = (len(cell.strip().replace(",", ".").partition(".")[2]) for cell in cells)
    return last < min(others) == max(others)
