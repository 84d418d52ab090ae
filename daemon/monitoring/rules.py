"""Decides, value by value, whether an alarm rule is met at one measuring point."""

from collections import deque

from specvigil.config.station import AlarmRule


class Condition:
    """Times are those of acquisition, so that a backlog of files is judged as it happened."""

    def __init__(self, rule: AlarmRule, message: str | None = None) -> None:
        self.rule = rule
        self.message = message  # None while the alarm is clear
        self._beyond_for: float | None = None
        self._time = 0.0
        self._window: deque[tuple[float, float, bool]] = deque()

    def update(self, time: float, value: float | str, good: bool) -> str | None:
        """An uncertain value can raise the alarm. Only a good one clears it or ends its delay."""
        rule, passed, self._time = self.rule, time - self._time, time
        if rule.kind == "class":
            beyond, within = value in rule.classes, value not in rule.classes
            words, side = f"{rule.value} is {value}", ""
        elif isinstance(value, str):
            return self.message
        else:
            limit, words = rule.limit or 0.0, f"{rule.value} is {value:.6g}"
            if rule.kind == "rate":
                if (change := self._rate(time, value, good)) is None:
                    return self.message
                rate, good = change
                value, words = abs(rate), f"{rule.value} changes by {rate:.4g} a minute"
            excess = limit - value if rule.kind == "low" else value - limit
            beyond, within = excess > 0, excess <= -rule.deadband
            side = f", {'below' if rule.kind == 'low' else 'above'} {limit:g}"
        if self._beyond_for is not None:
            self._beyond_for += max(0.0, passed)
        if beyond:
            self._beyond_for = self._beyond_for or 0.0
            if self._beyond_for >= rule.delay:
                self.message = words + side + ("" if good else " (uncertain)")
        elif good:
            self._beyond_for = None
            self.message = f"{words}, within the deadband" if self.message and not within else None
        elif self.message:
            self.message = f"{words} now, but uncertain, and only a good value clears the alarm"
        return self.message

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
