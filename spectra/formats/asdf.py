"""The values of a JCAMP-DX `(X++(Y..Y))` table: plain, packed, squeezed, differenced, repeated."""

import math
import re
from dataclasses import dataclass

from specvigil.common.errors import InputError
from specvigil.spectra.formats.source import AGAIN

Lines = list[tuple[int, str]]  # each with its number in the file

_PACKED = re.compile(r"[^\s,;\d.][\d.]*|[\d.]+")
_LETTERS = "@%ABCDFGHIJKLMNOPQRSTUVWXYZabcdfghijklmnopqrs"
# E is an exponent among plain numbers, and a squeezed 5 anywhere else.
_SQUEEZED_FIVE = re.compile(r"\s[Ee]|[Ee]\d*[Ee]|^\d+[Ee]\d*$", re.MULTILINE)


def _digits(positive: str, negative: str) -> dict[str, str]:
    return {letter: str(digit) for digit, letter in enumerate(positive)} | {
        letter: str(-digit) for digit, letter in enumerate(negative, 1)
    }


_SQUEEZED = _digits("@ABCDEFGHI", "abcdefghi")
_DIFFERENCE = _digits("%JKLMNOPQR", "jklmnopqr")
_REPEAT = {letter: str(digit) for digit, letter in enumerate("STUVWXYZs", 1)}


@dataclass
class Ordinates:
    """The y values of a JCAMP-DX table, and the x at which each of its lines starts."""

    values: list[float]
    starts: list[tuple[int, float, int]]  # of each line: its number, its x, its first value's index


def _expand(tokens: list[str], room: int) -> tuple[list[float], bool]:
    """Decode one line's values, and say whether it ends in a difference."""
    values: list[float] = []
    step = None
    for token in tokens:
        lead = token[0]
        if lead in _DIFFERENCE:
            step = float(_DIFFERENCE[lead] + token[1:])
            values.append(values[-1] + step)
        elif lead in _REPEAT:
            # One more than there is room for is enough to have the count refused.
            for _ in range(min(int(_REPEAT[lead] + token[1:]) - 1, room + 1 - len(values))):
                values.append(values[-1] + (step or 0))
        else:
            step = None
            digits = _SQUEEZED[lead] + token[1:] if lead in _SQUEEZED else token
            values.append(math.nan if token == "?" else float(digits))
    return values, step is not None


def _plain(line: str) -> list[str]:
    """Read uncompressed values. A sign starts a number, unless it is an exponent's."""
    spaced = line.upper().replace(",", " ").replace(";", " ").replace("?", " nan ")
    return spaced.replace("-", " -").replace("+", " +").replace("E ", "E").split()


def ordinates(lines: Lines, count: int) -> Ordinates:
    """Decode a table that should hold `count` values."""
    text = "\n".join(line for _, line in lines)
    compressed = any(letter in text for letter in _LETTERS) or (
        "e" in text.lower() and bool(_SQUEEZED_FIVE.search(text))
    )
    table, checking = Ordinates([], []), False
    values = table.values
    for number, line in lines:
        try:
            x, *tokens = _PACKED.findall(line) if compressed else _plain(line)
            table.starts.append((number, float(x), len(values) - 1 if checking else len(values)))
            if compressed:
                new, differenced = _expand(tokens, count + 1 - len(values))
            else:
                new, differenced = list(map(float, tokens)), False
        except (ValueError, IndexError):
            raise InputError(f"line {number} is not JCAMP-DX data. {AGAIN}") from None
        # After a difference, the next line starts by repeating the value that was reached.
        if checking and new:
            closing = new == [0] and len(values) == count  # some programs end on a zero instead
            if not math.isclose(new.pop(0), values[-1], abs_tol=1e-9) and not closing:
                raise InputError(f"line {number} fails its check value. {AGAIN}")
        values += new
        checking = differenced
        if len(values) > count:
            raise InputError(f"it states {count} points, and line {number} goes past them. {AGAIN}")
    return table
