"""The latest of everything, held in memory so that no backlog or full disk can hide it."""

from specvigil.daemon.records import Record


class Present:
    """The recorder writes, and any thread reads."""

    def __init__(self) -> None:
        self._latest: dict[tuple[str, str, str], Record] = {}

    def show(self, record: Record) -> None:
        """An empty record withdraws its topic."""
        self._latest[record[2:5]] = Record(0, *record[1:])

    def records(self) -> list[Record]:
        return list(self._latest.values())
