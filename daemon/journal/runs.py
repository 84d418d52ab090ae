"""A station's runs, each one specimen's time under its instruments, as the journal keeps them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

from specvigil.common.errors import InputError
from specvigil.daemon.journal.reader import JournalReader, Span
from specvigil.daemon.records import Body, stamp

KEY = "run/"  # in the journal's state, before each run's name
NAMES_OFFERED = 10  # in the message about a run that does not exist


@dataclass(frozen=True, slots=True)
class Run:
    """One specimen's run. A measurement belongs to it if it was taken while the run was open."""

    name: str  # the specimen's, with a number after it from that specimen's second run on
    specimen: str
    instruments: Sequence[str]
    began: datetime
    ended: datetime | None = None
    notes: str = ""
    dry_mass_g: float | None = None
    area_cm2: float | None = None  # of the face that takes up water
    heights_mm: Mapping[str, float] = field(default_factory=dict)  # above that face, by point

    def span(self, instrument: str | None = None) -> Span:
        """The stretch of the journal that it covers."""
        return Span(instrument, self.began, self.ended)

    def body(self) -> Body:
        """Its JSON."""
        ended = stamp(self.ended) if self.ended else None
        return asdict(self) | {"began": stamp(self.began), "ended": ended}

    def change(self) -> dict[str, object]:
        """What to give the journal so that it remembers the run."""
        return {KEY + self.name: self.body()}


def runs_in(state: Mapping[str, Any]) -> list[Run]:
    """The runs that a journal's state holds, oldest first."""
    runs = (_decode(body) for key, body in state.items() if key.startswith(KEY))
    return sorted(runs, key=lambda run: run.began)


def runs_of(state: Mapping[str, Any], instrument: str) -> list[Run]:
    """The runs of one instrument, oldest first."""
    return [run for run in runs_in(state) if instrument in run.instruments]


def list_runs(reader: JournalReader) -> list[Run]:
    """A journal's runs, oldest first."""
    return runs_in(reader.state(KEY))


def _decode(body: Body) -> Run:
    times: Body = {k: datetime.fromisoformat(body[k]) for k in ("began", "ended") if body[k]}
    return Run(**body | times)


def choose_runs(runs: Sequence[Run], names: Iterable[str]) -> list[Run]:
    """The runs of these names, in that order."""
    if not runs:
        raise InputError("the journal has no runs. Begin one when a specimen is in place")
    by_name = {run.name: run for run in runs}
    chosen = list(dict.fromkeys(names))
    if unknown := [name for name in chosen if name not in by_name]:
        latest = ", ".join(run.name for run in runs[-NAMES_OFFERED:])
        raise InputError(f"there is no run {unknown[0]!r}. The latest are: {latest}")
    return [by_name[name] for name in chosen]
