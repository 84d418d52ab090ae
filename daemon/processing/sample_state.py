"""Knows whether an instrument's beam holds the process, and if not, what it holds."""

import threading
import time

from specvigil.daemon.events import Purpose
from specvigil.daemon.state import Absence

AWAITING_SAMPLE = "waiting for the sample to displace what was in the cell"
MOST_ABSENCES = 200  # that are remembered, for files that arrive late


def _wall_time(monotonic: float) -> float:
    return monotonic + time.time() - time.monotonic()


class SampleState:
    """What is in an instrument's beam. It outlasts reloads and reconnections.

    Jobs, the pipeline and the monitor all write to it. Its times are on the monotonic clock.
    """

    def __init__(self) -> None:
        self.connected = True  # False while the valves' position is unknown
        self.stream: str | None = None  # that the valves, or the plant, have selected
        self.changed_at = 0.0  # when the cell last began to fill with something else
        self.stopped = False  # the plant's contacts say that no sound sample arrives
        self.doubts: tuple[str, ...] = ()  # from checks that have failed
        self.purged_at: float | None = None  # of a reference, until the sample is seen again
        self.absences: list[Absence] = []  # the last function checks, on the wall clock
        self._maintenance: str | None = None
        self._job: tuple[str, Purpose] | None = None
        self._left_at = self._back_at = self._checking_until = 0.0
        self._leaving: Purpose = "purge"  # what the sample is displacing
        self._lock = threading.RLock()

    @property
    def maintenance(self) -> str | None:
        """Why it is in maintenance, if it is."""
        return self._maintenance

    @property
    def busy(self) -> bool:
        """Whether a job has put something else in the beam."""
        return self._job is not None

    @property
    def function_check(self) -> str | None:
        """Why the instrument gives no values just now. A change of stream is no such reason."""
        with self._lock:
            waiting = AWAITING_SAMPLE if time.monotonic() < self._checking_until else None
            job = self._job[0] if self._job else None
            return "; ".join(filter(None, (self._maintenance, job))) or waiting

    @property
    def flush_left(self) -> float:
        """Seconds until the cell has been flushed."""
        return max(0.0, self._back_at - time.monotonic())

    def purpose(self, taken: float, may_be_old: bool = False) -> Purpose | None:
        """What a scan that began at `taken` is of. None is the process.

        `may_be_old` allows that a file comes from before the sample last left the cell.
        """
        with self._lock:
            if self._job:
                return "purge" if taken < self._back_at else self._job[1]
            if self._maintenance:
                return "maintenance"
            if not self.connected:
                return "purge"
            if may_be_old and (purpose := self._purpose_in_the_past(taken)):
                return purpose
            earlier = may_be_old and taken < self._left_at and not self.flush_left
            return self._leaving if taken < self._back_at and not earlier else None

    def _purpose_in_the_past(self, taken: float) -> Purpose | None:
        for left, back, purpose in self.absences:
            if left <= _wall_time(taken) < (back or _wall_time(self._back_at)):
                return purpose
        return None

    def note_absence(self) -> bool:
        """Add a function check to `absences` as it begins, and its end. True if they changed."""
        with self._lock:
            absences = self.absences
            is_open = bool(absences) and absences[-1][1] is None
            if is_open == bool(self.function_check):
                return False
            if is_open:
                ended = (absences[-1][0], _wall_time(self._back_at), absences[-1][2])
                self.absences = [*absences[:-1], ended]
            else:
                purpose: Purpose = "maintenance" if self._maintenance else "purge"
                begun = (_wall_time(self._left_at), None, purpose)
                self.absences = [*absences, begun][-MOST_ABSENCES:]
            return True

    def flush(self, seconds: float, start: float | None = None) -> None:
        """Say that the cell has begun to fill with something else, which takes some seconds."""
        with self._lock:
            self._note_leaving()
            self.changed_at = time.monotonic() if start is None else start
            self._back_at = max(self._back_at, self.changed_at + seconds)
            self._leaving = "purge"

    def await_sample(self, seconds: float, after: Purpose = "purge") -> None:
        """Flush the cell, and stay in function check meanwhile."""
        with self._lock:
            self.flush(seconds)
            self._checking_until, self._leaving = self._back_at, after

    def begin_job(self, reason: str, purpose: Purpose) -> None:
        """Say that a job is about to put something else in the beam."""
        with self._lock:
            self._note_leaving()
            self._job = (reason, purpose)

    def end_job(self, settle: float) -> None:
        """Say that the sample is on its way back."""
        with self._lock:
            self.await_sample(settle)
            self._job = None

    def set_maintenance(self, reason: str | None, settle: float) -> None:
        """Begin maintenance with a reason, or end it with None."""
        with self._lock:
            if reason:
                self._note_leaving()
            elif self._maintenance:
                self.await_sample(settle, "maintenance")
            self._maintenance = reason

    def _note_leaving(self) -> None:
        if not (self._job or self._maintenance or self.flush_left):
            self._left_at = time.monotonic()
