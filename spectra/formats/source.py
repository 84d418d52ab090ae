"""What every format needs: the file's bytes, its name in errors, and its times."""

import gzip
import logging
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from specvigil.common.errors import InputError
from specvigil.spectra import limits
from specvigil.spectra.spectrum import Floats
from specvigil.spectra.times import DateOrder, OpenDateOrder, parse_times

log = logging.getLogger(__name__)

AGAIN = "Copy or export the file again."


def cut_short(where: str) -> InputError:
    """Make the error for a file that ends too soon."""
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
    """Give the suffix in lower case, or the one before `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_bytes(path: Path, most: int = limits.FILE_BYTES + 1) -> bytes:
    """Read the file's content, or its first `most` bytes, unpacked if it is gzipped."""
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


def float_array(content: bytes, dtype: DTypeLike, count: int, start: int) -> Floats:
    """Read `count` binary numbers from byte `start` on."""
    if (end := start + count * np.dtype(dtype).itemsize) > len(content):
        raise cut_short(f"it has {len(content):,} bytes and needs at least {end:,}")
    return np.frombuffer(content, dtype, count, start).astype(float)


def fixed_text(field: bytes) -> str:
    """Read the text in a binary header's field."""
    return field.partition(b"\0")[0].decode("cp1252", "replace").strip()


def header_time(text: str, order: DateOrder | None = None) -> datetime | None:
    """Read the time in an instrument's header, or give None if it is not a clear date and time."""
    try:
        [time] = parse_times([text], order, need_clock=True)
    except OpenDateOrder:
        _warn_of_open_order()
        return None
    except InputError:
        return None
    return time


@cache  # so that a folder of such files gives one warning
def _warn_of_open_order() -> None:
    log.warning(
        "A file's date could be day-first or month-first, so its spectrum has no time. "
        "Give the date order to have it read."
    )


def zone_of(offset: str) -> tzinfo | None:
    """Make a zone from an offset such as +1, -0500 or +5:30."""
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
    """Make a time, which is local unless it has a zone, or None if the fields hold no time."""
    try:
        whole, micro = divmod(round(second * 1e6), 10**6)
        time = datetime(year, month, day, hour, minute, whole, micro, zone)
        return (time if zone else time.astimezone()) if 1970 < year < 2200 else None
    except (ValueError, OverflowError, OSError):
        return None
