"""The latest of everything, held in memory so that no backlog or full disk can hide it."""

from specvigil.daemon.records import Record


class Present:
    """The recorder writes, and any thread reads."""

    def __init__(self) -> None:
        self._latest: dict[tuple[str, str, str], Record] = {}

    def show(self, record: Record) -> None:
        self._latest[record[2:5]] = Record(0, *record[1:])

    def withdraw(self, kind: str, instrument: str, subject: str) -> None:
        self._latest.pop((kind, instrument, subject), None)

    def records(self) -> list[Record]:
        return list(self._latest.values())
