"""How large a file may be. Each limit is far above real use, and is checked before the work."""

from specvigil.common.errors import InputError

FILE_BYTES = 2**30  # on disk, and unpacked
WORKBOOK_BYTES = 2**28  # unpacked
WORKBOOK_CELLS = 10_000_000  # from A1 to a sheet's farthest cell
CHANNELS = 1_000_000
ROWS = 1_000_000  # or spectra in a file
LINES = 5_000_000
VALUES = 200_000_000


def check(count: int, limit: int, things: str) -> None:
    """Refuse a count of `things` that is over its limit."""
    if count > limit:
        raise InputError(f"it is over the limit of {limit:,} {things}. Split it or trim it.")


def check_shape(rows: int, channels: int) -> None:
    """Refuse too many rows, channels or values."""
    check(channels, CHANNELS, "channels")
    check(rows, ROWS, "rows or spectra")
    check(rows * channels, VALUES, "values")


def unpacked_bytes(packed: int) -> int:
    """Give the size that a packed file may grow to. Spectra pack less than twentyfold."""
    return min(FILE_BYTES, max(2**26, 100 * packed))
