"""Pairs laboratory values with the analyser's results, keeps the pairs, and checks the model."""

import dataclasses
import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from specvigil.analysis.maintenance.laboratory import (
    LaboratoryCheck,
    check_against_laboratory,
    corrected,
)
from specvigil.analysis.model import Model
from specvigil.analysis.prediction import Prediction
from specvigil.common.errors import InputError
from specvigil.daemon.events import Result
from specvigil.daemon.history import changes
from specvigil.daemon.history.replay import analyse_again
from specvigil.daemon.journal.reader import JournalReader, Span
from specvigil.daemon.records import Body, nanoseconds, now, stamp
from specvigil.daemon.state import LABORATORY_PAIRS, Change, State
from specvigil.daemon.station import LoadedInstrument, LoadedStation
from specvigil.spectra.samples import fold
from specvigil.spectra.table import read_table

log = logging.getLogger(__name__)
MOST_LISTED = 20


@dataclass(frozen=True)
class Analysis:
    """What the laboratory found in one sample."""

    place: str  # for messages
    time: datetime | None
    sample: str | None
    point: str | None
    values: dict[str, float]


@dataclass(frozen=True)
class Pair:
    """One laboratory value, and what the analyser gave for the same sample."""

    model: str
    target: str
    label: str
    version: str
    analyser: float
    laboratory: float
    time: str | None = None
    id: str | None = None
    point: str | None = None


@dataclass(frozen=True)
class LaboratoryOutcome:
    """What was entered or removed, and how the model compares with all the pairs."""

    changes: list[str]
    checks: list[LaboratoryCheck]


def enter_and_check(
    station: LoadedStation,
    reader: JournalReader,
    instrument: LoadedInstrument,
    model: Model,
    analyses: Sequence[Analysis] = (),
    forget: Sequence[str] = (),
    within: float = 300,
) -> LaboratoryOutcome:
    """Keep new laboratory values, forget those of some labels, and check the model on the rest."""
    state = reader.state()
    entered = _pair(reader, instrument, model, analyses, within)
    known = kept_pairs(state, instrument.name, model.name) | entered
    if unknown := set(forget) - {pair.label for pair in known.values()}:
        raise InputError(f"no pair has the label {min(unknown)!r}. `export` can list them")
    removed = {key: pair for key, pair in known.items() if pair.label in forget}
    kept = [pair for key, pair in sorted(known.items()) if key not in removed]
    checks = _checks(reader, state, instrument, model, kept)
    notes = []
    for verb, pairs in (("entered", entered), ("removed", removed)):
        if pairs:
            notes.append(f"{verb} for {model.name} on {instrument.name}: {_listing(pairs)}")
            saved: Change = {k: _saved(p) if verb == "entered" else None for k, p in pairs.items()}
            changes.note(station.settings.station, "laboratory", notes[-1], saved)
    return LaboratoryOutcome(notes, checks)


def accept_corrections(station: LoadedStation, model: Model, checks: list[LaboratoryCheck]) -> str:
    """Swap in a new version of a model, with the corrections that the checks propose."""
    revised = model
    for check in checks:
        if check.proposes:
            revised = corrected(revised, dataclasses.replace(check, version=revised.version))
    if revised is model:
        raise InputError("no correction is proposed, so there is none to accept")
    return changes.put_correction_into_service(station, model, revised)


def _numeric_targets(model: Model) -> list[str]:
    if not (targets := [target for target in model.targets if target not in model.classes]):
        raise InputError(f"{model.name} gives only classes, and a laboratory check is of amounts")
    return targets


def typed_analysis(
    entries: list[str], time: datetime | None, sample: str | None, point: str | None, model: Model
) -> Analysis:
    """One sample's values, each written as TARGET=NUMBER."""
    if not entries or not (time or sample):
        raise InputError(
            "give a value, and the time or the sample that it belongs to",
            options=("value", "time", "sample"),
        )
    targets, values = {fold(target): target for target in _numeric_targets(model)}, {}
    for entry in entries:
        name, _, number = entry.rpartition("=")
        try:
            values[targets[fold(name)]] = value = float(number)
        except (KeyError, ValueError):
            value = math.nan
        if not math.isfinite(value):
            raise InputError(
                f"{entry}: write TARGET=NUMBER, with a decimal point and no separators. "
                f"The targets are: {', '.join(targets.values())}"
            )
    return Analysis(sample or str(time), time, sample, point, values)


