"""Reads many lines of delimited text at once, as numbers and columns of text.

NumPy finds where each cell ends. The cells of text are then cut out, and what remains is parsed as
a JSON array. On one core this is faster than the CSV readers of pandas and Arrow. Lines of any
other kind give None, and the caller reads them one by one, so that it can name a fault.
"""

import io
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from specvigil.common.errors import InputError
from specvigil.spectra.numerals import number_or_missing, parse_array
from specvigil.spectra.spectrum import Floats

Codes = NDArray[np.uint8]  # the bytes of a text
Places = NDArray[np.intp]  # indexes into them

LONG_ROW = 64  # cells, from which on a step for each line costs less than one for each cell
_LINE_END = 7e77  # a number that no instrument gives, which shows where each row ends
_NEWLINE, _SPACE, _QUOTE, _COMMA, _PLUS = b'\n ",+'


def _byte_set(members: bytes) -> NDArray[np.bool_]:
    """Make a table that tells of each byte whether it is one of these."""
    table = np.zeros(256, dtype=bool)
    table[list(members)] = True
    return table


_IS_DIGIT = _byte_set(b"0123456789")
_IS_PADDING = _byte_set(b' \r"')
_STARTS_NUMBER = _byte_set(b"0123456789.")
_QUOTES_AS_SPACES = bytes.maketrans(b'"', b" ")
_COMMAS_AS_POINTS = bytes.maketrans(b",.", b".x")  # and a point is then no part of a number


class Cells(NamedTuple):
    """The cells of some lines."""

    numbers: Floats  # a row for each line, with NaN for a missing value
    texts: list[list[str]]  # a list for each column of text


def _outside_quotes(codes: Codes, is_end: NDArray[np.bool_], delimiter: int) -> Places | None:
    """Find the ends of cells that are not within quotes, if quotes enclose only whole cells."""
    marks = np.flatnonzero(is_end | (codes == _QUOTE))
    is_quote = codes[marks] == _QUOTE
    quotes = marks[np.flatnonzero(is_quote)]
    is_edge = _byte_set(b'\r\n"%c' % delimiter)
    beside = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
    if not is_edge.take(beside).all():
        return None
    return marks[np.flatnonzero(~(np.logical_xor.accumulate(is_quote) | is_quote))]


def _cell_ends(block: bytes, delimiter: int) -> Places | None:
    """Find the delimiter or line end after each cell, if all lines have as many cells."""
    codes = np.frombuffer(block, np.uint8)
    is_line_end, is_delimiter = codes == _NEWLINE, codes == delimiter
    is_end = is_line_end | is_delimiter
    if delimiter == _SPACE:  # only the first of several spaces, and none at the start of a line
        is_end &= ~(is_delimiter & np.roll(is_end, 1))
    ends = _outside_quotes(codes, is_end, delimiter) if _QUOTE in block else np.flatnonzero(is_end)
    lines = np.count_nonzero(is_line_end)
    if ends is None or not ends.size or ends.size % lines:
        return None
    ends = ends.reshape(lines, -1)
    return ends if is_line_end[ends[:, -1]].all() else None


def _split_texts(cells: bytes) -> list[str]:
    """Decode cells that each end in a NUL, without their quotes and the spaces around them."""
    if _QUOTE in cells and b'""' in cells:
        quoted = map(str.strip, cells[:-1].decode(errors="replace").split("\0"))
        return [t[1:-1].replace('""', '"').strip() if t.endswith('"') else t for t in quoted]
    cells = cells.replace(b'"', b"")
    texts = cells[:-1].decode(errors="replace").split("\0")
    # Stripping is needless unless a space, or a character beyond ASCII, lies beside a NUL.
    may_be_blank = np.frombuffer(cells, np.int8) <= _SPACE
    if may_be_blank[0] or (may_be_blank[1:] & may_be_blank[:-1]).any():
        return list(map(str.strip, texts))
    return texts


def _cut_out(codes: Codes, array: Codes, ends: Places, cells: Places) -> list[str]:
    """Give the text of some cells, and put spaces for them and their commas in the JSON `array`."""
    if not cells.size:
        return []
    starts = np.where(cells > 0, ends[cells - 1] + 1, 0)
    lengths = ends[cells] + 1 - starts
    stops = np.cumsum(lengths)
    places = np.repeat(starts - (stops - lengths), lengths) + np.arange(stops[-1])
    array[places] = _SPACE
    taken = codes.take(places)
    taken[stops - 1] = 0
    return _split_texts(taken.tobytes())


def _word_cells(codes: Codes, ends: Places, is_number: NDArray[np.bool_]) -> Places:
    """Find the cells meant for numbers that end in no digit, but for spaces and quotes."""
    last_bytes = codes.take(ends - 1)
    cells = np.flatnonzero(is_number & ((last_bytes < ord("0")) | (last_bytes > ord("9"))))
    last = ends[cells] - 1
    padded = np.arange(cells.size)
    while (padded := padded[_IS_PADDING.take(codes.take(last[padded]))]).size:
        last[padded] -= 1
    return cells[~_IS_DIGIT.take(codes.take(last))]


