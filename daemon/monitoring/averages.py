"""Averages over periods of the clock, from good values of the process alone."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from specvigil.analysis.prediction import Prediction
from specvigil.daemon.events import Result
from specvigil.daemon.host.clock import period_around
from specvigil.daemon.processing.derived import averages_version
from specvigil.daemon.publisher import Publisher
from specvigil.daemon.state import AVERAGES
from specvigil.daemon.station import AveragedValue

LONGEST_STEP = 2.0  # seconds between reviews. Nothing is known of a longer time
HANDOVER = 5.0  # seconds for which an average outlasts the period after its own


@dataclass
class _Sums:
    """One value's period so far. Its fields are saved in the journal."""

    source: str  # what is summed, so that a changed setting starts afresh
    start: float  # seconds since 1970
    end: float
    total: float = 0.0
    count: int = 0
    covered: float = 0.0  # seconds in which the value was current and good
    simulated: bool = False


class Averages:
    """Keeps one instrument's averages, on the recorder's thread. `judge` gets each as it ends."""

    def __init__(
        self, instrument: str, publisher: Publisher, judge: Callable[[Result], object]
    ) -> None:
        self._instrument, self._publisher, self._judge = instrument, publisher, judge
        self._averages: Sequence[AveragedValue] = ()
        self._reviewed_at = time.monotonic()
        saved = AVERAGES.entries(publisher.journal.state, instrument)
        self._sums = {(name, point or None): _Sums(**s) for (name, point), s in saved.items()}

    def follow(self, averages: Sequence[AveragedValue]) -> None:
        """Take up the station file's averages, and forget the sums of any others."""
        self._averages = averages
        sources = {average.settings.name: _source(average) for average in averages}
        for (name, point), sums in list(self._sums.items()):
            if sources.get(name) != sums.source:
                del self._sums[name, point]
                self._save(name, point, None)

    def observe(self, results: Sequence[Result], point: str | None) -> None:
        """Add a current measurement of the process."""
        if self._averages:
            self._end_periods(point, time.time())
        for average in self._averages:
            entry = average.entry
            for result in results:
                prediction, name = result.prediction, entry.quantity.name
                if result.model != entry.model or prediction.statuses.get(name) != "good":
                    continue
                if not isinstance(value := prediction.values[name], str):
                    sums = self._sums_of(average, result.point)
                    sums.total += value
                    sums.count += 1
                    sums.simulated |= result.simulated
                    self._save(average.settings.name, result.point, sums)

    def review(self, points: Collection[str | None]) -> None:
        """Count the time for which each value has been good, and end the periods that are over."""
        before, self._reviewed_at = self._reviewed_at, time.monotonic()
        if not self._averages:
            return
        step, moment = min(self._reviewed_at - before, LONGEST_STEP), time.time()
        for point in points:
            for average in self._averages:
                if self._publisher.present.value(average.entry, point).status == "good":
                    sums = self._sums_of(average, point)
                    sums.covered += max(0, min(moment, sums.end) - max(moment - step, sums.start))
            self._end_periods(point, moment)

    def _end_periods(self, point: str | None, moment: float) -> None:
        ended: dict[tuple[str, float], list[tuple[AveragedValue, _Sums]]] = defaultdict(list)
        for average in self._averages:
            sums = self._sums_of(average, point)
            if not sums.start <= moment < sums.end:
                ended[average.model, sums.end].append((average, sums))
                del self._sums[average.settings.name, point]
                self._save(average.settings.name, point, None)
        for (model, end), group in ended.items():
            self._publish(model, point, end, group)

    def _sums_of(self, average: AveragedValue, point: str | None) -> _Sums:
        key = (average.settings.name, point)
        if key not in self._sums:
            period = period_around(time.time(), average.settings.period)
            self._sums[key] = _Sums(_source(average), *period)
        return self._sums[key]

    def _save(self, name: str, point: str | None, sums: _Sums | None) -> None:
        saved = asdict(sums) if sums else None
        self._publisher.journal.remember(
            AVERAGES.change(self._instrument, name, point or "", to=saved)
        )

    def _publish(
        self,
        model: str,
        point: str | None,
        end: float,
        group: Sequence[tuple[AveragedValue, _Sums]],
    ) -> None:
        prediction = Prediction("good")
        for average, sums in group:
            _add(average, sums, prediction)
        result = Result(
            self._instrument,
            prediction,
            model,
            averages_version(self._averages, model),
            point=point,
            simulated=any(sums.simulated for _, sums in group),
            time=datetime.fromtimestamp(end, UTC),
        )
        left = period_around(end, group[0][0].settings.period)[1] + HANDOVER - time.time()
        current = left > 0 and end <= time.time()  # unless the daemon was away, or the clock moved
        self._publisher.publish_result(result, None, time.monotonic() + left if current else None)
        if current:
            self._judge(result)


def _source(average: AveragedValue) -> str:
    unit = average.entry.quantity.unit
    return f"{average.definition} in {unit} over {average.settings.period} s"


def _add(average: AveragedValue, sums: _Sums, prediction: Prediction) -> None:
    """Put one average and its coverage into the prediction."""
    mean, coverage = average.quantities
    percent = round(min(100.0, 100 * sums.covered / (sums.end - sums.start)), 1)
    prediction.values |= {mean.name: sums.total / max(sums.count, 1), coverage.name: percent}
    prediction.statuses |= {mean.name: "good", coverage.name: "good"}
    prediction.units |= {each.name: each.unit for each in (mean, coverage) if each.unit}
    if not sums.count:
        prediction.refuse(f"{mean.name} had no good value in the period", [mean.name])
    elif percent < average.settings.min_coverage:
        prediction.doubt(f"{mean.name} covers only {percent:g} % of the period", [mean.name])
