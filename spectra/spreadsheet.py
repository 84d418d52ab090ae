"""CSV for spreadsheets, in which text stays text."""

import csv
import io
import re
import sys
from collections.abc import Iterable
from functools import lru_cache
from typing import TextIO

# What a spreadsheet would run, after any guards: text that looks guarded gets one more.
FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")
SIGNED_NUMBER = re.compile(r"[+-](?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")


@lru_cache(maxsize=256)  # most cells of text repeat down their column
def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if FORMULA.match(text) and not SIGNED_NUMBER.fullmatch(text) else text


def unguard(text: str) -> str:
    """Take off the apostrophe that `guard` put on."""
    return text[1:] if text.startswith("'") and guard(text[1:]) == text else text


def csv_line(cells: Iterable[object]) -> bytes:
    """Write one row as UTF-8, without its line end."""
    text = io.StringIO()
    write_csv([cells], text)
    return text.getvalue().removesuffix("\r\n").encode()


def write_csv(rows: Iterable[Iterable[object]], stream: TextIO | None = None) -> None:
    """Write rows, the header first, as they come. None is an empty cell.

    Standard output is the default. Open a file with `encoding="utf-8", newline=""`.
    """
    if stream is None:
        stream = sys.stdout
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", newline="")
    writer = csv.writer(stream)
    for row in rows:
        writer.writerow([guard(cell) if isinstance(cell, str) else cell for cell in row])
