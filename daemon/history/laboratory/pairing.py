"""Pairs a laboratory's samples with the analyser's results, and says what to keep of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from specvigil.common.errors import InputError
from specvigil.common.quantities import format_value
from specvigil.daemon.events import NONPROCESS, Result
from specvigil.daemon.history.laboratory.pairs import Pair, keep_spectra, kept_pairs
from specvigil.daemon.history.laboratory.samples import LaboratorySample
from specvigil.daemon.history.laboratory.versions import PairsOfModel, with_result
from specvigil.daemon.journal.decoding import decode_result
from specvigil.daemon.journal.reader import Span
from specvigil.daemon.records import Record, nanoseconds, now, stamp
from specvigil.daemon.state import Change

WITHIN = 300.0  # seconds between a sample's time and its result's
MOST_LISTED = 20


@dataclass(frozen=True)
class Entered:
    """A change to the kept pairs, in words for the audit log and as the state to save."""

    detail: str
    keep: Change
    unpaired: list[str]  # a message for each sample that has no result


def enter(
    source: PairsOfModel,
    samples: Sequence[LaboratorySample],
    forget: Sequence[str] = (),
    within: float = WITHIN,
    bottle: bool = False,
) -> Entered:
    """Pair new samples, and remove the pairs of some labels. Nothing is saved yet.

    A `bottle` is a known gas or standard, measured during maintenance or a check.
    """
    name, model = source.instrument.name, source.model
    new, unpaired = _pair(source, samples, within, bottle)
    if unpaired and not new:
        raise InputError(unpaired[0], options=("within",))
    known = {pair.key(name): pair for pair in kept_pairs(source.state, name)} | new
    own = {key: pair for key, pair in known.items() if pair.model == model.name}
    if unknown := set(forget) - {pair.label for pair in own.values()}:
        raise InputError(f"no pair has the label {min(unknown)!r}. `export` can list them")
    removed = {key: pair for key, pair in own.items() if pair.label in forget}

    keep: Change = {key: pair.saved() for key, pair in new.items()} | dict.fromkeys(removed)
    spectra = {pair.number: found for pair in new.values() if (found := source.measurement(pair))}
    paired = {pair.number for key, pair in known.items() if key not in removed}
    keep |= keep_spectra(source.state, name, spectra, paired)
    details = [
        f"{verb} for {model.name} on {name}: {_listing(list(pairs.values()))}"
        for verb, pairs in (("entered", new), ("removed", removed))
        if pairs
    ]
    return Entered(". ".join(details), keep, unpaired)


def _pair(
    source: PairsOfModel, samples: Sequence[LaboratorySample], within: float, bottle: bool
) -> tuple[dict[str, Pair], list[str]]:
    name, model = source.instrument.name, source.model
    kind = NONPROCESS if bottle else "result"
    named: dict[str | None, list[Result]] = {each.id: [] for each in samples if not each.time}
    if named:  # a sample with no time is sought in the whole journal
        records = source.reader.records_of_samples(kind, Span(name), filter(None, named))
        for found in _results(source, records):
            named.setdefault(found.id, []).append(found)
    pairs: dict[str, Pair] = {}
    unpaired, units, reach = [], source.instrument.units_of(model), timedelta(seconds=within)
    for sample in samples:
        if sample.time and sample.time > now() + timedelta(minutes=1):
            raise InputError(f"{sample.place}: that time is yet to come. Check it, and its zone")
        if sample.time:
            span = Span(name, sample.time - reach, sample.time + reach)
            result = _choose(sample, list(_results(source, source.reader.records(kind, span))))
        else:
            result = _choose(sample, named[sample.id])
        if not result:
            unpaired.append(
                f"{sample.place}: {model.name} has no value for it in the journal. "
                "Check the time and its zone, or the sample's name, or widen the search"
            )
            continue
        time = stamp(result.time)
        number = f"{result.seq:012}" if result.seq else f"at{nanoseconds(result.time)}"
        for target, value in sample.values.items():
            pair = Pair(model.name, number, target, sample.id or time, "", None, value, time)
            pair = replace(pair, id=result.id, point=result.point, unit=units.get(target))
            if pair.key(name) in pairs:
                raise InputError(
                    f"{sample.place}: an earlier row gives {target} for the same result, of "
                    f"{time}. Keep one row, or their mean"
                )
            pair = with_result(pair, model, result.model_version or "", result.prediction)
            current = source.current(pair)
            # What the analyser gave at the time is worth keeping, if this version gives nothing.
            pairs[pair.key(name)] = pair if current.analyser is None else current
    return pairs, unpaired


def _results(source: PairsOfModel, records: Iterable[Record]) -> Iterator[Result]:
    for result in map(decode_result, records):
        if result.model == source.model.name and result.purpose != "purge":
            yield result


def _choose(sample: LaboratorySample, results: list[Result]) -> Result | None:
    """The result of a sample's id or the nearest to its time, and by choice one with its values."""
    results = [
        result
        for result in results
        if sample.point in (None, result.point) and sample.id in (None, result.id)
    ]
    valued = [each for each in results if sample.values.keys() <= each.prediction.values.keys()]
    results = valued or results
    if len({result.point for result in results}) > 1:
        raise InputError(f"{sample.place}: it could be any of several points. Name the point")
    if time := sample.time:
        return min(results, key=lambda result: abs(result.time - time), default=None)
    if len(results) > 1:
        raise InputError(f"{sample.place}: {len(results)} results have that id. Give its time")
    return results[0] if results else None


def _listing(pairs: list[Pair]) -> str:
    words = []
    for pair in pairs[:MOST_LISTED]:
        read = "none" if pair.analyser is None else format_value(pair.analyser, pair.unit)
        values = f"analyser {read}, laboratory {format_value(pair.laboratory, pair.unit)}"
        words.append(
            f"{pair.target} of {pair.label} ({values}{', in doubt' if pair.doubt else ''})"
        )
    return "; ".join([*words, f"{len(pairs)} in all"] if len(pairs) > MOST_LISTED else words)
