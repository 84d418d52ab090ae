"""Past zero and span checks, and the adjustment of a model that the last ones propose."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from specvigil.analysis.maintenance.corrections import adjusted
from specvigil.analysis.model import Model
from specvigil.common.errors import InputError
from specvigil.common.quantities import format_value
from specvigil.daemon.events import CheckResult
from specvigil.daemon.history import changes
from specvigil.daemon.journal.decoding import decode
from specvigil.daemon.journal.reader import JournalReader, Span
from specvigil.daemon.records import local_time, now
from specvigil.daemon.station import LoadedInstrument, LoadedStation

FRESH = timedelta(days=1)  # an older check says too little of the analyser as it is now
SPAN_FACTORS = (0.8, 1.25)  # beyond these, a leak or a wrong bottle is likelier than drift
LARGEST_ZERO = 0.05  # of the span gas's value, for the same reason


@dataclass(frozen=True)
class Adjustment:
    """What makes a value read both bottles truly: take `zero` away, and multiply by `factor`."""

    target: str
    zero: float
    factor: float


def read_checks(reader: JournalReader, instrument: LoadedInstrument) -> list[CheckResult]:
    """All of an instrument's checks that the journal holds, oldest first."""
    events = map(decode, reader.records("check", Span(instrument.name)))
    history = [event for event in events if isinstance(event, CheckResult)]
    if not history:
        raise InputError(f"no check of {instrument.name} has run yet")
    return history


def by_series(history: Sequence[CheckResult]) -> dict[tuple[str, str], list[CheckResult]]:
    """The results of each check and value."""
    found = defaultdict(list)
    for result in history:
        found[result.name, result.target].append(result)
    return found


def in_words(history: Sequence[CheckResult], instrument: LoadedInstrument) -> Iterator[str]:
    """Each check's last outcome, and what may be adjusted."""
    for (name, target), results in by_series(history).items():
        last, passed = results[-1], sum(result.outcome == "passed" for result in results)
        yield f"{name}, {target}: {passed} of {len(results)} passed"
        yield f"  {local_time(last.time)} {last.outcome}: {last.message}"
    for model in instrument.models:
        for target in _checked_targets(history, model):
            try:
                found = adjustment(history, model, target)
            except InputError as error:
                yield f"{target}: no adjustment, since {error}"
            else:
                zero = format_value(found.zero, instrument.units_of(model).get(target))
                factor = f"{found.factor:.4f}"
                yield f"{target}: an adjustment would subtract {zero}, and multiply by {factor}"


def _checked_targets(history: Sequence[CheckResult], model: Model) -> list[str]:
    return [
        t for t in model.targets if any((r.model, r.target) == (model.name, t) for r in history)
    ]


def adjustment(history: Sequence[CheckResult], model: Model, target: str) -> Adjustment:
    """Find the line through the last zero and span readings, or raise an InputError.

    It is in the model's own terms, before any correction for the cell's conditions.
    """
    last = {
        result.purpose: (result.measured / result.cell_factor, result.expected / result.cell_factor)
        for result in history
        if (result.model_version, result.target) == (model.version, target)
        and result.measured is not None
        and now() - result.time < FRESH
    }
    if lacking := [kind for kind in ("zero", "span") if kind not in last]:
        raise InputError(
            f"version {model.version} has had no {' or '.join(lacking)} check of it in the last day"
        )
    (zero_read, zero_true), (span_read, span_true) = last["zero"], last["span"]
    if span_read <= zero_read or span_true <= zero_true:
        raise InputError("the span gas does not read above the zero gas. Check the bottles")
    factor = (span_true - zero_true) / (span_read - zero_read)
    zero = zero_read - zero_true / factor
    if not SPAN_FACTORS[0] <= factor <= SPAN_FACTORS[1] or abs(zero) > LARGEST_ZERO * span_true:
        raise InputError(
            f"a zero of {zero:.6g} and a span factor of {factor:.3g} are more than drift. "
            "Look for a leak, check the bottles' values, and take a new reference"
        )
    return Adjustment(target, zero, factor)


def accept_adjustments(station: LoadedStation, model: Model, history: Sequence[CheckResult]) -> str:
    """Swap in a new version of a model, with each value adjusted that has had both checks."""
    kinds = {(result.target, result.purpose) for result in history if result.model == model.name}
    targets = [t for t in model.targets if {(t, "zero"), (t, "span")} <= kinds]
    if not targets:
        raise InputError(f"no value of {model.name} has had both a zero and a span check")
    revised = model
    for target in targets:
        try:
            found = adjustment(history, model, target)
        except InputError as error:
            raise InputError(f"{target} cannot be adjusted, since {error}") from None
        offset = -found.zero * found.factor
        revised = adjusted(revised, target, found.factor, offset, {"from": "zero and span checks"})
    change = changes.put_correction_into_service(station, model, revised)
    return f"{change}. Run the checks again to confirm it"
