"""Runs a model over journalled spectra, beside the results that were given at the time."""

import dataclasses
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime

from specvigil.analysis.model import Model
from specvigil.daemon import memory
from specvigil.daemon.journal.reader import JournalReader, Span
from specvigil.daemon.loading import InstrumentPlan
from specvigil.daemon.processing.attached_readings import RecentReadings
from specvigil.daemon.processing.pipeline import Instrument
from specvigil.daemon.records import Body, stamp
from specvigil.spectra.spectrum import Spectrum


def replay(reader: JournalReader, span: Span, model: Model, plan: InstrumentPlan) -> Iterator[Body]:
    """Results with `live`: each target as the model of this name gave it, or else another."""
    dry = memory.recall(reader.state(), span.instrument or "", "dry", memory.spectrum_from_json)
    settings = plan.settings.model_copy(update={"reference": None})  # it was applied at the time
    trial = dataclasses.replace(plan, settings=settings, models=[model], shadows=[])
    instrument = Instrument(trial, RecentReadings())
    results = reader.results_by_spectrum(span)
    ahead = next(results, None)
    for number, spectrum in reader.spectra(span):
        live: Body = {}
        while ahead and ahead[0] <= number:
            if ahead[0] == number:
                then = ahead[1].body
                live = (
                    live | then["values"] if then["model"] == model.name else then["values"] | live
                )
            ahead = next(results, None)
        assert spectrum.time
        point = spectrum.point
        then_dry = _dry_at(dry, point, spectrum.time)
        instrument.dry = {point or "": then_dry} if then_dry else {}
        prediction = instrument.measure(spectrum).outcomes[0].prediction
        yield {
            "time": stamp(spectrum.time),
            "instrument": span.instrument,
            "id": spectrum.id,
            **({"point": point} if point else {}),
            "model": model.name,
            "model_version": model.version,
            **prediction.fields(),
            "live": {target: live[target] for target in model.targets if target in live},
        }


def _dry_at(
    dry: dict[tuple[str, ...], Spectrum], point: str | None, time: datetime
) -> Spectrum | None:
    taken = [dry[key] for key in sorted(dry) if key[0] == (point or "")]
    return next((s for s in reversed(taken) if s.time and s.time <= time), None)


def comparison(results: Iterator[Body]) -> Iterator[str]:
    statuses: Counter[str] = Counter()
    sums: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    examples: dict[str, str] = {}
    for result in results:
        statuses[result["status"]] += 1
        if result["reasons"]:
            examples[result["status"]] = "; ".join(result["reasons"])
        for target, then in result["live"].items():
            value = result["values"].get(target)
            if type(value) is not type(then):
                continue
            sums[target]["pairs"] += 1
            if isinstance(then, str):
                sums[target]["same"] += value == then
            else:
                sums[target]["difference"] += value - then
                sums[target]["square"] += (value - then) ** 2
    counted = ", ".join(f"{statuses[status]:,} {status}" for status in ("good", "uncertain", "bad"))
    yield f"{statuses.total():,} spectra: {counted}"
    yield from (f"  the last {status} one: {reasons}" for status, reasons in examples.items())
    for target, total in sums.items():
        pairs = int(total["pairs"])
        if "same" in total:
            yield f"{target}: the same as live in {total['same'] / pairs:.1%} of {pairs:,}"
        else:
            mean, rms = total["difference"] / pairs, math.sqrt(total["square"] / pairs)
            yield f"{target}: differs from {pairs:,} live values by {mean:+.4g}, RMS {rms:.4g}"
