"""Sums up a span of the journal: its values, health, alarms, checks and actions."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.ndimage import median_filter, rank_filter

from specvigil.common.errors import InputError
from specvigil.common.quantities import STATUSES, Status
from specvigil.config.station import Priority
from specvigil.daemon.catalogue import is_average
from specvigil.daemon.events import AlarmChange, Audit, CheckResult, Event, Health, Result
from specvigil.daemon.journal.decoding import decode
from specvigil.daemon.journal.reader import JournalReader, Span
from specvigil.daemon.processing.pace import LEAST_PATIENCE, MISSES
from specvigil.daemon.recorder import HEARTBEAT
from specvigil.daemon.records import now
from specvigil.spectra.spectrum import Floats

E = TypeVar("E", bound=Event)
SHIFT = timedelta(hours=8)
LOOK_BACK = timedelta(hours=1)  # for what already stood at the start
NOT_RUNNING = "not running"
GAPS_COMPARED = 21  # neighbouring gaps between results, whose median is the usual one
# A stream is measured in bursts. A pause is part of its pace if so many gaps nearby are as long.
PAUSES, GAPS_SEARCHED = 3, 201
TREND_STEPS = 240


class Source(NamedTuple):
    """Which value is meant. One whose unit changed within the span counts as two."""

    instrument: str
    model: str | None
    point: str | None
    name: str
    unit: str | None


class Extreme(NamedTuple):
    """The lowest or the highest good value, and when it was first measured."""

    value: float
    time: datetime


@dataclass(frozen=True)
class ValueSummary:
    """One value over the span. The mean, extremes, classes and trend are of good results alone."""

    source: Source
    counts: dict[Status, int]
    availability: float  # per cent of the span for which it was good and current
    classes: Counter[str]
    mean: float | None = None
    lowest: Extreme | None = None
    highest: Extreme | None = None
    trend: Floats | None = None  # the mean in each of some even steps; NaN where there is none


@dataclass
class AlarmSpell:
    """One time that an alarm stood. A time is None if it does not lie within the span."""

    instrument: str
    name: str
    point: str | None
    priority: Priority
    message: str
    rose: datetime | None
    acknowledged: datetime | None = None
    cleared: datetime | None = None


@dataclass(frozen=True)
class Shift:
    """All that a shift report says."""

    since: datetime
    until: datetime
    values: list[ValueSummary]
    averages: list[Result]
    health: dict[str, dict[str, float]]  # per cent of the span, by instrument and state
    alarms: list[AlarmSpell]
    checks: list[CheckResult]
    actions: list[Audit]


@dataclass
class _Series:
    """One value's results, packed, as a month can hold millions."""

    times: "array[float]" = field(default_factory=lambda: array("d"))
    numbers: "array[float]" = field(default_factory=lambda: array("d"))
    statuses: "array[int]" = field(default_factory=lambda: array("b"))
    classes: Counter[str] = field(default_factory=Counter)


def summarise(reader: JournalReader, span: Span) -> Shift:
    """Sum up a span. It ends now at the latest, and is eight hours long unless it has a start."""
    until = min(span.until or now(), now())
    since = span.since or until - SHIFT
    if since >= until:
        raise InputError(
            "the span must begin in the past, and before its end", options=("since", "until")
        )
    instruments = list(reader.instruments())
    if span.instrument and span.instrument not in instruments:
        raise InputError(f"name the instrument, as one of: {', '.join(instruments)}")
    within = Span(span.instrument, since, until)
    wider = Span(span.instrument, since - LOOK_BACK, until)
    health: dict[str, list[Health]] = {span.instrument: []} if span.instrument else {}
    for event in _events(reader, "health", Health, wider):
        health.setdefault(event.instrument, []).append(event)
    series, averages = _read_values(reader, wider, since)
    start, end = since.timestamp(), until.timestamp()
    values = (
        _summary(source, each, health.get(source.instrument, []), start, end)
        for source, each in series.items()
    )
    return Shift(
        since,
        until,
        [value for value in values if sum(value.counts.values())],
        averages,
        {name: _shares(health.get(name, []), start, end) for name in health or instruments},
        _spells(_events(reader, "alarm", AlarmChange, wider), since),
        list(_events(reader, "check", CheckResult, within)),
        list(_events(reader, "audit", Audit, within)),
    )


def _events(reader: JournalReader, kind: str, type: type[E], span: Span) -> Iterator[E]:
    return (event for event in map(decode, reader.records(kind, span)) if isinstance(event, type))


