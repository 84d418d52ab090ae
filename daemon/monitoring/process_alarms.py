"""Applies an instrument's alarm rules to its results."""

import time
from collections.abc import Iterable, Sequence

from specvigil.config.station import AlarmRule
from specvigil.daemon.events import Result
from specvigil.daemon.monitoring.alarms import INSTRUMENT_ALARMS, Alarm, AlarmBook
from specvigil.daemon.monitoring.rules import Condition
from specvigil.daemon.records import now


class ProcessAlarms:
    """The alarms that the station file sets on one instrument's values."""

    def __init__(self, instrument: str, alarms: AlarmBook) -> None:
        self._instrument, self._alarms = instrument, alarms
        self._rules: Sequence[AlarmRule] = ()
        self._conditions: dict[tuple[str, str | None], Condition] = {}
        self._cleared: dict[tuple[str, str | None], tuple[float, str]] = {}  # when, and what

    def follow(self, rules: Sequence[AlarmRule], points: Iterable[str | None]) -> None:
        """Have an alarm for each rule at each of its points, and no other."""
        self._rules = rules
        wanted = {
            (rule.name, point): rule
            for point in points
            for rule in rules
            if rule.point in (None, point)
        }
        self._conditions = {k: c for k, c in self._conditions.items() if c.rule == wanted.get(k)}

        def is_wanted(alarm: Alarm) -> bool:
            other = alarm.instrument != self._instrument or alarm.name in INSTRUMENT_ALARMS
            return other or (alarm.name, alarm.point) in wanted

        # A renamed alarm goes on standing, or renaming it would be an all-clear.
        leaving = {(a.condition, a.point): a for a in self._alarms if a.active and not is_wanted(a)}
        for (name, point), rule in wanted.items():
            key, condition = (self._instrument, name, point), f"{rule.kind} {rule.value}"
            former = None if key in self._alarms else leaving.get((condition, point))
            self._alarms.declare(key, rule.priority, condition)
            if former:
                self._alarms.set(key, rule.priority, former.message)
        self._alarms.keep_only(is_wanted)

    def apply(self, result: Result) -> list[str]:
        """Judge one result, and return the values that a rule needed of it and did not get."""
        lacking, prediction = [], result.prediction
        for rule in self._rules:
            if rule.model != result.model or rule.point not in (None, result.point):
                continue
            value = prediction.values.get(rule.value)
            if value is None or isinstance(value, str) != (rule.kind == "class"):
                lacking.append(rule.value)
                continue
            key = (self._instrument, rule.name, result.point)
            condition = self._conditions.get(key[1:])
            if condition is None:
                self._alarms.declare(key, rule.priority, f"{rule.kind} {rule.value}")
                condition = self._conditions[key[1:]] = Condition(rule, self._alarms.standing(key))
            good = prediction.statuses[rule.value] == "good"
            interval = prediction.intervals.get(rule.value)
            taken = min(result.time, now())  # a file dated ahead must not run a delay out
            before = condition.message
            message = condition.update(taken, value, good, interval)
            if before and not message and condition.cause:
                # It keeps its last message, which must not be one that says why it still stands.
                self._alarms.set(key, rule.priority, condition.cause)
                self._cleared[key[1:]] = (time.monotonic(), condition.cause)
            self._alarms.set(key, rule.priority, message)
        return lacking

    def raise_again(self, seconds: float, why: str) -> None:
        """Raise the alarms that cleared in the last seconds, on values that are now in doubt."""
        cleared, self._cleared = self._cleared, {}
        for key, (moment, message) in cleared.items():
            condition = self._conditions.get(key)
            if condition and not condition.message and time.monotonic() - moment < seconds:
                condition.message = f"{message}. It cleared, but {why}"
                priority = condition.rule.priority
                self._alarms.set((self._instrument, *key), priority, condition.message)
