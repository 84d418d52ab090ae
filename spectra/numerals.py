"""Numbers as people write them: decimal points or commas, and thousands set apart."""

import re
from collections.abc import Iterable, Sequence

import orjson

from specvigil.common.errors import InputError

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
    """With full-width digits and signs, and the typographer's minus, in ASCII."""
    return text if text.isascii() else text.translate(_NARROW)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark in the first cell that can be read in only one way."""
    found = _DECIMAL.search(narrow("\n".join(cells)))
    return found[1] if found else None


def to_number(cell: str, mark: str | None = None) -> float | None:
    """The cell's value, or None if it is text. Given the file's `mark`, a guess is refused."""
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


def plain_numbers(text: str, delimiter: str, mark: str) -> list[float] | None:
    """The values in delimited text that holds nothing but plainly written numbers.

    They make a JSON array, which parses several times faster than CSV does. Other text gives None,
    and is left to `to_number`.
    """
    if any(sign in text for sign in 'ul"[{'):  # JSON's other values
        return None
    if delimiter != ",":
        if ("," if mark == "." else ".") in text:
            return None
        text = text.translate(str.maketrans(f",{delimiter}", ".,"))
    elif mark != ".":
        return None
    try:
        values: list[float] = orjson.loads(f"[{text}]")
    except orjson.JSONDecodeError:
        return None
    return values


def looks_cut(cells: Sequence[str]) -> bool:
    """Whether the last of many numbers lacks decimals that all the others have."""
    if len(cells) < 100:
        return False
    *others, last = (len(cell.strip().replace(",", ".").partition(".")[2]) for cell in cells)
    return last < min(others) == max(others)
