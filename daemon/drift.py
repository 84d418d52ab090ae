"""Notices diagnostics that creep toward their limits, before results turn uncertain."""

from collections.abc import Mapping

MEMORY = 50  # results
RAISE, CLEAR = 0.8, 0.7  # of the limit
CAP = 1.5  # so that a few odd samples are not taken for drift


class Drift:
    def __init__(self) -> None:
        self.means: dict[str, float] = {}
        self._count = 0

    def update(self, diagnostics: Mapping[str, float]) -> None:
        if diagnostics:
            self._count += 1
            weight = 1 / min(self._count, MEMORY)
            for name, share in diagnostics.items():
                mean = self.means.get(name, 0.0)
                self.means[name] = mean + weight * (min(share, CAP) - mean)

    def finding(self, raised: bool) -> str | None:
        """What has drifted, if anything. A raised alarm stands until evidence clears it."""
        if self._count < MEMORY:
            return "the diagnostics were near their limits" if raised else None
        name = max(self.means, key=self.means.__getitem__)
        if self.means[name] < (CLEAR if raised else RAISE):
            return None
        return (
            f"the diagnostic {name} averages {self.means[name]:.0%} of its limit. "
            "Clean the optics, take a new reference, and check against the laboratory"
        )
