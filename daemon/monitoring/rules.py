"""Decides, value by value, whether an alarm rule is met at one measuring point."""

from collections import deque
from datetime import datetime

from specvigil.common.quantities import format_value
from specvigil.config.station import AlarmRule
from specvigil.daemon.records import local_time


class Condition:
    """Follows one rule at one point. Its delay and its rate run on the times of acquisition."""

    def __init__(self, rule: AlarmRule, message: str | None = None) -> None:
        self.rule = rule
        self.message = message  # None while the alarm is clear
        self.cause: str | None = None  # the last value beyond the limit, in words, if it is known
        self._beyond_for: float | None = None
        self._time = 0.0
        self._window: deque[tuple[float, float, bool]] = deque()

    def update(
        self,
        time: datetime,
        value: float | str,
        good: bool,
        interval: tuple[float, float] | None = None,
    ) -> str | None:
        """Take a value, and return the alarm's message if it stands.

        An uncertain value can raise the alarm. Only a good one clears it or ends its delay.
        """
        rule, moment = self.rule, time.timestamp()
        passed, self._time = moment - self._time, moment
        if rule.kind == "class":
            beyond, within = value in rule.classes, value not in rule.classes
        elif isinstance(value, str):
            return self.message
        else:
            if rule.kind == "rate":
                if (change := self._rate(moment, value, good)) is None:
                    return self.message
                value, good = change
            excess = self._excess(value)
            beyond, within = excess > 0, excess <= -rule.deadband
        if self._beyond_for is not None:
            self._beyond_for += max(0.0, passed)
        if beyond:
            if self._beyond_for is None:
                self._beyond_for = 0.0
            if self.message or self._beyond_for >= rule.delay:
                self.cause = self._words(time, value, interval) + self._side()
                self.cause += "" if good else " (uncertain)"
                self.message = self.cause
            return self.message
        if good:
            self._beyond_for = None
        if good and within:
            if self.message and not self.cause:  # it rose before a restart or a reload
                self.cause = f"active until {self._words(time, value, interval)}"
            self.message = None
        elif self.message:
            why = (
                "within the deadband" if good else "but uncertain, and only a good value clears it"
            )
            self.message = f"{self._words(time, value, interval)}, {why}"
        return self.message

    def _excess(self, value: float) -> float:
        limit = self.rule.limit or 0.0
        if self.rule.kind == "low":
            return limit - value
        return (abs(value) if self.rule.kind == "rate" else value) - limit

    def _words(
        self, time: datetime, value: float | str, interval: tuple[float, float] | None
    ) -> str:
        """Describe a value with its time, since an alarm stands long after it was measured."""
        name, unit = self.rule.value, self.rule.unit
        if self.rule.kind == "rate":
            return f"{name} changed by {format_value(value, unit)} a minute at {local_time(time)}"
        return f"{name} was {format_value(value, unit, interval)} at {local_time(time)}"

    def _side(self) -> str:
        if self.rule.limit is None:
            return ""
        side = "below" if self.rule.kind == "low" else "above"
        return f", {side} {format_value(self.rule.limit, self.rule.unit)}"

    def _rate(self, time: float, value: float, good: bool) -> tuple[float, bool] | None:
        """The change a minute over the window, and whether both of its ends were good."""
        window, span = self._window, self.rule.window
        if window and time < window[-1][0]:
            window.clear()
        if not window or time - window[-1][0] >= span / 1000:
            window.append((time, value, good))
        while len(window) > 1 and time - window[1][0] >= span:
            window.popleft()
        then, before, good_before = window[0]
        if time <= then:
            return None
        # Until the window is full, a change that already exceeds the whole window's counts.
        rate = 60 * (value - before) / max(time - then, span)
        return rate, good and good_before and time - then >= span
