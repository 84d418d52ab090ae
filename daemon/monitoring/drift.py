"""Notices the unexplained part of the spectra creeping up, before results turn uncertain."""

from collections.abc import Iterable

from specvigil.analysis.model import Model
from specvigil.daemon.events import Result
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.state import USUAL_RESIDUAL

MEMORY = 50  # results
NEAR = 0.8  # of the limit
HIGHEST_USUAL = 0.94
CAP = 1.5  # so that a few odd samples are not taken for drift


class Drift:
    """Follows one model's Q, as a share of its limit. T² and distance move with the process.

    Over many noisy channels Q is so steady that it usually sits close to its limit. So the mean
    must also have come half way there from `usual`, its level in a model's first results.
    """

    def __init__(self, usual: float | None = None) -> None:
        self.usual = usual
        self._count = 0
        self._mean = self._capped_mean = 0.0

    def update(self, share: float) -> None:
        """Take one result's Q."""
        self._count += 1
        weight = 1 / min(self._count, MEMORY)
        self._mean += weight * (share - self._mean)
        self._capped_mean += weight * (min(share, CAP) - self._capped_mean)
        if self.usual is None and self._count == MEMORY:
            self.usual = min(self._capped_mean, HIGHEST_USUAL)

    def finding(self, raised: bool) -> str | None:
        """What has drifted, if anything. A raised alarm stands until evidence clears it."""
        if self.usual is None or self._count < MEMORY:
            return "the residual Q was near its limit" if raised else None
        level = max(NEAR, (self.usual + 1) / 2)
        if self._capped_mean < (level - (1 - level) / 2 if raised else level):
            return None
        size = f"{self._mean:.0%} of" if self._mean < 2 else f"{self._mean:,.0f} times"
        return (
            f"the residual Q averages {size} its limit. "
            "Clean the optics, take a new reference, and check against the laboratory"
        )


class DriftMonitor:
    """Follows the drift of each of an instrument's live models."""

    def __init__(self, instrument: str, journal: Journal) -> None:
        self._instrument, self._journal = instrument, journal
        self._drifts: dict[str | None, Drift] = {}  # by model version

    def follow(self, models: Iterable[Model]) -> None:
        """Follow these models from now on."""
        state = self._journal.state
        self._drifts = {
            model.version: self._drifts.get(model.version)
            or Drift(USUAL_RESIDUAL.get(state, self._instrument, model.version))
            for model in models
        }

    def observe(self, result: Result) -> None:
        """Take a result's Q, if it has one."""
        drift = self._drifts.get(result.model_version)
        share = result.prediction.diagnostics.get("q")
        if drift is None or share is None:
            return
        usual = drift.usual
        drift.update(share)
        if drift.usual != usual:
            version = result.model_version or ""
            self._journal.remember(USUAL_RESIDUAL.change(self._instrument, version, to=drift.usual))

    def finding(self, raised: bool) -> str | None:
        """What has drifted in any model, if anything."""
        findings = (drift.finding(raised) for drift in self._drifts.values() if drift.usual)
        return next(filter(None, findings), None)
