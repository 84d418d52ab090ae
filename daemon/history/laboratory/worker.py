"""Enters laboratory values inside the daemon, and keeps the alarm in step with the pairs."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

from specvigil.common.errors import InputError
from specvigil.daemon.commands import EnterLaboratoryValues
from specvigil.daemon.journal.reader import JournalReader
from specvigil.daemon.recorder import Recorder
from specvigil.daemon.state import LABORATORY_PAIRS
from specvigil.daemon.station import LoadedInstrument, LoadedStation

if TYPE_CHECKING:
    from specvigil.daemon.history.laboratory.review import TargetReview

log = logging.getLogger(__name__)
ALARM = "laboratory-check"


class LaboratoryWorker:
    """Works on a thread of its own, as it reads the journal and runs models.

    Its imports wait for the first pair, so a station that has none does not load them.
    """

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._thread = ThreadPoolExecutor(1, "laboratory")

    def enter(self, station: LoadedStation, values: EnterLaboratoryValues, who: str) -> Future[str]:
        """Keep one sample's values, and answer with what the pairs now say of the model."""
        return self._thread.submit(self._enter, station, values, who)

    def review(self, station: LoadedStation) -> Future[None]:
        """Raise or clear each instrument's alarm."""
        return self._thread.submit(self._review_all, station)

    def stop(self) -> None:
        """Finish the work in hand."""
        self._thread.shutdown()

    def _enter(self, station: LoadedStation, values: EnterLaboratoryValues, who: str) -> str:
        from specvigil.daemon.history.laboratory.pairing import enter
        from specvigil.daemon.history.laboratory.samples import target_named, typed_sample
        from specvigil.daemon.history.laboratory.versions import PairsOfModel
        from specvigil.spectra.times import parse_time

        instrument = station.instrument(values.instrument)
        giving = [m for m in instrument.models if all(target_named(n, m) for n in values.values)]
        if len(giving) == 1 and not values.model:
            model = giving[0]
        else:
            model = instrument.model(values.model)
        time = parse_time(values.time, need_clock=True) if values.time else None
        units = instrument.units_of(model)
        sample = typed_sample(values.values, time, values.sample, values.point, model, units)
        with JournalReader(station.data_dir) as reader:
            entered = enter(PairsOfModel(reader, instrument, model), [sample])
        audit = self._recorder.publisher.audit
        self._recorder.call(audit, who, "laboratory", entered.detail, keep=entered.keep).result()
        reviews = self._review(station, instrument).get(model.name, [])
        lines = (line for r in reviews if r.target in sample.values for line in r.in_words())
        return "\n".join([entered.detail, *lines])

    def _review_all(self, station: LoadedStation) -> None:
        for instrument in station.instruments.values():
            try:
                self._review(station, instrument)
            except InputError as error:
                log.error("%s: cannot check against the laboratory: %s", instrument.name, error)
            except Exception:  # the measuring must go on, and the alarm stays as it was
                log.exception("%s: cannot check against the laboratory", instrument.name)

    def _review(
        self, station: LoadedStation, instrument: LoadedInstrument
    ) -> dict[str, list["TargetReview"]]:
        reviews = {}
        with JournalReader(station.data_dir) as reader:
            if reader.state(LABORATORY_PAIRS.key(instrument.name) + "/"):
                from specvigil.daemon.history.laboratory.review import review
                from specvigil.daemon.history.laboratory.versions import PairsOfModel

                for model in instrument.models:
                    reviews[model.name] = review(PairsOfModel(reader, instrument, model))
        alarms = [each.alarm for found in reviews.values() for each in found if each.alarm]
        message = f"{'; '.join(alarms)}. See the control chart" if alarms else None
        set_alarm = self._recorder.alarms.set_built_in
        self._recorder.call(set_alarm, instrument.name, ALARM, message).result()
        return reviews