def _respelled(text: bytearray) -> bytearray:
    """Write numbers such as +1 and .5 as JSON has them."""
    if _PLUS in text:
        codes = np.frombuffer(text, np.uint8)
        signs = np.flatnonzero(codes == _PLUS)
        in_exponent = (codes[signs - 1] | 32) == ord("e")
        codes[signs[~in_exponent & _STARTS_NUMBER.take(codes[signs + 1])]] = _SPACE
    codes = np.frombuffer(text, np.uint8)
    points = np.flatnonzero((codes[1:] == ord(".")) & (codes[:-1] < ord("0"))) + 1
    return bytearray(np.insert(codes, points, ord("0")).data) if points.size else text


def _parse(text: bytes | bytearray, count: int) -> Floats | None:
    """Parse an array that should hold `count` numbers, and then the 0 that ends it."""
    values = parse_array(text)
    return values[:-1] if values is not None and values.size == count + 1 else None


def _uncommon_numbers(
    codes: Codes, text: bytearray, ends: Places, is_number: NDArray[np.bool_], mark: str
) -> Floats | None:
    """Read numbers among which some are missing, or are written as JSON does not allow."""
    word_cells = _word_cells(codes, ends, is_number)
    words = _cut_out(codes, np.frombuffer(text, np.uint8)[1:], ends, word_cells)
    try:
        meanings = {word: number_or_missing(word, mark) for word in set(words)}
    except InputError:
        return None
    is_word = np.zeros(ends.size, dtype=bool)
    is_word[word_cells] = True
    is_word = is_word[is_number]
    count = is_word.size - len(words)
    numbers = _parse(text, count) if words else None
    if numbers is None and (numbers := _parse(_respelled(text), count)) is None:
        return None
    values = np.empty(is_word.size)
    values[is_word], values[~is_word] = list(map(meanings.get, words)), numbers
    return values


def _numbers_and_texts(
    block: bytes, ends: Places, delimiter: str, mark: str, named: list[int]
) -> tuple[Floats | None, list[str]]:
    """Give all the numbers, and all the cells of the `named` columns, in the file's order."""
    codes, width = np.frombuffer(block, np.uint8), ends.shape[1]
    ends = ends.ravel()
    if len(named) == width:
        codes = codes.copy()
        codes[ends] = 0
        return np.empty(0), _split_texts(codes.tobytes())
    if mark == ",":
        block = block.translate(_COMMAS_AS_POINTS)
    text = bytearray().join([b"[", block, b"0]"])  # the 0 follows the last cell's comma
    array = np.frombuffer(text, np.uint8)[1:]
    has_commas = mark == "." and delimiter == ","
    array[ends[width - 1 :: width] if has_commas else ends] = _COMMA
    text_cells = np.add.outer(np.arange(0, ends.size, width), np.array(named, np.intp)).ravel()
    texts = _cut_out(codes, array, ends, text_cells)
    if _QUOTE in text:
        text = text.translate(_QUOTES_AS_SPACES)
    numbers = _parse(text, ends.size - text_cells.size)
    if numbers is None:
        is_number = np.ones(ends.size, dtype=bool)
        is_number[text_cells] = False
        numbers = _uncommon_numbers(codes, text, ends, is_number, mark)
    return numbers, texts


def read_cells(
    block: bytes, delimiter: str, mark: str, width: int, named: Sequence[int] = ()
) -> Cells | None:
    """Read lines of `width` cells, which are numbers but for the `named` columns, or give None.

    `block` is UTF-8 and ends with a line end. Empty cells may follow, if each line has as many.
    """
    ends = None if not block or b"\0" in block else _cell_ends(block, ord(delimiter))
    if ends is None or ends.shape[1] < width:
        return None
    if delimiter == " " and ends.shape[1] == width and (b" \n" in block or b" \r" in block):
        return None  # a space at the end of a short line is no empty cell
    columns = [*named, *range(width, ends.shape[1])]
    numbers, cells = _numbers_and_texts(block, ends, delimiter, mark, columns)
    texts = [cells[i :: len(columns)] for i in range(len(columns))]
    if numbers is None or any(map(any, texts[len(named) :])):
        return None
    return Cells(numbers.reshape(len(ends), width - len(named)), texts[: len(named)])


def read_long_rows(block: bytes, delimiter: str, mark: str, width: int, named: int) -> Cells | None:
    """Read lines as `read_cells` does, if each is some `named` cells and then plain numbers.

    This is a fifth quicker for long lines, as it does not look for the end of each number.
    """
    if delimiter in (" ", mark) or b"\0" in block:
        return None
    separator, lines = delimiter.encode(), io.BytesIO(block)
    if _QUOTE in block:
        text_cell = rb'("[^"\n]*"|[^"\n%b]*)[%b]' % (separator, separator)
        first_cells = re.compile(rb"\A" + text_cell * named)
        parts = [first_cells.split(line, maxsplit=1)[1:] for line in lines]
    else:
        parts = [line.split(separator, named) for line in lines]
    if set(map(len, parts)) != {named + 1}:
        return None
    *texts, rows = zip(*parts, strict=True)
    text = b"[%b0]" % f"{delimiter}{_LINE_END}{delimiter}".encode().join([*rows, b""])
    if (delimiter, mark) != (",", "."):
        text = text.translate(bytes.maketrans(b".," + mark.encode() + separator, b"xx.,"))
    numbers = _parse(text, len(rows) * (width - named + 1))
    if numbers is None:
        return None
    numbers = numbers.reshape(len(rows), -1)
    if not (numbers[:, -1] == _LINE_END).all():
        return None
    return Cells(numbers[:, :-1], [_split_texts(b"\0".join([*cells, b""])) for cells in texts])
