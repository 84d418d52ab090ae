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

    def doubt(self, name: str) -> str | None:
        """Why the last value given for the reading `name` is doubtful, if it was a held one."""
        if not self.held:
            return None
        return f"{name} jumped by more than {self.max_step:g}, and is held at {self.level:g}"