def read_analyses(path: Path, model: Model) -> list[Analysis]:
    """The rows of a laboratory's table."""
    table, targets = read_table(path), _numeric_targets(model)
    names = {target: name for target in targets if (name := table.find(target))}
    if not names or not (table.has_ids or table.time_columns()):
        wanted = ", ".join(targets)
        raise InputError(f"{path}: it needs a column `time` or `id`, and one or more of {wanted}")
    values: list[dict[str, float]] = [{} for _ in table.ids]
    for target, name in names.items():
        filled = table.filled(name).nonzero()[0].tolist()
        for row, value in zip(filled, table.take(filled).numbers(name), strict=True):
            values[row][target] = float(value)
    points, analyses = table.find("point"), []
    for row, time in enumerate(table.times(need_clock=True)):
        # Beside a time, an id is more likely the laboratory's own number for the bottle.
        sample = table.ids[row] if table.has_ids and not time else None
        if not (time or sample):
            raise InputError(f"{table.place(row)}: it has no time. Fill it in")
        point = table.columns[points][row] if points else None
        analyses.append(Analysis(table.place(row), time, sample, point or None, values[row]))
    return analyses


def _pair(
    reader: JournalReader,
    instrument: LoadedInstrument,
    model: Model,
    analyses: Sequence[Analysis],
    within: float,
) -> dict[str, Pair]:
    """The pairs, by their keys in the journal's state. Entering a value again replaces it."""
    named: dict[str | None, list[Result]] = {a.sample: [] for a in analyses if not a.time}
    for _, result in reader.results(Span(instrument.name)) if named else ():
        if result.id in named:
            named[result.id].append(result)
    pairs: dict[str, Pair] = {}
    state = reader.state()
    for analysis in analyses:
        if analysis.time and analysis.time > now() + timedelta(minutes=1):
            raise InputError(f"{analysis.place}: that time is yet to come. Check it, and its zone")
        if analysis.time:
            reach = timedelta(seconds=within)
            span = Span(instrument.name, analysis.time - reach, analysis.time + reach)
            result = _choose(analysis, [each for _, each in reader.results(span)], model)
        else:
            result = _choose(analysis, named[analysis.sample], model)
        prediction = _by_version(reader, state, instrument, model, result)
        for target, value in analysis.values.items():
            if prediction.statuses[target] != "good":  # its error would pass for the model's bias
                why = "; ".join(prediction.reasons)
                log.warning("%s: left out, since its result is in doubt: %s", analysis.place, why)
                continue
            key = LABORATORY_PAIRS.key(instrument.name, model.name, f"{result.seq:012}", target)
            time = stamp(result.time)
            if key in pairs:
                raise InputError(
                    f"{analysis.place}: an earlier row gives {target} for the same result, of "
                    f"{time}. Keep one row, or their mean"
                )
            label, found = analysis.sample or time, float(prediction.values[target])
            pairs[key] = Pair(
                model.name,
                target,
                label,
                model.version,
                found,
                value,
                time,
                result.id,
                result.point,
            )
    return pairs


def _by_version(
    reader: JournalReader, state: State, instrument: LoadedInstrument, model: Model, result: Result
) -> Prediction:
    """A result as this version gives it: laboratories answer days later, and models change."""
    if result.model_version == model.version:
        return result.prediction
    at_that_time = reader.measurements(Span(instrument.name, result.time, result.time))
    spectra = [
        each
        for _, each in at_that_time
        if (each.time, each.spectrum.id, each.spectrum.point)
        == (result.time, result.id, result.point)
    ]
    again = next(analyse_again(spectra, model, instrument, state), None)
    gone = "it is another version's, whose spectrum is gone"
    return again.prediction if again else model.refusal([gone])


