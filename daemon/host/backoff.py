"""Pauses between attempts to reach an instrument or a server."""

import random


class Backoff:
    """A pause that grows with each failure, up to `longest` seconds."""

    def __init__(self, longest: float) -> None:
        self._longest = longest
        self.reset()

    def reset(self) -> None:
        """Start again from the shortest pause."""
        self._pause = 0.1

    def next(self) -> float:
        """Give the next pause: twice the last, varied so that stations do not retry together."""
        self._pause = min(2 * self._pause, self._longest)
        return self._pause * random.uniform(0.7, 1)
