"""Stages of a process: when a measuring point changed stage, and where a wetting run's lie."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from specvigil.analysis.prediction import Prediction
from specvigil.common.errors import InputError

EVIDENCE = 2.5  # three sure results in a row, or more that are less sure
DOUBTED = 0.5  # the weight of an uncertain result, beside a good one
DRY_BELOW, SATURATED_FROM = 0.1, 0.8  # of the rise from dry to saturated


@dataclass(frozen=True, slots=True)
class StageChange:
    before: str | None  # None when the point's stage first becomes known
    after: str
    began: float  # the time of the result with which the new stage took over
    certain: bool  # False if no `good` result bore it out


class StageTracker:
    """Debounces one target's classes at one measuring point.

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

    def update(self, time: float, prediction: Prediction, target: str) -> StageChange | None:
        """`time` may be in any unit; it comes back as `began`. A `bad` result changes nothing."""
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
        # The first stage has none to overturn, and a short one must not be missed.
        if rival["evidence"] < (EVIDENCE if self.stage else EVIDENCE / 2):
            self._rivals[named] = rival
            return None
        change = StageChange(self.stage, named, rival["began"], rival["certain"])
        self.stage, self._rivals = named, {}
        return change


def propose_stages(water: ArrayLike) -> list[str]:
    """Dry, absorbing or saturated for each reading of one run, given in order of time.

    Water content and the balance's mass serve alike, and so does a drying run. The curve is made
    monotonic first, so that a knock on the balance neither sets its ends nor splits a stage.
    """
    readings = np.asarray(water, dtype=np.float64)
    if readings.ndim != 1 or len(readings) < 5 or not np.isfinite(readings).all():
        raise InputError("stages need at least five readings of water or mass, each a number.")
    padded = np.pad(readings, 2, mode="edge")
    padded[:3], padded[-3:] = np.median(readings[:3]), np.median(readings[-3:])
    curve = np.median(np.lib.stride_tricks.sliding_window_view(padded, 5), axis=1)
    forwards = slice(None, None, 1 if curve[-1] >= curve[0] else -1)
    rising, ordered = curve[forwards], readings[forwards]
    rising = (np.maximum.accumulate(rising) + np.minimum.accumulate(rising[::-1])[::-1]) / 2
    rise = rising[-1] - rising[0]
    scatter = np.median(np.abs(np.diff(ordered, 2)))
    if rise <= 4 * scatter or np.abs(curve[forwards] - rising).max() > rise / 4:
        raise InputError(
            "the readings do not climb from dry to saturated, so they show no stages. "
            "Choose the times of one whole wetting or drying run."
        )
    share = (rising[forwards] - rising[0]) / rise
    stages = np.array(["dry", "absorbing", "saturated"])
    return [str(stage) for stage in stages[np.digitize(share, [DRY_BELOW, SATURATED_FROM])]]
