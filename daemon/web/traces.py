"""Each value's course through time, as arrays that can be thinned without hiding anything."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from math import nan
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from specvigil.common.quantities import STATUSES
from specvigil.daemon.records import Body, Record

SAMPLE = np.dtype(
    [
        ("time", "<f8"),  # milliseconds since 1970
        ("position", "<i8"),  # of its record in the journal
        ("status", "u1"),  # its index in STATUSES
        ("value", "<f8"),  # for a class, the checksum of its name
        ("low", "<f4"),  # the ends of its interval; for a diagnostic, its running mean
        ("high", "<f4"),
        ("until", "<f8"),  # a sample later than this follows a pause
    ]
)
Samples = NDArray[np.void]
GOOD, BAD = STATUSES.index("good"), STATUSES.index("bad")
PAUSE = 4  # times the usual spacing
SHORTEST_PAUSE = 1000.0  # milliseconds
NEIGHBOURS = 4  # spacings on each side, from which the usual one is judged
SMOOTHING = 15  # results in a diagnostic's running mean
CEILING = 2.0  # times its limit: one wild diagnostic must not carry its mean away


class TraceKey(NamedTuple):
    """Which of an instrument's values or diagnostics a trace follows."""

    kind: str
    model: str | None
    point: str | None
    name: str
    unit: str | None
    diagnostic: bool


@dataclass(frozen=True)
class Trace:
    """Samples in order of time, with the names of any classes among them."""

    samples: Samples
    classes: list[str] = field(default_factory=list)

    def thinned(self, groups: NDArray[np.int64]) -> "Trace":
        """Keep the least and greatest of each status in each group, or each class's ends."""
        samples = self.samples
        keys = groups * len(STATUSES) + samples["status"]
        if self.classes:
            keys = keys * 2**32 + np.nan_to_num(samples["value"]).astype(np.int64)
        order = np.lexsort((samples["value"], keys))
        edges = np.flatnonzero(np.diff(keys[order]))
        kept = np.unique([0, len(order) - 1, order[0], order[-1]])
        kept = np.unique(np.concatenate([kept, order[edges], order[edges + 1]]))
        # Each sample that stays reaches as far as those that go did, so no pause appears or goes.
        reach = np.maximum.accumulate(samples["until"])
        ends = np.flatnonzero(_pause_follows(samples))
        found = samples[kept]
        found["until"] = reach[ends[np.searchsorted(ends, kept)]]
        return replace(self, samples=found)

    def columns(self, bridge: float) -> Body:
        """The samples for drawing. A line may pass doubts that last under `bridge` milliseconds."""
        samples, names = self.samples, {_code(name): name for name in self.classes}
        time, good = samples["time"], np.flatnonzero(samples["status"] == GOOD)
        pauses = np.cumsum(np.append(False, _pause_follows(samples)[:-1]))
        brief = (np.diff(good) == 1) | (np.diff(time[good]) < bridge)
        joined = np.zeros(len(samples), bool)  # to the good sample before it
        joined[good[1:]] = brief & (np.diff(pauses[good]) == 0)
        found: Body = {
            name: np.ascontiguousarray(samples[name])
            for name in ("time", "position", "status", "value", "low", "high")
        }
        if names:
            found["value"] = [names.get(code) for code in samples["value"].tolist()]
        return found | {"joined": joined}


def _pause_follows(samples: Samples) -> NDArray[np.bool_]:
    return np.append(samples["time"][1:], np.inf) > np.maximum.accumulate(samples["until"])


def _code(name: str) -> float:
    return float(crc32(name.encode()))


def join_traces(traces: list[Trace]) -> Trace:
    """Make one trace of several pieces."""
    samples = np.frombuffer(b"".join(trace.samples.tobytes() for trace in traces), SAMPLE)
    classes = {name for trace in traces for name in trace.classes}
    return Trace(samples[np.argsort(samples["time"], kind="stable")], sorted(classes))


def traces_of(records: Iterable[Record]) -> Mapping[TraceKey, Trace]:
    """Every value and diagnostic in some results or readings."""
    rows = defaultdict(list)
    classes = defaultdict(set)
    unnamed = defaultdict(list)  # bad results of format 1, which do not list their values
    for record in sorted(records, key=lambda record: record.time):
        body, time, position = record.body, record.time / 1e6, record.position
        source = (record.kind, body.get("model"), body.get("point"))
        values, units, intervals = body["values"], body.get("units", {}), body.get("intervals", {})
        statuses = body.get("statuses") or dict.fromkeys(values, body["status"])
        if not statuses:
            unnamed[source].append((time, position, BAD, nan, nan, nan, 0))
        for name, status in statuses.items():
            key, value = (*source, name, units.get(name), False), values.get(name, nan)
            if isinstance(value, str):
                classes[key].add(value)
                value = _code(value)
            low, high = intervals.get(name, (nan, nan))
            rows[key].append((time, position, STATUSES.index(status), value, low, high, 0))
        for name, share in body.get("diagnostics", {}).items():
            key = (*source[:2], None, name, None, True)  # all points share the instrument's drift
            rows[key].append((time, position, GOOD, share, nan, nan, 0))
    rows |= {(*source, "", None, False): found for source, found in unnamed.items()}
    traces = {}
    for key, found in rows.items():
        with np.errstate(over="ignore"):
            samples = np.array(found, SAMPLE)
        samples["until"] = samples["time"] + _longest_spacing(samples["time"])
        if TraceKey(*key).diagnostic:
            samples["value"] = np.fmin(samples["value"], CEILING)
            samples["low"] = _running_mean(samples["value"])
        traces[TraceKey(*key)] = Trace(samples, sorted(classes[key]))
    return traces


def _longest_spacing(times: NDArray[np.float64]) -> NDArray[np.float64] | float:
    """For each time, how long the next may take without counting as a pause."""
    if len(times) <= 2:
        return SHORTEST_PAUSE
    spacings = np.pad(np.diff(times), (NEIGHBOURS, NEIGHBOURS + 1), "reflect")
    usual = np.sort(sliding_window_view(spacings, 2 * NEIGHBOURS + 1))[:, NEIGHBOURS]
    return np.maximum(PAUSE * usual, SHORTEST_PAUSE)


def _running_mean(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Smooth values. The first few take the first whole mean, so that no piece has a jump."""
    means = sliding_window_view(values, min(SMOOTHING, len(values))).mean(axis=1)
    return np.pad(means, (len(values) - len(means), 0), "edge")
