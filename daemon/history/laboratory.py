"""Pairs laboratory values with the analyser's results, and keeps the pairs."""

import logging
import math
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from specvigil.analysis.maintenance.laboratory import LaboratoryCheck, check_against_laboratory
from specvigil.analysis.model import Model
from specvigil.common.errors import InputError
from specvigil.daemon import memory
from specvigil.daemon.history.replay import replay
from specvigil.daemon.journal.reader import JournalReader, Span
from specvigil.daemon.loading import InstrumentPlan
from specvigil.daemon.records import Body, from_nanoseconds, nanoseconds, now, parse_time
from specvigil.spectra.samples import fold
from specvigil.spectra.table import read_table

log = logging.getLogger(__name__)
WHICH = ("time", "id", "point")  # what ties a result to its spectrum


@dataclass(frozen=True)
class Analysis:
    """What the laboratory found in one sample."""

    place: str  # for messages
    time: datetime | None
    sample: str | None
    point: str | None
    values: dict[str, float]


def _numeric_targets(model: Model) -> list[str]:
    if not (targets := [target for target in model.targets if target not in model.classes]):
        raise InputError(f"{model.name} gives only classes, and a laboratory check is of amounts")
    return targets


def typed_analysis(
    entries: list[str], time: str | None, sample: str | None, point: str | None, model: Model
) -> Analysis:
    if not entries or not (time or sample):
        raise InputError("give --value, and --time or --sample to say what it belongs to")
    targets, values = {fold(target): target for target in _numeric_targets(model)}, {}
    for entry in entries:
        name, _, number = entry.rpartition("=")
        try:
            values[targets[fold(name)]] = value = float(number)
        except (KeyError, ValueError):
            value = math.nan
        if not math.isfinite(value):
            raise InputError(
                f"--value {entry}: write TARGET=NUMBER, with a decimal point and no separators. "
                f"The targets are: {', '.join(targets.values())}"
            )
    when = parse_time(time, "--time") if time else None
    return Analysis(sample or str(time), when, sample, point, values)


def read_analyses(path: Path, model: Model) -> list[Analysis]:
    table, targets = read_table(path), _numeric_targets(model)
    names = {target: name for target in targets if (name := table.find(target))}
    if not names or not (table.has_ids or table.find("time")):
        wanted = ", ".join(targets)
        raise InputError(f"{path}: it needs a column `time` or `id`, and one or more of {wanted}")
    values: list[dict[str, float]] = [{} for _ in table.ids]
    for target, name in names.items():
        filled = table.filled(name).nonzero()[0].tolist()
        for row, value in zip(filled, table.take(filled).numbers(name), strict=True):
            values[row][target] = float(value)

    def cell(name: str, row: int) -> str | None:
        column = table.find(name)
        return (table.columns[column][row] or None) if column else None

    analyses = []
    for row, found in enumerate(values):
        place, time = table.place(row), cell("time", row)
        # Beside a time, an id is more likely the laboratory's own number for the bottle.
        sample = table.ids[row] if table.has_ids and not time else None
        if not (time or sample):
            raise InputError(f"{place}: it has no time. Fill it in")
        when = parse_time(time, place) if time else None
        analyses.append(Analysis(place, when, sample, cell("point", row), found))
    return analyses


def pair(
    reader: JournalReader,
    plan: InstrumentPlan,
    model: Model,
    analyses: list[Analysis],
    within: float,
) -> dict[str, Body]:
    """The pairs, by their keys in the journal's state. Entering a value again replaces it."""
    instrument, pairs = plan.settings.name, dict[str, Body]()
    for analysis in analyses:
        if analysis.time and analysis.time > now() + timedelta(minutes=1):
            raise InputError(f"{analysis.place}: that time is yet to come. Check it, and its zone")
    found = _candidates(reader, instrument, model, analyses, within)
    chosen = [_choose(analysis, results, model) for analysis, results in found]
    for analysis, result in zip(analyses, _by_version(reader, plan, model, chosen), strict=True):
        if result["status"] != "good":  # its error would pass for the model's bias
            why = "; ".join(result["reasons"])
            log.warning("%s: left out, since its result is in doubt: %s", analysis.place, why)
            continue
        for target, value in analysis.values.items():
            key = memory.key(instrument, "laboratory", model.name, f"{result['seq']:012}", target)
            if key in pairs:
                raise InputError(
                    f"{analysis.place}: an earlier row gives {target} for the same result, of "
                    f"{result['time']}. Keep one row, or their mean"
                )
            pairs[key] = {
                **{name: result.get(name) for name in WHICH},
                "label": analysis.sample or result["time"],
                "version": result["model_version"],
                "analyser": result["values"][target],
                "laboratory": value,
            }
    return pairs


