"""Picks out of the alarms' records what people have yet to be told, and puts it in words."""

from dataclasses import dataclass, field
from typing import get_args

from specvigil.config.station import DAEMON, Priority
from specvigil.daemon.events import AlarmChange
from specvigil.daemon.records import local_time

MOST_LINES = 20
LONGEST_LINE = 500  # characters
STANDING, SHELVED = "standing", "shelved"


@dataclass
class Change:
    """What has become of one alarm since the last message."""

    label: str
    priority: Priority
    active: bool
    message: str
    time: str
    rises: int

    @property
    def rank(self) -> tuple[bool, int]:
        """Its place in a message: higher for what is more urgent."""
        return self.active, get_args(Priority).index(self.priority)

    @property
    def line(self) -> str:
        """The change in a sentence or two."""
        if self.active:
            what = f"rose {self.rises} times, last" if self.rises > 1 else "rose"
            what += f" at {self.time}"
        else:
            times = f" {self.rises} times" if self.rises > 1 else ""
            what = f"rose{times} and cleared" if self.rises else "cleared"
            what += f" at {self.time}. It was"
        return f"{self.label} ({self.priority} priority) {what}: {self.message}"[:LONGEST_LINE]


@dataclass
class Changes:
    """Follows the alarms. The journal repeats them, at each start and while they stand."""

    known: dict[str, str] = field(default_factory=dict)  # the active alarms, by label
    untold: dict[str, Change] = field(default_factory=dict)

    def note(self, alarm: AlarmChange) -> bool:
        """Take in a record, and say whether anything was new. A shelved alarm tells nobody."""
        label = f"{alarm.name} at {alarm.point}" if alarm.point else alarm.name
        if alarm.instrument != DAEMON:
            label = f"{alarm.instrument}: {label}"
        before = self.known.get(label)
        if alarm.shelved_until:
            state = SHELVED if before else None
        elif alarm.active:  # each message of a latched alarm is an event of its own
            state = alarm.message if alarm.latched else STANDING
        else:
            state = None
        if state == before:
            return False
        if state:
            self.known[label] = state
        else:
            del self.known[label]
        if not alarm.shelved_until:
            rises = self.untold[label].rises if label in self.untold else 0
            if alarm.active:
                rises += 1
            time = local_time(alarm.time)
            self.untold[label] = Change(
                label, alarm.priority, alarm.active, alarm.message, time, rises
            )
        return True

    def in_order(self) -> list[Change]:
        """The untold changes, the most urgent first."""
        return sorted(self.untold.values(), key=lambda change: change.rank, reverse=True)

    def message(self, station: str) -> tuple[str, str]:
        """The title and the text that tell of all the untold changes."""
        first, *others = changes = self.in_order()
        title = f"{station}: {'alarm' if first.active else 'cleared'}: {first.label}"
        lines = [change.line for change in changes[:MOST_LINES]]
        if len(changes) > MOST_LINES:
            lines.append(f"{len(changes) - MOST_LINES} more alarms have changed.")
        return title + (f", and {len(others)} more" if others else ""), "\n".join(lines)
