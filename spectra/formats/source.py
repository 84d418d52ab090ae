"""What every format needs: the file's bytes or lines, its name in errors, and its times."""

import gzip
import io
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone, tzinfo
from pathlib import Path

import numpy as np

from specvigil.common.errors import InputError
from specvigil.spectra import limits
from specvigil.spectra.times import DateOrder, parse_times

AGAIN = "Copy or export the file again."


def cut_short(where: str) -> InputError:
    return InputError(f"it is cut short: {where}. Wait until it is whole, or copy it again.")


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn whatever a damaged file causes into an InputError that names the file."""
    try:
        with np.errstate(all="ignore"):
            yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except MemoryError:
        raise InputError(f"{path}: it does not fit in memory. Split it or trim it.") from None
    except struct.error:
        raise InputError(f"{path}: it ends before the data that it states. {AGAIN}") from None
    except (
        ValueError,
        LookupError,
        ArithmeticError,
        EOFError,
        zlib.error,
        gzip.BadGzipFile,
    ) as error:
        raise InputError(f"{path}: it is damaged or cut short ({error}). {AGAIN}") from error


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_bytes(path: Path, most: int = limits.FILE_BYTES + 1) -> bytes:
    """The file's content, or its first `most` bytes, unpacked if it is gzipped."""
    size = path.stat().st_size
    limits.check(size, limits.FILE_BYTES, "bytes")
    with path.open("rb") as file:
        packed = file.peek(3).startswith(b"\x1f\x8b\x08")
        if size and not packed:  # a pipe has no size
            return file.read(min(size, most))
        stream = gzip.GzipFile(fileobj=file) if packed else file
        chunks, total = [], 0
        while total < most and (chunk := stream.read(2**20)):
            limit = limits.unpacked_bytes(file.tell()) if size else limits.FILE_BYTES
            limits.check(total := total + len(chunk), limit, "bytes unpacked, for its size")
            chunks.append(chunk)
        return b"".join(chunks)


def decode(content: bytes) -> str:
    """Text from UTF-8, UTF-16 with its byte-order mark, or else Windows-1252."""
    from charset_normalizer import from_bytes

    # With a one-byte sample, the first encoding that fits wins. Left to its statistics, the library
    # takes the few accented letters in a table of numbers for another alphabet's.
    text = from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "cp1252", "latin_1"],
        steps=1,
        chunk_size=1,
        threshold=float("inf"),
        preemptive_behaviour=False,
    ).best()
    return str(text or "")


def split_lines(text: str) -> list[str]:
    """The last line is empty if the text ends with a line end."""
    text = io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
    lines = text.rstrip("\x1a").split("\n", limits.LINES)  # DOS programs end a file with Ctrl-Z
    limits.check(len(lines), limits.LINES, "lines")
    return lines


def fixed_text(field: bytes) -> str:
    """The text in a binary header's field."""
    return field.partition(b"\0")[0].decode("cp1252", "replace").strip()


def header_time(text: str, order: DateOrder | None = None) -> datetime | None:
    """Read the time in an instrument's header, or give None if it is not a clear date and time."""
    try:
        [time] = parse_times([text], order, need_clock=True)
    except InputError:
        return None
    return time


def zone_of(offset: str) -> tzinfo | None:
    """From an offset such as +1, -0500 or +5:30."""
    if not (found := re.fullmatch(r"([+-])([01]?\d):?([0-5]\d)?", offset)):
        return None
    ahead = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
    return timezone(-ahead if found[1] == "-" else ahead)


def moment(
    year: int,
    month: int,
    day: int,
    hour: int,
    minute: int,
    second: float,
    zone: tzinfo | None = None,
) -> datetime | None:
    """A time from a file, local unless it has a zone, or None where the fields hold no time."""
    try:
        whole, micro = divmod(round(second * 1e6), 10**6)
        time = datetime(year, month, day, hour, minute, whole, micro, zone)
        return (time if zone else time.astimezone()) if 1970 < year < 2200 else None
    except (ValueError, OverflowError, OSError):
        return None