def _read_values(
    reader: JournalReader, span: Span, since: datetime
) -> tuple[dict[Source, _Series], list[Result]]:
    found: dict[Source, _Series] = defaultdict(_Series)
    averages = []
    for kind in ("result", "reading"):
        for result in _events(reader, kind, Result, span):
            if is_average(result.model):
                if result.time > since:
                    averages.append(result)
                continue
            prediction, time = result.prediction, result.time.timestamp()
            for name, status in prediction.statuses.items():
                unit, value = prediction.units.get(name), prediction.values.get(name, np.nan)
                series = found[Source(result.instrument, result.model, result.point, name, unit)]
                series.times.append(time)
                series.statuses.append(STATUSES.index(status))
                series.numbers.append(np.nan if isinstance(value, str) else value)
                if isinstance(value, str) and status == "good" and result.time >= since:
                    series.classes[value] += 1
    return found, averages


def _summary(
    source: Source, series: _Series, health: list[Health], start: float, end: float
) -> ValueSummary:
    order = np.argsort(series.times, kind="stable")
    times, numbers, statuses = (
        np.asarray(column)[order] for column in (series.times, series.numbers, series.statuses)
    )
    good, inside = statuses == STATUSES.index("good"), times >= start
    counts = {name: int(np.sum(statuses[inside] == code)) for code, name in enumerate(STATUSES)}
    availability = _share(
        times[good], _current_until(times, health, bool(source.point))[good], start, end
    )
    used = good & inside & np.isfinite(numbers)
    if not used.any():
        return ValueSummary(source, counts, availability, series.classes)
    times, numbers = times[used], numbers[used]
    lowest, highest = (
        Extreme(float(numbers[at]), datetime.fromtimestamp(times[at], UTC))
        for at in (numbers.argmin(), numbers.argmax())
    )
    sums, number = (
        np.histogram(times, TREND_STEPS, (start, end), weights=weights)[0]
        for weights in (numbers, None)
    )
    trend = sums / np.where(number, number, np.nan)
    mean = float(numbers.mean())
    return ValueSummary(source, counts, availability, series.classes, mean, lowest, highest, trend)


def _current_until(times: Floats, health: list[Health], in_bursts: bool) -> Floats:
    """Find until when each result was current: the next, a function check, or going stale.

    The pace is taken from the results, as the station file may have changed since.
    """
    gaps = np.diff(times)
    lasts = np.full(len(times), LEAST_PATIENCE)
    if len(gaps) > 2:  # a lone gap may be an outage, and must not pass for the pace
        patience = MISSES * median_filter(gaps, GAPS_COMPARED)
        if in_bursts:
            pause = rank_filter(np.pad(gaps, GAPS_SEARCHED), -PAUSES, GAPS_SEARCHED)
            patience = np.maximum(patience, 1.5 * pause[GAPS_SEARCHED:-GAPS_SEARCHED])
        lasts = np.maximum(lasts, np.append(patience, patience[-1]))
    stale = times + lasts
    checks = np.sort([h.time.timestamp() for h in health if h.state == "function_check"] + [np.inf])
    until: Floats = np.minimum.reduce(
        [stale, np.append(times[1:], np.inf), checks[np.searchsorted(checks, times, "right")]]
    )
    return until


def _share(starts: Floats, ends: Floats, start: float, end: float) -> float:
    """The per cent of a span that some stretches of time take up."""
    lengths = np.clip(ends, start, end) - np.clip(starts, start, end)
    return float(100 * lengths.sum() / (end - start))


def _shares(health: list[Health], start: float, end: float) -> dict[str, float]:
    """The per cent of a span in each state of health.

    A running daemon repeats each instrument's health, so a longer silence means that none ran.
    """
    health = sorted(health, key=lambda event: event.time)
    times = np.array([event.time.timestamp() for event in health])
    ends = np.minimum(np.append(times[1:], np.inf), times + 1.5 * HEARTBEAT)
    states = np.array([event.state for event in health])
    shares: dict[str, float] = {}
    for state in dict.fromkeys(event.state for event in health):
        shares[state] = _share(times[states == state], ends[states == state], start, end)
    shares[NOT_RUNNING] = max(0.0, 100 - sum(shares.values()))
    return shares


def _spells(changes: Iterator[AlarmChange], since: datetime) -> list[AlarmSpell]:
    spells: list[AlarmSpell] = []
    last: dict[tuple[str, str, str | None], tuple[AlarmChange, AlarmSpell]] = {}
    for change in changes:
        key = (change.instrument, change.name, change.point)
        before, spell = last.get(key, (None, None))
        another = before and change.latched and change.message != before.message
        if change.active and (before is None or not before.active or another):
            if spell and not spell.cleared:
                spell.cleared = change.time
            rose = change.time if change.time >= since else None
            spells.append(spell := AlarmSpell(*key, change.priority, change.message, rose))
        if spell is None:
            continue
        last[key] = change, spell
        if change.acknowledged and before and not before.acknowledged and change.time >= since:
            spell.acknowledged = spell.acknowledged or change.time
        if not change.active:
            spell.cleared = spell.cleared or change.time
    return [spell for spell in spells if not spell.cleared or spell.cleared >= since]