def _candidates(
    reader: JournalReader, instrument: str, model: Model, analyses: list[Analysis], within: float
) -> Iterable[tuple[Analysis, list[Body]]]:
    """For each analysis, the results near its time or with its name, in one pass."""
    found: list[list[Body]] = [[] for _ in analyses]
    timed = sorted((nanoseconds(a.time), n) for n, a in enumerate(analyses) if a.time)
    named = defaultdict(list)
    for number, analysis in enumerate(analyses):
        if not analysis.time:
            named[analysis.sample].append(number)
    span, reach = Span(instrument), int(within * 1e9)
    if timed and not named:
        first, last = map(from_nanoseconds, (timed[0][0] - reach, timed[-1][0] + reach))
        span = Span(instrument, first, last)
    for record in reader.records("result", span) if analyses else ():
        near = timed[
            bisect(timed, (record.time - reach,)) : bisect(timed, (record.time + reach + 1,))
        ]
        if (near or named) and (result := record.body)["model"] == model.name:
            for number in (*(n for _, n in near), *named.get(result["id"], ())):
                found[number].append(result)
    return zip(analyses, found, strict=True)


def _by_version(
    reader: JournalReader, plan: InstrumentPlan, model: Model, results: list[Body]
) -> list[Body]:
    """The results as this version gives them: laboratories answer days later, and models change."""

    def which(result: Body) -> tuple[object, ...]:
        return tuple(map(result.get, WHICH))

    other = {r["time"] for r in results if r["model_version"] != model.version and "time" in r}
    span = Span(plan.settings.name, moments=[datetime.fromisoformat(t) for t in other])
    again = {which(r): r for r in replay(reader, span, model, plan)} if other else {}
    gone = {"status": "bad", "reasons": ["it is another version's, whose spectrum is gone"]}
    return [
        r if r["model_version"] == model.version else r | again.get(which(r), gone) for r in results
    ]


def _choose(analysis: Analysis, results: list[Body], model: Model) -> Body:
    usable = [
        result
        for result in results
        if analysis.values.keys() <= result["values"].keys()
        and analysis.point in (None, result.get("point"))
        and analysis.sample in (None, result["id"])
    ]
    if not usable:
        raise InputError(
            f"{analysis.place}: {model.name} has no value for it in the journal. "
            "Check the time and its zone, or the sample's name; --within widens the search"
        )
    if len({result.get("point") for result in usable}) > 1:
        raise InputError(f"{analysis.place}: it could be any of several points. Name the point")
    if (time := analysis.time) is None:
        if len(usable) > 1:
            raise InputError(f"{analysis.place}: {len(usable)} results have that id. Give its time")
        return usable[0]
    return min(usable, key=lambda result: abs(datetime.fromisoformat(result["time"]) - time))


def in_words(check: LaboratoryCheck) -> Iterator[str]:
    found: dict[str, Any] = check.summary()
    figures = f"bias {found['bias']:+,.6g}, RMS {found['rmse']:,.6g}"
    yield f"{check.target} (pairs: {check.kept.sum()}): {figures}. {check.advice}"
    for n in (~check.kept).nonzero()[0].tolist():
        values = f"analyser {check.analyser[n]:,.6g}, laboratory {check.laboratory[n]:,.6g}"
        yield f"  left out, as too far from the rest: {check.labels[n]} ({values})"


def listing(pairs: list[Body]) -> str:
    words = "{target} of {label} (analyser {analyser:,.6g}, laboratory {laboratory:,.6g})"
    return "; ".join(map(words.format_map, pairs[:20])) + f"; {len(pairs)} in all" * (
        len(pairs) > 20
    )


def kept_pairs(
    state: Mapping[str, Any], instrument: str, model: str | None = None
) -> dict[str, Body]:
    """By their keys, oldest first."""
    return {
        memory.key(instrument, "laboratory", *names): {
            "model": names[0],
            "target": names[2],
            **kept,
        }
        for names, kept in sorted(memory.recall(state, instrument, "laboratory").items())
        if model in (None, names[0])
    }


def exported(state: Mapping[str, Any], instruments: Iterable[str], span: Span) -> list[Body]:
    chosen, first, last = span.values()
    return [
        {"instrument": name, **kept}
        for name in ([chosen] if chosen else instruments)
        for kept in kept_pairs(state, name).values()
        if "time" not in kept or first <= nanoseconds(datetime.fromisoformat(kept["time"])) <= last
    ]


def labelled(pairs: Mapping[str, Body], labels: list[str]) -> list[str]:
    for label in set(labels) - {kept["label"] for kept in pairs.values()}:
        raise InputError(f"no pair has the label {label!r}. `export --kind laboratory` lists them")
    return [key for key, kept in pairs.items() if kept["label"] in labels]


def checks(
    reader: JournalReader, plan: InstrumentPlan, model: Model, pairs: list[Body]
) -> list[LaboratoryCheck]:
    """Of this version, on every pair for which it has a good result."""
    then = [
        {"model_version": p["version"], "status": "good", "values": {p["target"]: p["analyser"]}}
        | p
        for p in pairs
    ]
    columns: dict[str, list[Body]] = defaultdict(list)
    for kept in _by_version(reader, plan, model, then):
        if kept["status"] == "good" and kept["target"] in kept["values"]:
            columns[kept["target"]].append(kept)
    return [
        check_against_laboratory(
            model,
            target,
            [kept["values"][target] for kept in usable],
            [kept["laboratory"] for kept in usable],
            [kept["label"] for kept in usable],
        )
        for target, usable in columns.items()
    ]
