"""What a model says about one spectrum."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from specvigil.common.quantities import Status


@dataclass(slots=True)
class Prediction:
    """Values, and how far each can be trusted, as plain and finite Python numbers and strings.

    `status` is the worst of `statuses`. A `bad` value has a status and a unit, and nothing else.
    """

    status: Status
    reasons: list[str] = field(default_factory=list)
    values: dict[str, float | str] = field(default_factory=dict)
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)  # 95 %, for numbers
    probabilities: dict[str, float] = field(default_factory=dict)  # of each target's named class
    diagnostics: dict[str, float] = field(default_factory=dict)  # over their limits: 1 is the limit
    statuses: dict[str, Status] = field(default_factory=dict)  # if not given, each has `status`
    units: dict[str, str] = field(default_factory=dict)  # only for the values that have one

    def __post_init__(self) -> None:
        if not self.statuses:
            self.statuses = dict.fromkeys(self.values, self.status)

    def doubt(self, reason: str, names: Iterable[str] | None = None) -> None:
        """Make the named values, or all, `uncertain`. Those that are `bad` stay so."""
        self.reasons.append(reason)
        for name in self.statuses if names is None else names:
            if self.statuses.get(name) != "bad":
                self.statuses[name] = "uncertain"
        if self.status == "good":
            self.status = "uncertain"

    def refuse(self, reason: str, names: Iterable[str] | None = None) -> None:
        """Make the named values, or all, `bad`, and withdraw their numbers."""
        self.reasons.append(reason)
        for name in list(self.statuses if names is None else names):
            self.statuses[name] = "bad"
            self.values.pop(name, None)
            self.intervals.pop(name, None)
            self.probabilities.pop(name, None)
        self.status = "bad"

    def fields(self) -> dict[str, object]:
        """Give the keys of a result that `predict` and the daemon share."""
        return {name: getattr(self, name) for name in self.__slots__}
