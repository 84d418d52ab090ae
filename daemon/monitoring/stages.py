"""Follows the class that each point has settled on, and reports each change."""

from collections.abc import Collection, Sequence

from specvigil.analysis.stages import StageTracker, Transition, skips_drying
from specvigil.config.station import DAEMON
from specvigil.daemon.events import Result, StageChange
from specvigil.daemon.journal.runs import Run
from specvigil.daemon.present import PointStage
from specvigil.daemon.publisher import Publisher
from specvigil.daemon.records import from_nanoseconds, nanoseconds
from specvigil.daemon.state import STAGES
from specvigil.daemon.station import LoadedInstrument

Key = tuple[str, ...]  # a model, a target, and a point or ""


class StageMonitor:
    """One instrument's stages, by model, target and point. Each run starts with none."""

    def __init__(self, instrument: str, publisher: Publisher) -> None:
        self._instrument, self._publisher = instrument, publisher
        saved = STAGES.entries(publisher.journal.state, instrument)
        self._trackers = {key: StageTracker(state) for key, state in saved.items()}
        self._runs = {key: state.get("run") for key, state in saved.items()}
        self._classes: dict[str | None, dict[str, Sequence[str]]] = {}  # by model and target
        self._open: Run | None = None

    def follow(
        self, instrument: LoadedInstrument, points: Collection[str | None], runs: Sequence[Run]
    ) -> None:
        """Forget the stages of earlier specimens, and of models and points that are gone."""
        self._open = runs[-1] if runs and not runs[-1].ended else None
        self._classes = {}
        for entry in instrument.catalogue:
            if entry.model and entry.quantity.classes and not entry.shadow:
                targets = self._classes.setdefault(entry.model, {})
                targets[entry.quantity.name] = entry.quantity.classes
        for key in list(self._trackers):
            model, target, point = key
            gone = target not in self._classes.get(model, ()) or (point or None) not in points
            if gone or (self._open and self._runs[key] != self._open.name):
                del self._trackers[key], self._runs[key]
                self._publisher.journal.remember(STAGES.change(self._instrument, *key, to=None))
        self._show()

    def stands(self, change: StageChange) -> bool:
        """Whether a point is still in the stage that a change took it to."""
        tracker = self._trackers.get((change.model, change.target, change.point or ""))
        return tracker is not None and tracker.stage == change.after

    def observe(self, result: Result) -> None:
        """Weigh a result's classes."""
        if self._open and result.run != self._open.name:
            return  # a late file, of the specimen before
        for target in self._classes.get(result.model, ()):
            key = (result.model or "", target, result.point or "")
            tracker = self._trackers.setdefault(key, StageTracker())
            before = (tracker.state, self._runs.get(key))
            self._runs[key] = result.run
            change = tracker.update(nanoseconds(result.time), result.prediction, target)
            if (tracker.state, result.run) != before:
                self._note(key, change)

    def conclude(self) -> None:
        """At a run's end, accept each change that only more results were lacking for."""
        for key, tracker in self._trackers.items():
            if change := tracker.conclude():
                self._note(key, change)

    def _note(self, key: Key, change: Transition | None) -> None:
        state = self._trackers[key].state | {"run": self._runs[key]}
        self._publisher.journal.remember(STAGES.change(self._instrument, *key, to=state))
        self._show()
        if change is None or change.before is None:
            return
        (model, target, point), run = key, self._runs[key]
        swapped = skips_drying(change, self._classes[model][target])
        event = StageChange(
            self._instrument,
            model,
            target,
            point or None,
            change.before,
            change.after,
            change.certain and not swapped,
            run,
            time=from_nanoseconds(int(change.began)),
        )
        if swapped and not run:  # within a run, the user has said that it is the same specimen
            place = f" at {point}" if point else ""
            detail = f"{target}{place} fell straight from saturated to dry: another specimen"
            self._publisher.audit(DAEMON, "specimen", detail, self._instrument)
            self._publisher.withdraw(event.series)
        else:
            self._publisher.publish(event)

    def _show(self) -> None:
        self._publisher.present.stages[self._instrument] = [
            PointStage(model, target, point or None, tracker.stage, tracker.pending)
            for (model, target, point), tracker in self._trackers.items()
            if tracker.stage
        ]
