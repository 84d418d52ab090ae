"""Finds particular records and spectra by their positions, for the live page."""

from collections.abc import Sequence

from specvigil.daemon.journal.reader import NEWEST, JournalReader
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.records import Record, to_json

OF_SOURCE = "INDEXED BY records_by_source WHERE kind = ? AND instrument = ?"


class JournalLookup(JournalReader):
    """A reader that goes straight to what is wanted, however large the journal is."""

    def at(self, positions: Sequence[int]) -> list[Record]:
        """Those of some records that are still kept."""
        clause = "WHERE position IN (SELECT value FROM json_each(?))"
        return self._select(clause, to_json(positions).decode())

    def nth_position(self, kind: str, instrument: str, first: int, count: int) -> int | None:
        """Where an instrument's next `count` records of a kind end, if it has that many."""
        query = f"SELECT position FROM records {OF_SOURCE} AND position >= ? ORDER BY position"
        row = self.db.execute(f"{query} LIMIT 1 OFFSET ?", (kind, instrument, first, count - 1))
        return next((position for (position,) in row.fetchall()), None)

    def between(
        self,
        kind: str,
        instrument: str,
        first: int,
        last: int,
        times: tuple[int, int] = (-NEWEST, NEWEST),
        most: int = -1,
    ) -> list[Record]:
        """An instrument's records of a kind between two positions and two times, newest first."""
        return self._select(
            f"{OF_SOURCE} AND position BETWEEN ? AND ? AND time BETWEEN ? AND ? "
            "ORDER BY position DESC LIMIT ?",
            *(kind, instrument, first, last, *times, most),
        )

    def earliest_of_last(self, kind: str, instrument: str, count: int) -> int | None:
        """The earliest time among an instrument's last records of a kind."""
        last = f"SELECT time FROM records {OF_SOURCE} ORDER BY position DESC LIMIT ?"
        found = self.db.execute(f"SELECT min(time) FROM ({last})", (kind, instrument, count))
        time: int | None = found.fetchone()[0]
        return time

    def measurement_of(self, position: int) -> Measurement | None:
        """The spectrum behind a record, if that is still kept."""
        clause = "WHERE id = (SELECT spectrum FROM records WHERE position = ?)"
        return next((measurement for _, measurement in self._measurements(clause, position)), None)
