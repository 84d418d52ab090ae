"""What the last bytes of a file say about whether its writer has finished."""

import re
from enum import Enum

TAIL_BYTES = 65_536
LEAST_COMPARED, MOST_COMPARED = 10, 20  # earlier numbers, which show how numbers are written
NUMBER = re.compile(r"\d+(?:\.\d*)?(?:[eE][-+]?\d*)?")
WORD = re.compile(r"[A-Za-z]{3}")
MISSING = re.compile(r"nan|inf|null", re.IGNORECASE)


class Ending(Enum):
    """How a file ends."""

    BINARY = "a binary format, which states its own length"
    MARKER = "words after the numbers, such as ##END="
    LINE = "a line end"
    OPEN = "no line end, as some programs leave it"
    CUT = "no line end, in a number that has fewer digits than the others"


def ending_of(content: bytes) -> Ending:
    """Judge the end of a file's content."""
    utf16 = content.startswith((b"\xff\xfe", b"\xfe\xff"))
    if b"\0" in content[:256] and not utf16:
        return Ending.BINARY
    tail = content[-TAIL_BYTES:].replace(b"\0", b"").rstrip(b"\x1a").decode("latin-1")
    lines = tail.strip().splitlines() or [""]
    if WORD.search(MISSING.sub("", lines[-1])) and not lines[-1][-1].isdigit():
        return Ending.MARKER
    if tail.endswith(("\n", "\r")):
        return Ending.LINE
    return Ending.CUT if _last_number_is_short(lines) else Ending.OPEN


def _last_number_is_short(lines: list[str]) -> bool:
    lines = lines[-MOST_COMPARED - 1 :]
    if "." not in lines[0] and re.search(r"[;\t ]", lines[0]):  # decimal commas
        lines = [line.replace(",", ".") for line in lines]
    if not re.search(r"[-+.\deE]$", lines[-1]):
        return False
    numbers = NUMBER.findall(lines[-1])  # along a table's row
    if len(numbers) <= LEAST_COMPARED + 1:  # or else down the last column
        numbers = [found[-1] for line in lines if (found := NUMBER.findall(line))]
    if len(numbers) <= LEAST_COMPARED:
        return False
    *earlier, last = [len(number.lstrip("0123456789")) for number in numbers[-MOST_COMPARED:]]
    earlier = earlier[-LEAST_COMPARED:]
    # Where the digits vary, zeros are dropped from the end, so a little shorter proves nothing.
    margin = 0 if min(earlier) == max(earlier) else 2
    return last < min(earlier) - margin
