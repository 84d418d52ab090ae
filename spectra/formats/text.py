"""The text of a file, whatever its encoding and line ends, and its lines."""

import codecs
import io
import logging
import re
from itertools import islice
from typing import Self

import numpy as np

from specvigil.common.errors import InputError
from specvigil.spectra import limits

log = logging.getLogger(__name__)

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "gb18030", "cp1252")
_HEAD = 2**16  # bytes in which a format and the kind of line end show
_SAMPLE_LINES = 200  # in which the encoding shows
_WORD = re.compile(rb"[:-\xff][0-\xff]*")  # from a letter to a space, comma or point
BATCH = 2**18  # bytes of lines that are parsed at once, and stay in the processor's cache


def _words_beyond_ascii(content: bytes) -> bytes:
    """Pick out each word beyond ASCII once, as chardet errs on a few words among many numbers."""
    if b"\0" in content[:_HEAD]:  # UTF-16 or binary, which has no words to pick
        return content[:_HEAD]
    lines = islice((line for line in io.BytesIO(content) if not line.isascii()), _SAMPLE_LINES)
    parts = (part for line in lines for part in _WORD.findall(line))
    words = dict.fromkeys(part for part in parts if not part.isascii())
    ending = b"\n" if content.endswith((b"\n", b"\r")) else b""  # or a last letter may be cut
    return b"\n".join(words) + ending


def _to_utf8(content: bytes, encoding: str | None) -> bytes:
    if not encoding and content.isascii() and b"\0" not in content:
        return content  # which spares a large table two copies, and a small one the import
    if not encoding:
        import chardet

        sample = _words_beyond_ascii(content)
        encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
    if not encoding:
        raise InputError(
            "it is binary, and in no format that is known. Export it as JCAMP-DX, CSV or .xlsx."
        )
    log.debug("Encoding: %s", encoding)
    if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
        return content.removeprefix(codecs.BOM_UTF8)
    return content.decode(encoding, "replace").removeprefix("\ufeff").encode(errors="replace")


def _without_padding(content: bytes) -> bytes:
    """Remove the NUL bytes with which some programs fill a line, and DOS's end-of-file mark."""
    if content.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\n" not in content:
        return content
    if re.search(b"\0\0", content[:_HEAD]) or content.endswith(b"\0\0"):
        content = re.sub(rb"(?<!\0)\0\0++(?= *+(?:[\r\n]|\Z))", b"", content)
    return content.rstrip(b"\x1a")


class Text:
    """A text file, kept as UTF-8 bytes so that a large table need never be decoded whole."""

    def __init__(self, content: bytes, encoding: str | None = None) -> None:
        content = _to_utf8(_without_padding(content), encoding).rstrip(b"\x1a")
        if re.search(rb"\r(?!\n)", content[:_HEAD]) or content.endswith(b"\r"):
            content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        self.content = content
        codes = np.frombuffer(content, np.uint8)
        self.line_count = 1 + sum(
            int(np.count_nonzero(codes[at : at + BATCH] == ord("\n")))
            for at in range(0, len(content), BATCH)
        )
        limits.check(self.line_count, limits.LINES, "lines")

    def head(self) -> list[str]:
        """Give the first lines with plain spaces, to tell the format by. The last may be cut."""
        lines = self.content[:_HEAD].decode(errors="replace").split("\n", 100)[:100]
        return [line.replace("\u00a0", " ").rstrip("\r") for line in lines]

    def lines(self) -> list[str]:
        """Give all the lines. The last is empty if the text ends with a line end."""
        return io.TextIOWrapper(io.BytesIO(self.content), "utf-8", "replace").read().split("\n")

    def last_line(self) -> bytes:
        """Give what follows the last line end."""
        return self.content[self.content.rfind(b"\n") + 1 :]


class LineReader:
    """Goes through a text line by line or a batch at a time, and counts the lines."""

    def __init__(self, content: bytes) -> None:
        self._content, self._stream = content, io.BytesIO(content)
        self.number = 0  # of the last line read, from 1

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        line = next(self._stream)
        self.number += 1
        return line.decode(errors="replace").rstrip("\r\n")

    def look_ahead(self) -> bytes:
        """Give the next batch of lines, each with a line end, and stay before them."""
        start = self._stream.tell()
        if end := self._content.find(b"\n", start + BATCH) + 1:
            return self._content[start:end]
        rest = self._content[start:]
        return rest + b"\n" if rest and not rest.endswith(b"\n") else rest

    def skip(self, batch: bytes, lines: int) -> None:
        """Move past the batch that `look_ahead` has just given, which has so many lines."""
        self._stream.seek(len(batch), io.SEEK_CUR)
        self.number += lines
