"""Follows the class that each point has settled on, and reports each change."""

from collections.abc import Collection

from specvigil.analysis.stages import StageTracker
from specvigil.daemon.events import Result, StageChange
from specvigil.daemon.present import PointStage
from specvigil.daemon.publisher import Publisher
from specvigil.daemon.records import from_nanoseconds, nanoseconds
from specvigil.daemon.state import STAGES
from specvigil.daemon.station import LoadedInstrument


class StageMonitor:
    """One instrument's stages, by model, target and point."""

    def __init__(self, instrument: str, publisher: Publisher) -> None:
        self._instrument, self._publisher = instrument, publisher
        saved = STAGES.entries(publisher.journal.state, instrument)
        self._trackers = {key: StageTracker(state) for key, state in saved.items()}
        self._targets: dict[str | None, list[str]] = {}  # those that are classes, by model

    def follow(self, instrument: LoadedInstrument, points: Collection[str | None]) -> None:
        """Forget the stages of models and points that the instrument no longer has."""
        self._targets = {model.name: list(model.classes) for model in instrument.models}
        for key in list(self._trackers):
            model, target, point = key
            if target not in self._targets.get(model, ()) or (point or None) not in points:
                del self._trackers[key]
                self._publisher.journal.remember(STAGES.change(self._instrument, *key, to=None))
        self._show()

    def stands(self, change: StageChange) -> bool:
        """Whether a point is still in the stage that a change took it to."""
        tracker = self._trackers.get((change.model, change.target, change.point or ""))
        return tracker is not None and tracker.stage == change.after

    def observe(self, result: Result) -> None:
        """Weigh a result's classes."""
        for target in self._targets.get(result.model, ()):
            model, point = result.model or "", result.point
            key = (model, target, point or "")
            tracker = self._trackers.setdefault(key, StageTracker())
            before = tracker.state
            change = tracker.update(nanoseconds(result.time), result.prediction, target)
            if tracker.state != before:
                saved = STAGES.change(self._instrument, *key, to=tracker.state)
                self._publisher.journal.remember(saved)
            if change:
                self._show()
            if change and change.before is not None:
                began = from_nanoseconds(int(change.began))
                stages = (change.before, change.after, change.certain)
                event = StageChange(self._instrument, model, target, point, *stages, time=began)
                self._publisher.publish(event)

    def _show(self) -> None:
        self._publisher.present.stages[self._instrument] = [
            PointStage(model, target, point or None, tracker.stage)
            for (model, target, point), tracker in self._trackers.items()
            if tracker.stage
        ]
