"""Records as a CSV table, at a few microseconds a row.

Parsing a record's JSON and printing its numbers again would take most of the time. But nearly all
records have the same keys as some earlier one, so their cells are cut straight from the text.
"""

import io
import re
from collections.abc import Callable, Iterable
from operator import itemgetter
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

import orjson

from specvigil.daemon.outputs.fields import fields_of
from specvigil.daemon.records import Body
from specvigil.spectra.spreadsheet import write_csv

EMPTY_HEADER = ["seq", "time", "station", "instrument"]
MOST_LAYOUTS = 50  # any further kinds of record are parsed one by one
IN_MEMORY = 50_000_000  # bytes of rows, beyond which they wait in a temporary file
ROW_END = b"\xff"  # which no UTF-8 text holds, as it may a line end

# Text that JSON does not escape, and that starts with nothing which a spreadsheet might run.
PLAIN_START = rb"""(?![-+=@'"\s\xc2\xe1-\xe3])"""
NUMBER = rb"([-+.0-9e]++)"
TEXT = rb'"%b([^"\\,]++)"' % PLAIN_START
TEXT_WITH_COMMA = rb'"%b([^"\\,]*+,[^"\\]*+)"' % PLAIN_START
MARK = "\ue000{}\ue001"  # stands for a numbered value, in private characters of Unicode
MARKED = re.compile(MARK.format(r"(\d+),?").encode())
MARKED_IN_JSON = re.compile(b'"%b"' % MARKED.pattern)


class Layout(NamedTuple):
    """How the records that differ only in their values become rows."""

    pattern: re.Pattern[bytes]  # captures each value
    order: Callable[[tuple[bytes, ...]], object]  # of the values in the row
    row: bytes  # with `%b` for each


class RecordTable:
    """Turns records into rows, adding to its columns whenever a record has a new field."""

    def __init__(self) -> None:
        self.columns: Body = {}
        self._layouts: list[Layout] = []

    def rows(self, records: list[bytes]) -> bytes:
        """Rows with one cell for each of the columns as they then are, each ended by ROW_END."""
        width, rows = len(self.columns), []
        for json in records:
            for pattern, order, row in self._layouts:
                if found := pattern.fullmatch(json):
                    rows.append(row % order(found.groups()))
                    break
            else:
                rows.append(self._parse(json))
        return b"".join(rows) if len(self.columns) == width else self.rows(records)

    def _parse(self, json: bytes) -> bytes:
        body = orjson.loads(json)
        fields = fields_of(body)
        if not fields.keys() <= self.columns.keys():
            self.columns |= fields
            self._layouts.clear()
        if len(self._layouts) < MOST_LAYOUTS and (layout := self._layout(body, json)):
            self._layouts.append(layout)
        return _csv_row(map(fields.get, self.columns)) + ROW_END

    def _layout(self, body: Body, json: bytes) -> Layout | None:
        """Found by flattening a record whose values are marks, so the rule is written only once."""
        if b"\\" in json or MARKED.search(json):
            return None
        patterns: list[bytes] = []
        marked = {key: _mark(value, patterns) for key, value in body.items()}
        between = MARKED_IN_JSON.split(orjson.dumps(marked))[::2]
        pairs = zip(map(re.escape, between), [*patterns, b""], strict=True)
        pattern = re.compile(b"".join(text + value for text, value in pairs))
        row = _csv_row(map(fields_of(marked).get, self.columns)).replace(b"%", b"%%")
        order = [int(number) for number in MARKED.findall(row)]
        if len(order) < 2 or not pattern.fullmatch(json):
            return None
        return Layout(pattern, itemgetter(*order), MARKED.sub(b"%b", row) + ROW_END)


def _mark(value: object, patterns: list[bytes]) -> object:
    """Put a mark in the place of each number and text, and list the pattern that matches it."""
    if isinstance(value, dict):
        return {key: _mark(each, patterns) for key, each in value.items()}
    if isinstance(value, list):
        return [_mark(each, patterns) for each in value]
    if isinstance(value, bool) or value in (None, ""):
        return value
    if not isinstance(value, str):
        patterns.append(NUMBER)
    elif "," in value:
        patterns.append(TEXT_WITH_COMMA)
        return MARK.format(f"{len(patterns) - 1},")  # so that its cell is quoted
    else:
        patterns.append(TEXT)
    return MARK.format(len(patterns) - 1)


def _csv_row(cells: Iterable[object]) -> bytes:
    text = io.StringIO()
    write_csv([cells], text)
    return text.getvalue().removesuffix("\r\n").encode()


def write_records(pages: Iterable[list[bytes]], out: IO[bytes]) -> None:
    """Write pages of records' JSON as one table. The header is known only after the last."""
    table, written = RecordTable(), []
    with SpooledTemporaryFile(IN_MEMORY) as waiting:
        for page in pages:
            written.append((waiting.write(table.rows(page)), len(table.columns)))
        out.write(_csv_row(table.columns or EMPTY_HEADER) + b"\r\n")
        waiting.seek(0)
        for size, width in written:
            ending = b"," * (len(table.columns) - width) + b"\r\n"
            out.write(waiting.read(size).replace(ROW_END, ending))