def _choose(analysis: Analysis, results: list[Result], model: Model) -> Result:
    usable = [
        result
        for result in results
        if result.model == model.name
        and analysis.values.keys() <= result.prediction.values.keys()
        and analysis.point in (None, result.point)
        and analysis.sample in (None, result.id)
    ]
    if not usable:
        raise InputError(
            f"{analysis.place}: {model.name} has no value for it in the journal. "
            "Check the time and its zone, or the sample's name, or widen the search",
            options=("within",),
        )
    if len({result.point for result in usable}) > 1:
        raise InputError(f"{analysis.place}: it could be any of several points. Name the point")
    if (time := analysis.time) is None:
        if len(usable) > 1:
            raise InputError(f"{analysis.place}: {len(usable)} results have that id. Give its time")
        return usable[0]
    return min(usable, key=lambda result: abs(result.time - time))


def in_words(check: LaboratoryCheck) -> Iterator[str]:
    """A check as lines for a terminal."""
    found: dict[str, Any] = check.summary()
    figures = f"bias {found['bias']:+,.6g}, RMS {found['rmse']:,.6g}"
    yield f"{check.target} (pairs: {check.kept.sum()}): {figures}. {check.advice}"
    for n in (~check.kept).nonzero()[0].tolist():
        values = f"analyser {check.analyser[n]:,.6g}, laboratory {check.laboratory[n]:,.6g}"
        yield f"  left out, as too far from the rest: {check.labels[n]} ({values})"


def _listing(pairs: Mapping[str, Pair]) -> str:
    words = [
        f"{p.target} of {p.label} (analyser {p.analyser:,.6g}, laboratory {p.laboratory:,.6g})"
        for p in list(pairs.values())[:MOST_LISTED]
    ]
    return "; ".join([*words, f"{len(pairs)} in all"] if len(pairs) > MOST_LISTED else words)


def _saved(pair: Pair) -> Body:
    """The model and the target are in the key."""
    return {k: v for k, v in dataclasses.asdict(pair).items() if k not in ("model", "target")}


def kept_pairs(state: State, instrument: str, model: str | None = None) -> dict[str, Pair]:
    """An instrument's pairs by their keys, oldest first."""
    return {
        LABORATORY_PAIRS.key(instrument, *names): Pair(names[0], names[2], **saved)
        for names, saved in sorted(LABORATORY_PAIRS.entries(state, instrument).items())
        if model in (None, names[0])
    }


def exported(state: State, instruments: Iterable[str], span: Span) -> list[Body]:
    """The pairs of a span, as rows."""
    chosen, first, last = span.values()
    return [
        {"instrument": name, **dataclasses.asdict(pair)}
        for name in ([chosen] if chosen else instruments)
        for pair in kept_pairs(state, name).values()
        if not pair.time or first <= nanoseconds(datetime.fromisoformat(pair.time)) <= last
    ]


def _checks(
    reader: JournalReader,
    state: State,
    instrument: LoadedInstrument,
    model: Model,
    pairs: list[Pair],
) -> list[LaboratoryCheck]:
    """Check this version on every pair for which it has a good result."""
    usable: dict[str, list[tuple[float, Pair]]] = defaultdict(list)
    for pair in pairs:
        time = datetime.fromisoformat(pair.time) if pair.time else now()
        given = Prediction("good", values={pair.target: pair.analyser})
        then = Result(
            instrument.name, given, model.name, pair.version, pair.id, pair.point, time=time
        )
        prediction = _by_version(reader, state, instrument, model, then)
        if prediction.statuses.get(pair.target) == "good":
            usable[pair.target].append((float(prediction.values[pair.target]), pair))
    return [
        check_against_laboratory(
            model,
            target,
            [value for value, _ in rows],
            [pair.laboratory for _, pair in rows],
            [pair.label for _, pair in rows],
        )
        for target, rows in usable.items()
    ]
