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
        jumped = self.level is not None and abs(value - self.level) > self.max_step
        self.held = self.held + 1 if jumped else 0
        if self.level is None or not 0 < self.held < self.persist:
            self.level, self.held = value, 0
        return self.level
