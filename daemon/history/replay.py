"""Runs a model over journalled spectra, beside the results that were given at the time."""

import dataclasses
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, tee

from specvigil.analysis.model import Model
from specvigil.common.quantities import STATUSES, conversion_factor
from specvigil.daemon.events import Result
from specvigil.daemon.journal.reader import JournalReader, Span
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.memory import InstrumentMemory
from specvigil.daemon.processing.pipeline import analysis
from specvigil.daemon.state import State
from specvigil.daemon.station import LoadedInstrument

BATCH = 256  # spectra that a model calculates at once


@dataclass(frozen=True, slots=True)
class Replayed:
    """A model's result for a journalled spectrum, and the values that were published for it."""

    result: Result
    live: dict[str, float | str]  # in the result's units


def analyse_again(
    measurements: Iterable[Measurement], model: Model, instrument: LoadedInstrument, state: State
) -> Iterator[Result]:
    """What a model gives for journalled measurements, through the daemon's own pipeline."""
    trial = dataclasses.replace(instrument, models=[model], shadows=[])
    processors = analysis(trial, InstrumentMemory(trial, state, replaying=True))
    copies = (dataclasses.replace(journalled, results=[]) for journalled in measurements)
    while batch := list(islice(copies, BATCH)):
        for processor in processors:
            processor.process_all(batch)
        for measurement in batch:
            result = next(result for result in measurement.results if result.model == model.name)
            result.run = measurement.run
            yield result


def replay(
    reader: JournalReader, span: Span, model: Model, instrument: LoadedInstrument
) -> Iterator[Replayed]:
    """Run a model over a span. The live values are those of the model of its name, or another's."""
    journalled = reader.measurements(span)
    first = next(journalled, None)
    if first is None:
        return
    numbered, measurements = tee(chain([first], journalled))
    results = analyse_again((each for _, each in measurements), model, instrument, reader.state())
    # Results are kept far longer than spectra, so most of them need not be decoded.
    recent = reader.results(span, from_spectrum=first[0])
    published = ((number, live) for number, live in recent if number is not None)
    ahead = next(published, None)
    for (number, _), result in zip(numbered, results, strict=True):
        live: dict[str, float | str] = {}
        while ahead and ahead[0] <= number:
            if ahead[0] == number:
                values = _comparable(ahead[1], result)
                live = live | values if ahead[1].model == model.name else values | live
            ahead = next(published, None)
        yield Replayed(result, live)


def _comparable(live: Result, result: Result) -> dict[str, float | str]:
    """The live values that the result also has, converted to its units where both state one."""
    values: dict[str, float | str] = {}
    for name, value in live.prediction.values.items():
        if name not in result.prediction.statuses:
            continue
        unit, wanted = live.prediction.units.get(name), result.prediction.units.get(name)
        if isinstance(value, str) or not (unit and wanted):
            values[name] = value
        elif factor := conversion_factor(unit, wanted):
            values[name] = value * factor
    return values


@dataclass
class _Agreement:
    pairs: int = 0
    same_class: int | None = None
    difference: float = 0.0
    square: float = 0.0
    unit: str = ""


def comparison(replayed: Iterable[Replayed]) -> Iterator[str]:
    """Say in a few lines how a replay's results compare with the live ones."""
    statuses: Counter[str] = Counter()
    targets: dict[str, _Agreement] = defaultdict(_Agreement)
    examples: dict[str, str] = {}
    for each in replayed:
        prediction = each.result.prediction
        statuses[prediction.status] += 1
        if prediction.reasons:
            examples[prediction.status] = "; ".join(prediction.reasons)
        for name, then in each.live.items():
            value = prediction.values.get(name)
            if isinstance(value, str) and isinstance(then, str):
                targets[name].same_class = (targets[name].same_class or 0) + (value == then)
            elif isinstance(value, float) and not isinstance(then, str):
                targets[name].difference += value - then
                targets[name].square += (value - then) ** 2
                targets[name].unit = f" {prediction.units.get(name, '')}".rstrip()
            else:
                continue
            targets[name].pairs += 1
    counted = ", ".join(f"{statuses[status]:,} {status}" for status in STATUSES)
    yield f"{statuses.total():,} spectra: {counted}"
    yield from (f"  the last {status} one: {reasons}" for status, reasons in examples.items())
    for name, found in targets.items():
        pairs = found.pairs
        if found.same_class is not None:
            yield f"{name}: the same as live in {found.same_class / pairs:.1%} of {pairs:,}"
        else:
            mean, rms = found.difference / pairs, math.sqrt(found.square / pairs)
            yield (
                f"{name}: differs from {pairs:,} live values by {mean:+.4g}{found.unit}, "
                f"RMS {rms:.4g}{found.unit}"
            )
