"""Sequence numbers that are never used twice, even if the journal is damaged or full."""

import os
import re
from pathlib import Path

FILE, LINE = "sequence", b"%020d %d\n"
STRIDE = 100_000


class Sequence:
    """Keeps a ceiling on the numbers issued in a small file of its own.

    The file is overwritten in place, which a full disk allows. The ceiling is used only when the
    journal may not know the last number, so an ordinary crash leaves no gap.
    """

    def __init__(self, data_dir: Path, journalled: int, journal_whole: bool) -> None:
        self._path = data_dir / FILE
        self._path.touch()
        saved = re.match(rb"(\d{20}) ([01])", self._path.read_bytes())
        ceiling, ahead = map(int, saved.groups()) if saved else (0, 0)
        self.last = journalled if journal_whole and not ahead else max(journalled, ceiling)
        self._ahead = self.last > journalled
        self._reserve()

    def next(self) -> int:
        """Give out the next number."""
        self.last += 1
        if self.last > self._ceiling:
            self._reserve()
        return self.last

    def runs_ahead(self, ahead: bool) -> None:
        """Say whether numbers are going out that the journal does not hold."""
        if ahead != self._ahead:
            self._ahead = ahead
            self._save()

    def _reserve(self) -> None:
        self._ceiling = self.last + STRIDE
        self._save()

    def _save(self) -> None:
        with self._path.open("r+b", buffering=0) as file:
            file.write(LINE % (self._ceiling, self._ahead))
            os.fsync(file.fileno())
