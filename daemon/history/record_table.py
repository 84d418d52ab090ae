"""Records as rows of a CSV table, at a few microseconds a row.

Parsing a record's JSON and printing its numbers again would take most of the time. But nearly all
records have the same keys as some earlier one, so their cells are cut straight from the text.
"""

import re
from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import NamedTuple

import orjson

from specvigil.daemon.outputs.fields import fields_of
from specvigil.daemon.records import Body
from specvigil.spectra.spreadsheet import csv_line

MOST_LAYOUTS = 20  # in a page; any further records are parsed one by one
ROW_END = b"\xff"  # which no UTF-8 text holds, as it may a line end

NUMBER = rb"([-+.0-9e]++)"
# Text that JSON does not escape, and that starts with nothing which a spreadsheet might run.
PLAIN_START = rb"""(?![-+=@'"\s\xc2\xe1-\xe3])"""
TEXT = rb'"%b([^"\\,]++)"' % PLAIN_START
TEXT_WITH_COMMA = rb'"%b([^"\\,]*+,[^"\\]*+)"' % PLAIN_START
MARK = "\ue000{}\ue001"  # stands for a numbered value, in private characters of Unicode
MARKED = re.compile(MARK.format(r"(\d+),?").encode())
MARKED_IN_JSON = re.compile(b'"%b"' % MARKED.pattern)


class Layout(NamedTuple):
    """How the records that differ only in their values become rows."""

    pattern: re.Pattern[bytes]  # captures each value or, in its last group, any other record
    order: Callable[[tuple[bytes, ...]], object]  # of the values in the row
    row: bytes  # with `%b` for each


class RecordTable:
    """Turns records into rows, adding to its columns whenever a record has a new field."""

    def __init__(self, columns: Iterable[str] = ()) -> None:
        self.columns: Body = dict.fromkeys(columns)

    def rows(self, records: list[bytes]) -> bytes:
        """Give rows with one cell for each of the columns as they then are, ended by ROW_END."""
        width = len(self.columns)
        rows = self._cut_rows(records, MOST_LAYOUTS, b"".join(records[-1:]))
        return b"".join(rows) if len(self.columns) == width else self.rows(records)

    def _cut_rows(self, records: list[bytes], tries: int, typical: bytes = b"") -> list[bytes]:
        """Cut out the rows of all records that are laid out as the first is, and then the rest.

        Texts that the first record shares with a `typical` one are taken to be the same in all.
        """
        if len(records) < 2 or not tries:
            return [self._row(orjson.loads(json)) for json in records]
        first = self._row(orjson.loads(records[0]))
        if not (layout := self._layout(records[0], typical)):
            return [first, *self._cut_rows(records[1:], tries - 1)]
        pattern, order, row = layout
        found = pattern.findall(b"\n".join([*records, b""]))
        others = iter(self._cut_rows([groups[-1] for groups in found if groups[-1]], tries - 1))
        return [next(others) if groups[-1] else row % order(groups) for groups in found]

    def _row(self, body: Body) -> bytes:
        fields = fields_of(body)
        self.columns |= fields
        return csv_line(map(fields.get, self.columns)) + ROW_END

    def _layout(self, json: bytes, typical: bytes) -> Layout | None:
        """Find a record's layout, by flattening a copy that has marks in place of its values."""
        if MARKED.search(json):
            return None
        patterns: list[bytes] = []
        marked = {key: _mark(value, typical, patterns) for key, value in orjson.loads(json).items()}
        between = MARKED_IN_JSON.split(orjson.dumps(marked))[::2]
        pairs = zip(map(re.escape, between), [*patterns, b""], strict=True)
        own = b"".join(text + value for text, value in pairs)
        pattern = re.compile(own + b"\n|(.+)\n")
        row = self._row(marked).replace(b"%", b"%%")
        order = [int(number) for number in MARKED.findall(row)]
        if not order or pattern.findall(json + b"\n")[0][-1]:
            return None
        return Layout(pattern, itemgetter(*order), MARKED.sub(b"%b", row))


def _mark(value: object, typical: bytes, patterns: list[bytes]) -> object:
    """Put a mark in the place of each value that varies, and list the pattern that matches it."""
    if isinstance(value, dict):
        return {key: _mark(each, typical, patterns) for key, each in value.items()}
    if isinstance(value, list):
        return [_mark(each, typical, patterns) for each in value]
    if isinstance(value, bool) or value in (None, ""):
        return value
    if not isinstance(value, str):
        patterns.append(NUMBER)
    elif orjson.dumps(value) in typical:
        return value
    elif "," in value:
        patterns.append(TEXT_WITH_COMMA)
        return MARK.format(f"{len(patterns) - 1},")  # so that its cell is quoted
    else:
        patterns.append(TEXT)
    return MARK.format(len(patterns) - 1)
