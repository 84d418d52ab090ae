"""The step filter, which sensors and models share."""

from dataclasses import dataclass

PERSIST = 3


@dataclass
class StepFilter:
    """Holds the last good reading through a jump, and accepts a new level once it persists."""

    max_step: float
    persist: int = PERSIST  # readings in a row
    level: float | None = None
    held: int = 0  # how many readings in a row have been replaced

    def __call__(self, value: float) -> float:
        """Give the value, or the last good one in its place."""
        can_hold = self.held + 1 < self.persist
        if can_hold and self.level is not None and abs(value - self.level) > self.max_step:
            self.held += 1
            return self.level
        self.level, self.held = value, 0
        return value

    def doubt(self, subject: str = "it") -> str | None:
        """Explain that the reading is being held, if it is."""
        if not self.held:
            return None
        return f"{subject} jumped by more than {self.max_step:g}, and is held at {self.level:g}"
