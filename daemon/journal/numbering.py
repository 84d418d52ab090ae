"""Sequence numbers that are never used twice, even if the journal is damaged or full."""

import os
import re
import secrets
import time
from pathlib import Path

FILE, LINE = "sequence", b"%020d %d %020d\n"
STRIDE = 100_000


def after_restore(journalled: int) -> int:
    """A number above all that can have been issued since a backup, also after other restores.

    It is the clock's count of microseconds, which no station outruns. If the clock has been set
    back, a random leap must do.
    """
    by_clock = time.time_ns() // 1000
    return by_clock if by_clock > journalled else journalled + 10**12 + secrets.randbelow(10**12)


class Numbering:
    """Keeps a ceiling on the numbers issued, and a count of the records, in a file of its own.

    The file is overwritten in place, which a full disk allows. The count shows when the journal has
    lost its end, which SQLite does not report. The ceiling is used only when the journal may not
    know the last number, so an ordinary crash leaves no gap.
    """

    def __init__(self, data_dir: Path, journalled: int, position: int, journal_whole: bool) -> None:
        """`journalled` and `position` are those of the journal's last result and last record."""
        (data_dir / FILE).touch()
        self._file = (data_dir / FILE).open("r+b", buffering=0)
        saved = re.match(rb"(\d{20}) ([01])(?: (\d{20}))?", self._file.read(100))
        ceiling, ahead, self.released = map(int, saved.groups(b"0")) if saved else (0, 0, 0)
        known = journal_whole and not ahead and position >= self.released
        self.last = journalled if known else max(journalled, ceiling)
        self._ahead = self.last > journalled
        self._reserve()

    def next(self) -> int:
        """Give out the next number."""
        self.last += 1
        if self.last > self._ceiling:
            self._reserve()
        return self.last

    def release(self, position: int, ahead: bool) -> None:
        """Note how far records are about to go out, and whether the journal lacks some of them."""
        if (position, ahead) != (self.released, self._ahead):
            # After a power cut the count may lag behind the journal, which raises no false alarm.
            flush = ahead != self._ahead
            self.released, self._ahead = position, ahead
            self._save(flush)

    def close(self) -> None:
        """Close the file."""
        self._file.close()

    def _reserve(self) -> None:
        self._ceiling = self.last + STRIDE
        self._save(flush=True)

    def _save(self, flush: bool) -> None:
        self._file.seek(0)
        self._file.write(LINE % (self._ceiling, self._ahead, self.released))
        if flush:
            os.fsync(self._file.fileno())
