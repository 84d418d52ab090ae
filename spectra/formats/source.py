"""What every format needs: the file's bytes, and its name in errors."""

import gzip
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from specvigil.common.errors import InputError
from specvigil.spectra import limits
from specvigil.spectra.spectrum import Floats

AGAIN = "Copy or export the file again."


def cut_short(where: str) -> InputError:
    """Make the error for a file that ends too soon."""
    return InputError(f"it is cut short: {where}. Wait until it is whole, or copy it again.")


@contextmanager
def errors_named(path: Path) -> Iterator[None]:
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
