"""Follows one instrument's measurements: its alarms, stage changes, drift and health."""

import logging
import time
from collections.abc import Mapping

from specvigil.analysis.prediction import Prediction
from specvigil.analysis.stages import StageTracker
from specvigil.daemon import memory
from specvigil.daemon.loading import BUILT_IN_ALARMS
from specvigil.daemon.monitoring.drift import Drift
from specvigil.daemon.monitoring.rules import Condition
from specvigil.daemon.processing.pipeline import Instrument, Measurement
from specvigil.daemon.publisher import Bulletin, subject
from specvigil.daemon.records import Body, from_nanoseconds, nanoseconds

log = logging.getLogger(__name__)

# NAMUR NE 107, with the numbers that OPC UA gives its states.
HEALTH = ("normal", "failure", "function_check", "out_of_specification", "maintenance_required")
QUIET = 600.0  # seconds before the log tells again of one state, which may come and go
REWORD = 5.0  # seconds between health records whose reasons alone differ


class Watch:
    """Belongs to the recorder's thread."""

    def __init__(self, instrument: Instrument, bulletin: Bulletin) -> None:
        self.instrument, self._bulletin, self._alarms = instrument, bulletin, bulletin.alarms
        self._name = instrument.name
        self._conditions: dict[tuple[str, str | None], Condition] = {}
        self._drifts: dict[str, Drift] = {}  # by model version
        self._verdicts: dict[str | None, tuple[str, list[str]]] = {}  # by point
        self._heard: dict[str | None, tuple[float, float | None]] = {}  # when, and the patience
        self._logged: dict[str, float] = {}
        self._health: tuple[str, list[str], float] = ("", [], 0)
        saved = memory.recall(bulletin.journal.state, self._name, "stage")
        self._stages = {key: StageTracker(kept) for key, kept in saved.items()}
        self.follow_plan()

    def follow_plan(self) -> None:
        """Declare the alarms that the station now has, and retire the others."""
        plan = self.instrument.plan
        rules = {rule.name: rule for rule in plan.rules}
        points: list[str | None] = [
            *plan.settings.points,
            *(rule.point for rule in plan.rules if rule.point),
        ]
        self._heard = {p: self._heard.get(p, (time.monotonic(), None)) for p in points or [None]}
        self._verdicts = {p: verdict for p, verdict in self._verdicts.items() if p in self._heard}
        self._conditions = {k: c for k, c in self._conditions.items() if c.rule == rules.get(k[0])}
        usual = memory.recall(self._bulletin.journal.state, self._name, "drift")
        self._drifts = {
            model.version: self._drifts.get(model.version) or Drift(usual.get((model.version,)))
            for model in plan.models
        }
        for key in [key for key in self._alarms.alarms if key[0] == self._name]:
            _, name, point = key
            if name == "stale":
                wanted = point in self._heard
            elif rule := rules.get(name):
                wanted = rule.point in (None, point) and point in (plan.settings.points or [point])
            else:
                wanted = name in BUILT_IN_ALARMS
            if not wanted:
                self._bulletin.remove_alarm(key)
        for point in self._heard:
            self._alarms.declare((self._name, "stale", point), "high")
        for rule in plan.rules:
            for point in [rule.point] if rule.point else plan.settings.points or [None]:
                self._alarms.declare((self._name, rule.name, point), rule.priority)

    def observe(self, measurement: Measurement) -> None:
        spectrum = measurement.spectrum
        point, live = spectrum.point, [o for o in measurement.outcomes if not o.shadow]
        sources = {model.name: prediction for model, _, prediction in live}
        if not live or not len(spectrum.y):  # the readings themselves, or a bare spectrum
            sources[""] = measurement.readings()
        reasons = list(dict.fromkeys(r for source in sources.values() for r in source.reasons))
        stray = bool(self.instrument.plan.settings.points) and point is None
        self._alarms.set((self._name, "sample", None), "low", "; ".join(reasons) if stray else None)
        if stray:  # such as a standard: it says nothing of any point
            return
        unserved = self._apply_rules(measurement, sources)
        if measurement.late:
            return
        for model, _, prediction in live:
            self._track_drift(model.version, prediction)
            for target in model.classes:
                self._track_stage(measurement, model.name, target, prediction)
        statuses = {prediction.status for prediction in sources.values()}
        if unserved:
            statuses.add("bad")
            reasons = reasons or [f"there is no value {name!r} for its alarm" for name in unserved]
        worst = "bad" if "bad" in statuses else "uncertain" if "uncertain" in statuses else "good"
        self._verdicts[point] = (worst, reasons)
        if worst != "bad":
            heard = (time.monotonic(), self.instrument.patience())
            for place in {point} | ({None} & self._heard.keys()):
                self._heard[place] = heard
                self._alarms.set((self._name, "stale", place), "high", None)

    def _apply_rules(
        self, measurement: Measurement, sources: Mapping[str, Prediction]
    ) -> list[str]:
        """Returns the values that some rule needed and did not get."""
        plan, point = self.instrument.plan, measurement.spectrum.point
        unserved = []
        for rule in plan.rules:
            if rule.point not in (None, point):
                continue
            giver = next(
                (
                    m.name
                    for m in plan.models
                    if rule.model in (None, m.name) and rule.value in m.targets
                ),
                "",
            )
            source = sources.get(giver)
            value = source.values.get(rule.value) if source else None
            if source is None or value is None or isinstance(value, str) != (rule.kind == "class"):
                unserved.append(rule.value)
                continue
            key = (self._name, rule.name, point)
            if (condition := self._conditions.get(key[1:])) is None:
                alarm = self._alarms.declare(key, rule.priority)
                condition = Condition(rule, alarm.message if alarm.active else None)
                self._conditions[key[1:]] = condition
            good = source.status == "good" and not measurement.late
            message = condition.update(measurement.time.timestamp(), value, good)
            self._alarms.set(key, rule.priority, message)
        return unserved

    def _track_drift(self, version: str, prediction: Prediction) -> None:
        if (drift := self._drifts.get(version)) and "q" in prediction.diagnostics:
            usual = drift.usual
            drift.update(prediction.diagnostics["q"])
            if drift.usual != usual:
                self._bulletin.journal.remember(
                    memory.key(self._name, "drift", version), drift.usual
                )

    def _track_stage(
        self, measurement: Measurement, model: str, target: str, prediction: Prediction
    ) -> None:
        point = measurement.spectrum.point
        key = (model, target, point or "")
        tracker = self._stages.setdefault(key, StageTracker())
        before = tracker.state
        change = tracker.update(nanoseconds(measurement.time), prediction, target)
        if tracker.state == before:
            return
        at, journal = memory.key(self._name, "stage", *key), self._bulletin.journal
        journal.remember(at, tracker.state)
        if change and change.before is not None:
            body = {"model": model, "target": target, **({"point": point} if point else {})}
            body |= {"from": change.before, "to": change.after}
            self._bulletin.issue(
                "stage",
                self._name,
                subject(model, target, point),
                body | {"certain": change.certain},
                from_nanoseconds(int(change.began)),
            )

    def stages(self) -> list[Body]:
        """The debounced stage at each point."""
        running = {model.name for model in self.instrument.plan.models}
        return [
            {"model": model, "target": target, "point": point or None, "stage": tracker.stage}
            for (model, target, point), tracker in list(self._stages.items())
            if model in running and tracker.stage
        ]

    def review(self, heartbeat: bool) -> None:
        """Raise what only the passing of time shows, and publish health if it has changed."""
        instrument, alarms = self.instrument, self._alarms
        for point, (heard, patience) in self._heard.items():
            silence = time.monotonic() - heard
            if silence > (patience or instrument.patience()):
                causes = self._verdicts.get(point, ("", []))
                cause = instrument.failure or instrument.function_check
                cause = cause or "; ".join(self._active("sample"))
                cause = cause or ("; ".join(causes[1]) if causes[0] == "bad" else "nothing arrives")
                message = f"no value for {silence:.0f} s: {cause}"
                alarms.set((self._name, "stale", point), "high", message)
        drifting = self._active("drift")
        findings = (d.finding(bool(drifting)) for d in self._drifts.values() if d.usual)
        alarms.set((self._name, "drift", None), "low", next(filter(None, findings), None))
        state, reasons = self._judge()
        shown, why, at = self._health
        if heartbeat or state != shown or (reasons != why and time.monotonic() > at + REWORD):
            if (
                reasons
                and state != shown
                and time.monotonic() > self._logged.get(state, -QUIET) + QUIET
            ):
                self._logged[state] = time.monotonic()
                log.info("%s: %s: %s", self._name, state.replace("_", " "), "; ".join(reasons))
            self._health = (state, reasons, time.monotonic())
            body = {"state": state, "code": HEALTH.index(state), "reasons": reasons}
            self._bulletin.issue(
                "health", self._name, "", body | {"missed_polls": instrument.missed_polls}
            )

    def _active(self, name: str) -> list[str]:
        points = self._heard if name == "stale" else [None]
        alarms = (self._alarms.alarms.get((self._name, name, point)) for point in points)
        return [alarm.message for alarm in alarms if alarm and alarm.active]

    def _judge(self) -> tuple[str, list[str]]:
        instrument = self.instrument

        def judged(status: str) -> list[str]:
            return [r for worst, why in self._verdicts.values() if worst == status for r in why]

        findings = (
            ("failure", [instrument.failure]),
            ("function_check", [instrument.function_check]),
            ("failure", judged("bad") or self._active("stale")),
            ("function_check", [] if self._verdicts else ["waiting for the first measurement"]),
            ("out_of_specification", judged("uncertain")),
            (
                "maintenance_required",
                [instrument.advice, *self._active("drift"), *self._active("reference")],
            ),
        )
        for state, reasons in findings:
            if stated := list(dict.fromkeys(filter(None, reasons))):
                return state, stated
        return "normal", []
