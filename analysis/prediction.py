"""What a model says about one spectrum."""

from dataclasses import dataclass, field
from typing import Literal

Status = Literal["good", "uncertain", "bad"]


@dataclass(slots=True)
class Prediction:
    """Plain, finite Python numbers and strings. A `bad` prediction has reasons and nothing else."""

    status: Status
    reasons: list[str] = field(default_factory=list)
    values: dict[str, float | str] = field(default_factory=dict)
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)  # 95 %, for numbers
    probabilities: dict[str, float] = field(default_factory=dict)  # of each target's named class
    diagnostics: dict[str, float] = field(default_factory=dict)  # over their limits: 1 is the limit

    def doubt(self, reason: str) -> None:
        self.reasons.append(reason)
        if self.status == "good":
            self.status = "uncertain"

    def fields(self) -> dict[str, object]:
        """The keys of a result that `predict` and the daemon share."""
        return {name: getattr(self, name) for name in self.__slots__}
