"""Decides when a measuring point has passed from one stage of a process to another."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from specvigil.analysis.prediction import Prediction

EVIDENCE = 2.5  # three sure results in a row, or more that are less sure
FINAL = 1.6  # two sure results, which are enough when no more will come
DOUBTED = 0.5  # the weight of an uncertain result, beside a good one


@dataclass(frozen=True, slots=True)
class Transition:
    """A point's passing from one stage to another."""

    before: str | None  # None when the point's stage first becomes known
    after: str
    began: float  # the time of the result with which the new stage took over
    certain: bool  # False if no `good` result bore it out


class StageTracker:
    """Follows one target's classes at one measuring point, and ignores brief changes.

    Each result adds its probability to the evidence for its class and takes as much from the
    others. So a stray result is soon forgotten, and flicker on a boundary adds up to nothing.
    """

    def __init__(self, state: Mapping[str, Any] | None = None) -> None:
        state = state or {}
        self.stage: str | None = state.get("stage")
        self._rivals: dict[str, dict[str, Any]] = dict(state.get("rivals", {}))

    @property
    def state(self) -> dict[str, Any]:
        """Plain JSON, from which a new tracker carries on."""
        return {"stage": self.stage, "rivals": dict(self._rivals)}

    @property
    def pending(self) -> str | None:
        """The other class with most evidence, though not yet enough."""
        return max(self._rivals, key=lambda stage: self._rivals[stage]["evidence"], default=None)

    def update(self, time: float, prediction: Prediction, target: str) -> Transition | None:
        """Count a result, and give any change of stage. A `bad` result changes nothing.

        `time` may be in any unit. It comes back as `began`.
        """
        if target not in prediction.values:
            return None
        named, good = str(prediction.values[target]), prediction.statuses[target] == "good"
        weight = max(prediction.probabilities.get(target, 1.0), 0.5) * (1.0 if good else DOUBTED)

        rival = self._rivals.get(named, {"evidence": 0.0, "began": time, "certain": False})
        self._rivals = {
            stage: {**other, "evidence": other["evidence"] - weight}
            for stage, other in self._rivals.items()
            if other["evidence"] > weight
        }
        if named == self.stage:
            return None
        rival = {**rival, "evidence": rival["evidence"] + weight}
        rival["certain"] |= good
        self._rivals[named] = rival
        # The first stage has none to overturn, and a short one must not be missed.
        needed = EVIDENCE if self.stage else EVIDENCE / 2
        return self._adopt(named) if rival["evidence"] >= needed else None

    def conclude(self) -> Transition | None:
        """Accept a pending change that two sure results support, as no more will come."""
        stage = self.pending
        return self._adopt(stage) if stage and self._rivals[stage]["evidence"] >= FINAL else None

    def _adopt(self, stage: str) -> Transition:
        rival = self._rivals[stage]
        change = Transition(self.stage, stage, rival["began"], rival["certain"])
        self.stage, self._rivals = stage, {}
        return change


def skips_drying(change: Transition, classes: Collection[str]) -> bool:
    """Say whether a change is one that no specimen makes, so that it must have been replaced."""
    return (change.before, change.after) == ("saturated", "dry") and "absorbing" in classes
