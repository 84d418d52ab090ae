"""Pauses between attempts to reach an instrument or a server."""

import random


class Backoff:
    def __init__(self, longest: float) -> None:
        self._longest = longest
        self.reset()

    def reset(self) -> None:
        self._pause = 0.1

    def next(self) -> float:
        """Doubles each time, with jitter so that a fleet does not return all at once."""
        self._pause = min(2 * self._pause, self._longest)
        return self._pause * random.uniform(0.7, 1)
