"""Measures when someone asks, under the name and at the point that they give."""

from dataclasses import dataclass

from specvigil.common.errors import InputError
from specvigil.daemon.acquisition.poller import Poller
from specvigil.daemon.acquisition.sequences import Flush, Rest, next_scan, select
from specvigil.daemon.commands import Measure
from specvigil.daemon.events import Result
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.models import readings_of
from specvigil.daemon.records import Body
from specvigil.daemon.station import LoadedInstrument
from specvigil.daemon.status import list_values

FILE_WAIT = 300.0  # seconds for someone to scan in the instrument's own software


@dataclass(frozen=True)
class MeasureJob:
    """Takes one measurement, and answers with its live results once they are journalled."""

    command: Measure

    def run(self, poller: Poller) -> str | list[Body]:
        self._check(poller.instrument.loaded)
        try:
            measurement = self._measure(poller)
        finally:
            Rest().run(poller)
        poller.remember({})  # the recorder numbers the results
        results = [r for r in measurement.results if not r.shadow] or [readings_of(measurement)]
        if self.command.format == "text":
            return "\n".join(map(_in_words, results))
        return [result.body(poller.recorder.present.station) for result in results]

    def _check(self, loaded: LoadedInstrument) -> None:
        settings, driver, point = loaded.settings, loaded.driver, self.command.point
        names = ", ".join(settings.points)
        if settings.sampling.stream_number:
            if point:
                raise InputError(f"the plant chooses {loaded.name}'s stream. Name no point")
        elif settings.points and point not in settings.points:
            named = self.command.id or driver.type.names_samples(driver.settings)
            if point or settings.stream or not named:
                raise InputError(f"name the point, as one of: {names}", options=("point",))
        if driver.type.drains and (self.command.replicates or 1) > 1:
            raise InputError(f"{loaded.name} follows files, and takes each as it is")

    def _measure(self, poller: Poller) -> Measurement:
        command, settings = self.command, poller.instrument.loaded.settings
        if poller.driver.drains:
            poller.poll()  # what is already there was not asked for
        if poller.instrument.loaded.cycles:
            select(poller, next(each for each in settings.stream if each.name == command.point))
        else:
            Rest().run(poller)
            Flush().run(poller)
        replicates = command.replicates or settings.replicates
        return next_scan(poller, FILE_WAIT, replicates, command.id, command.point)


def _in_words(result: Result) -> str:
    prediction = result.prediction
    source = [result.id, result.model or result.instrument, result.point and f"at {result.point}"]
    status = prediction.status + (f", {result.purpose}" if result.purpose else "")
    values = list_values(prediction) or ("a spectrum" if result.model is None else "no value")
    return "; ".join([f"{' '.join(filter(None, source))} [{status}] {values}", *prediction.reasons])
