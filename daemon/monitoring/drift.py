"""Notices the unexplained part of the spectra creeping up, before results turn uncertain."""

MEMORY = 50  # results
NEAR = 0.8  # of the limit
HIGHEST_USUAL = 0.94
CAP = 1.5  # so that a few odd samples are not taken for drift


class Drift:
    """Follows Q, as a share of its limit. T² and distance move with the process itself.

    Over many noisy channels Q is so steady that it usually sits close to its limit. So the mean
    must also have come half way there from `usual`, its level in a model's first results.
    """

    def __init__(self, usual: float | None = None) -> None:
        self.usual = usual
        self._mean, self._count = 0.0, 0

    def update(self, share: float) -> None:
        self._count += 1
        self._mean += (min(share, CAP) - self._mean) / min(self._count, MEMORY)
        if self.usual is None and self._count == MEMORY:
            self.usual = min(self._mean, HIGHEST_USUAL)

    def finding(self, raised: bool) -> str | None:
        """What has drifted, if anything. A raised alarm stands until evidence clears it."""
        if self.usual is None or self._count < MEMORY:
            return "the residual Q was near its limit" if raised else None
        level = max(NEAR, (self.usual + 1) / 2)
        if self._mean < (level - (1 - level) / 2 if raised else level):
            return None
        return (
            f"the residual Q averages {self._mean:.0%} of its limit. "
            "Clean the optics, take a new reference, and check against the laboratory"
        )
