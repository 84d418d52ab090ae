"""Zero and span checks: fill the cell from a bottle, wait for a stable reading, and compare."""

import time
from dataclasses import dataclass
from statistics import fmean

from specvigil.common.errors import InputError
from specvigil.common.quantities import format_value
from specvigil.daemon.acquisition.poller import IDLE, Poller, StepError
from specvigil.daemon.acquisition.sequences import (
    Flush,
    LeaveSample,
    Move,
    Refill,
    ReturnToSample,
    Sequence,
    next_scan,
)
from specvigil.daemon.bottles import Bottle, BottleValue
from specvigil.daemon.events import CheckResult
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.cell import CellCorrection
from specvigil.drivers.driver import InstrumentError, SampleError

STABLE = 1 / 3  # of the tolerance: the carry-over that a stable reading may still hold
LONGEST_GAP = 1.0  # seconds between a check's scans, however seldom the process is scanned


@dataclass(frozen=True)
class CheckJob:
    """Runs one of an instrument's checks or, with no name, all. It adjusts nothing."""

    name: str | None
    who: str

    def run(self, poller: Poller) -> str:
        instrument = poller.instrument
        bottles = [each for each in instrument.loaded.bottles if self.name in (None, each.name)]
        if not bottles:
            names = ", ".join(each.name for each in instrument.loaded.bottles)
            cure = f"Name one of: {names}" if names else "Add an [[instrument.check]]"
            raise InputError(f"{instrument.name} has no check {self.name or 'at all'}. {cure}")
        if by_hand := [each.name for each in bottles if not each.settings.position]:
            if len(bottles) > 1:
                raise InputError(f"name one check, as {by_hand[0]}'s gas is connected by hand")
            if not instrument.sample.maintenance:
                raise InputError(
                    f"{by_hand[0]}'s gas is connected by hand, and must not pass for the process. "
                    "Turn maintenance on first"
                )
        results = [result for bottle in bottles for result in self._check(poller, bottle)]
        lines = dict.fromkeys(f"{each.name}: {each.outcome}: {each.message}" for each in results)
        if any(each.outcome != "passed" for each in results):
            raise StepError("\n  ".join(["not every check passed:", *lines]))
        return "\n".join(lines)

    def _check(self, poller: Poller, bottle: Bottle) -> list[CheckResult]:
        settings, settle = bottle.settings, poller.instrument.loaded.settle
        reading = _StableReading(bottle, [])
        flush = settle if settings.settle is None else settings.settle
        steps = (
            LeaveSample(f"running the check {bottle.name}", settings.kind),
            Move(settings.position, flush) if settings.position else Refill(flush),
            Flush(),
            reading,
        )
        problem = None
        try:
            poller.wait(0)
            Sequence(steps, last=ReturnToSample(settle)).run(poller)
        except (StepError, SampleError) as error:
            problem = str(error)
        except InstrumentError as error:
            self._report(poller, reading, f"the instrument failed: {error}")
            raise
        return self._report(poller, reading, problem)

    def _report(
        self, poller: Poller, reading: "_StableReading", problem: str | None
    ) -> list[CheckResult]:
        results = [reading.result(value, problem) for value in reading.bottle.values]
        if (cell := poller.instrument.loaded.settings.cell) and not problem:
            for result in results:
                result.cell_factor = CellCorrection(cell).factor(reading.scans[-1], result.target)
        recorder = poller.recorder

        def report() -> None:
            if monitor := recorder.monitors.get(poller.instrument.name):
                monitor.sampling.report_check(results, self.who)

        recorder.call(report).result()
        return results


@dataclass(frozen=True)
class _StableReading:
    """Scans until enough in a row are stable, and keeps those."""

    bottle: Bottle
    scans: list[Measurement]

    def run(self, poller: Poller) -> None:
        settings, instrument = self.bottle.settings, poller.instrument
        gap = max(IDLE, min(instrument.loaded.settings.interval, LONGEST_GAP))
        until = time.monotonic() + settings.timeout
        while len(self.scans) < settings.scans:
            measurement = next_scan(poller, until - time.monotonic())
            if instrument.sample.stopped:
                raise StepError(f"{measurement.refusal}. Is the bottle empty?")
            if objection := self._objection(poller, measurement):
                self.scans.clear()
                if time.monotonic() > until:
                    raise StepError(f"no stable reading in {settings.timeout:g} s: {objection}")
            else:
                self.scans.append(measurement)
            poller.wait(gap if len(self.scans) < settings.scans else 0)

    def _objection(self, poller: Poller, measurement: Measurement) -> str | None:
        if measurement.purpose != self.bottle.settings.kind:
            return "the cell is still being flushed"
        if measurement.spectrum.doubts:
            return "; ".join(measurement.spectrum.doubts)
        for value in self.bottle.values:
            if _read(measurement, value) is None:
                reasons = (r for each in measurement.results for r in each.prediction.reasons)
                return f"there is no value of {value.name}: {'; '.join(reasons)}"
            left = poller.instrument.flush_curves.carry_over(value.model, value.name)
            if left > STABLE * value.tolerance:
                return f"{value.name} is still changing"
        return None

    def result(self, value: BottleValue, problem: str | None) -> CheckResult:
        """What the scans say of one value."""
        bottle = self.bottle
        result = CheckResult(
            bottle.instrument, bottle.name, bottle.settings.kind, value.model, value.model_version,
            value.name, "incomplete", value.expected, value.tolerance, None, value.unit,
            problem or "",
        )  # fmt: skip
        if not problem:
            result.measured = fmean(_read(scan, value) or 0.0 for scan in self.scans)
            within = abs(result.measured - value.expected) <= value.tolerance
            result.outcome = "passed" if within else "failed"
            read, expected, tolerance = (
                format_value(number, value.unit)
                for number in (result.measured, value.expected, value.tolerance)
            )
            result.message = f"{value.name} read {read} for {expected}, give or take {tolerance}"
        return result


def _read(measurement: Measurement, value: BottleValue) -> float | None:
    for result in measurement.results:
        if result.model == value.model:
            read = result.prediction.values.get(value.name)
            return read if isinstance(read, float) else None
    return None
