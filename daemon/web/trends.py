"""An instrument's values over any span of the journal, thinned to what a chart can show."""

import sqlite3
from collections import defaultdict
from itertools import chain
from typing import NamedTuple

import numpy as np
import orjson

from specvigil.daemon.journal.lookup import JournalLookup
from specvigil.daemon.journal.reader import NEWEST
from specvigil.daemon.records import Body, Record, to_json
from specvigil.daemon.web.overview import BLOCK, COARSE, FINE, KINDS, last_in_block
from specvigil.daemon.web.traces import GOOD, SAMPLE, Trace, TraceKey, join_traces, traces_of

MOST_OPENED = 4  # blocks of a kind that are read record by record
MOST_FINE = 100  # blocks whose fine summaries are read
MOST_UNSUMMARISED = 3 * BLOCK  # records; there are more only while the summaries catch up
WHOLE = 1000  # samples of a trace that are drawn with no thinning
COLUMNS = 200  # equal parts of the time axis, in each of which the extremes are kept
MARK_COLUMNS = 60  # the same for what is drawn as marks, which are wider and slower than a line
BRIDGE = 0.01  # of a thinned chart's width: a line passes doubts that last less than this


class Block(NamedTuple):
    """Some records of one kind and instrument: their positions, and the times that they cover."""

    first: int
    last: int
    since: int
    until: int


def trends(
    overview: sqlite3.Connection, journal: JournalLookup, instrument: str, times: tuple[int, int]
) -> Body:
    """Each trace between two times, in nanoseconds, and whether any samples were left out."""
    pieces: dict[TraceKey, list[Trace]] = defaultdict(list)
    thinned = False
    for kind in KINDS:
        opened, closed = _blocks(overview, kind, instrument, times)
        unsummarised = last_in_block(overview, kind, instrument) + 1
        records: list[Record] = journal.between(
            kind, instrument, unsummarised, NEWEST, times, MOST_UNSUMMARISED
        )
        # Records on either side of a summary are not neighbours, and must not set the spacing.
        parts = [journal.between(kind, instrument, b.first, b.last, times) for b in opened]
        parts = [records, *parts] if closed else [list(chain(records, *parts))]
        for part in parts:
            for key, trace in traces_of(part).items():
                pieces[key].append(trace)
        for key, trace in _summaries(overview, closed).items():
            oldest, samples = journal.nth_position(kind, instrument, 0, 1) or NEWEST, trace.samples
            within = (times[0] / 1e6 <= samples["time"]) & (samples["time"] <= times[1] / 1e6)
            if len(kept := samples[within & (samples["position"] >= oldest)]):
                pieces[key].append(Trace(kept, trace.classes))
        thinned |= bool(closed)
    traces = {key: join_traces(each) for key, each in pieces.items()}
    first = min((trace.samples["time"][0] for trace in traces.values()), default=0)
    width = max((trace.samples["time"][-1] for trace in traces.values()), default=0) - first + 1
    thinned |= any(len(trace.samples) > WHOLE for trace in traces.values())
    drawn = []
    for key, trace in traces.items():
        samples = trace.samples
        marked = key.diagnostic | (samples["status"] != GOOD)
        columns = (samples["time"] - first) * np.where(marked, MARK_COLUMNS, COLUMNS) // width
        crowded = len(samples) > 2 * (MARK_COLUMNS if key.diagnostic else COLUMNS)
        shown = trace
        if crowded and (thinned or key.diagnostic):
            shown = trace.thinned(columns.astype(int))
        drawn.append(key._asdict() | shown.columns(BRIDGE * width if thinned else 0))
    return {"traces": drawn, "thinned": thinned}


def _blocks(
    overview: sqlite3.Connection, kind: str, instrument: str, times: tuple[int, int]
) -> tuple[list[Block], list[Block]]:
    """The blocks of a span: those to read whole, and those whose summaries will do."""
    rows = overview.execute(
        "SELECT first, last, since, until FROM blocks "
        "WHERE kind = ? AND instrument = ? AND until >= ? AND since <= ?",
        (kind, instrument, *times),
    )
    blocks = [Block(*row) for row in rows.fetchall()]
    if len(blocks) <= MOST_OPENED:
        return blocks, []
    # The extremes of a block that an end of the span cuts may lie outside the span.
    cut = [b for b in blocks if b.since < times[0] or b.until > times[1]][:MOST_OPENED]
    return cut, [block for block in blocks if block not in cut]


def _summaries(overview: sqlite3.Connection, blocks: list[Block]) -> dict[TraceKey, Trace]:
    rows = overview.execute(
        "SELECT trace, classes, samples FROM summaries "
        "WHERE step = ? AND block IN (SELECT value FROM json_each(?))",
        (FINE if len(blocks) <= MOST_FINE else COARSE, to_json([b.last for b in blocks]).decode()),
    )
    packed, names = defaultdict(list), defaultdict(set)
    for key, classes, samples in rows.fetchall():
        packed[key].append(samples)
        names[key].update(orjson.loads(classes))
    return {
        TraceKey(*orjson.loads(key)): Trace(np.frombuffer(b"".join(each), SAMPLE), [*names[key]])
        for key, each in packed.items()
    }
