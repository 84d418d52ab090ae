"""Chooses the runs, or the span of time, that an export or a report is of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import orjson

from specvigil.common.errors import InputError
from specvigil.daemon.journal.reader import JournalReader, Span
from specvigil.daemon.journal.runs import Run, choose_runs, list_runs
from specvigil.daemon.measurement import Measurement


@dataclass(frozen=True)
class Selection:
    """A run, or the part of it that lies in a span. With no `run`, it is all of the span."""

    span: Span
    run: Run | None = None

    def measurements(self, reader: JournalReader, of_all: bool = False) -> Iterator[Measurement]:
        """Its measurements. `of_all` adds those of the other instruments, such as the balance."""
        span = self.span._replace(instrument=None) if of_all else self.span
        found = (measurement for _, measurement in reader.measurements(span))
        return (each for each in found if not self.run or each.run == self.run.name)

    def pages(self, reader: JournalReader, kind: str) -> list["Page"]:
        """The pages that hold its records of a kind."""
        return [Page(self, kind, positions) for positions in reader.record_pages(kind, self.span)]


@dataclass(frozen=True)
class Page:
    """The records of one kind that a selection has between two positions in the journal."""

    selection: Selection
    kind: str
    positions: tuple[int, int]

    def read(self, reader: JournalReader) -> list[bytes]:
        """Give their JSON. Records that carry no run, such as alarms, go by their times."""
        records = reader.json_page(self.kind, self.selection.span, self.positions)
        run = self.selection.run
        if run is None or self.kind not in ("result", "shadow", "reading", "stage"):
            return records
        return [json for json in records if orjson.loads(json).get("run") == run.name]


def select(reader: JournalReader, span: Span, names: Sequence[str]) -> list[Selection]:
    """The named runs. With no names, each run that lies in the span, or else the span itself."""
    runs = list_runs(reader)
    if names:
        return [_part(run, span) for run in choose_runs(runs, names)]
    parts = [_part(run, span) for run in runs if span.instrument in (None, *run.instruments)]
    return [part for part in parts if _is_ordered(part.span)] or [Selection(span)]


def _part(run: Run, span: Span) -> Selection:
    since = max(filter(None, (span.since, run.began)))
    until = min(filter(None, (span.until, run.ended)), default=None)
    return Selection(Span(span.instrument, since, until), run)


def _is_ordered(span: Span) -> bool:
    return not (span.since and span.until and span.until < span.since)


def with_spectrometer(reader: JournalReader, selection: Selection) -> Selection:
    """A selection of one instrument: the one that it names, or else its only spectrometer."""
    known, run = reader.instruments(), selection.run
    names = [name for name in known if not run or name in run.instruments]
    candidates = [name for name in names if known[name]] or names
    name = selection.span.instrument or (candidates[0] if len(candidates) == 1 else None)
    if not names:
        raise InputError("nothing has been measured yet")
    if name not in names:
        raise InputError(
            f"name the instrument, as one of: {', '.join(names)}.", options=("instrument",)
        )
    return replace(selection, span=selection.span._replace(instrument=name))
