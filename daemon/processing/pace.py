"""How often an instrument measures, and so for how long each of its values is current."""

import math
import time
from collections import defaultdict, deque
from datetime import UTC, datetime, timedelta

from specvigil.config.station import InstrumentSettings
from specvigil.daemon.host.clock import cron_trigger
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.processor import Processor
from specvigil.daemon.records import now
from specvigil.daemon.state import GAPS, NEWEST_TIME, State

MISSES = 3  # measurements that may fail to come before the last one is stale
LEAST_PATIENCE = 5.0  # seconds
FIRST_POLL = 60.0  # seconds allowed to an instrument that has yet to show how long it takes
LONGEST_PAUSE = 900.0  # seconds allowed to a folder whose pace is unknown or uneven
FOR_EVER = 100 * 366 * 86400.0  # seconds for which a value measured on demand is current
FEWEST_GAPS, MOST_GAPS = 4, 20  # between spectra, from which a pace is judged


class Pace(Processor):
    """Learns an instrument's pace, and gives each measurement the time until which it is current.

    A polled spectrum is as old as its poll. A followed file is as old as its own time says.
    """

    def __init__(self, settings: InstrumentSettings, follows_files: bool, state: State) -> None:
        self.settings = settings
        self.poll_seconds: float | None = None  # how long the last acquisition took
        self.flush_seconds = 0.0  # in one cycle of the streams
        self.trigger = cron_trigger(settings.schedule) if settings.schedule else None
        self._follows_files = follows_files
        self._started = now().timestamp()
        self._newest = {p: t for (p,), t in NEWEST_TIME.entries(state, settings.name).items()}
        self._previous = dict(self._newest)  # as stated, even if that is in the future
        self._gaps = {p: gaps for (p,), gaps in GAPS.entries(state, settings.name).items()}
        self._delays: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=MOST_GAPS))
        self._least_age: dict[str, tuple[float, float]] = {}  # and when that was seen

    def period(self, after: datetime, polls: int = 1) -> float:
        """Seconds from a moment to the next poll, or to a later one."""
        if self.trigger is None:
            return polls * max(self.settings.interval, self.poll_seconds or 0)
        moment = after
        for _ in range(polls):
            # In UTC: adding to a local time forgets which of a repeated hour it is in.
            later = moment.astimezone(UTC) + timedelta(seconds=1)
            moment = self.trigger.get_next_fire_time(None, later)
        return moment.timestamp() - after.timestamp()

    def patience(self, point: str | None = None, failed: bool = False) -> float:
        """Seconds for which a value stays current. `failed` says that no first poll is awaited."""
        if self.settings.stale_after:
            return self.settings.stale_after
        if self.settings.on_demand:
            return FOR_EVER
        shown = self._shown_patience(self._gaps.get(point or "", []))
        if self._follows_files and shown is None:
            least = LONGEST_PAUSE
        elif self.poll_seconds is None and not failed:
            least = FIRST_POLL
        else:
            least = LEAST_PATIENCE + (self.poll_seconds or 0)
        return max(least + 2 * self._cycle(), shown or 0, self.period(now(), MISSES))

    def _cycle(self) -> float:
        """Seconds from one visit to a stream to the next."""
        settings = self.settings
        if settings.sampling.stream_number:
            return LONGEST_PAUSE / 2  # only the plant knows
        scans = sum(stream.scans + 1 for stream in settings.stream)
        return self.flush_seconds + scans * max(settings.interval, self.poll_seconds or 0)

    @staticmethod
    def _shown_patience(gaps: list[float]) -> float | None:
        """The silence that some gaps allow. It covers pauses between bursts, but not an outage."""
        if len(gaps) < FEWEST_GAPS:
            return None
        ordered = sorted(gaps)
        usual = ordered[int(0.8 * (len(ordered) - 1))]
        return max(MISSES * usual, min(1.5 * ordered[-1], LONGEST_PAUSE))

    def process(self, measurement: Measurement) -> None:
        point = measurement.spectrum.point or ""
        if not self._follows_files:
            if point:  # several points share the polls
                self._note_gap(measurement, point, time.monotonic())
            measurement.current_until = time.monotonic() + self.patience(point)
            return
        taken, present = measurement.time.timestamp(), now().timestamp()
        if taken < self._newest.get(point, 0) <= present:
            measurement.out_of_order = True
            return
        # A time in the future is not believed, or all that follow it would be out of order.
        self._newest[point] = newest = min(taken, present)
        measurement.state_changes |= NEWEST_TIME.change(self.settings.name, point, to=newest)
        self._note_gap(measurement, point, taken)
        age = present - newest
        arrives_live = self._keeps_step(point, age, present) or taken >= self._started
        if arrives_live and age < LONGEST_PAUSE:
            self._delays[point].append(age)
        # An export always takes some time to arrive, which is no sign of silence.
        left = self.patience(point) + min(self._delays[point], default=0) - age
        if left > 0:
            measurement.current_until = time.monotonic() + left

    def _keeps_step(self, point: str, age: float, present: float) -> bool:
        """Whether spectra go on arriving at one age, as they do from a clock that is slow.

        In a backlog, each is younger than the one before.
        """
        least, since = self._least_age.get(point, (math.inf, present))
        if age < least - LEAST_PATIENCE:
            self._least_age[point] = age, present
            return False
        return present - since >= LEAST_PATIENCE

    def _note_gap(self, measurement: Measurement, point: str, moment: float) -> None:
        before, self._previous[point] = self._previous.get(point), moment
        if before is not None and moment > before:
            gaps = [*self._gaps.get(point, []), moment - before][-MOST_GAPS:]
            self._gaps[point] = gaps
            if self._follows_files:
                measurement.state_changes |= GAPS.change(self.settings.name, point, to=gaps)

    def is_steady(self, before: datetime, measurement: Measurement) -> bool:
        """Whether a measurement is the very next one after the one at `before`."""
        gap = (measurement.time - before).total_seconds()
        if self._follows_files or self.settings.points:
            return 0 <= gap <= self.patience(measurement.spectrum.point)
        period = self.period(before)
        return abs(gap - period) <= period / 2 + 2
