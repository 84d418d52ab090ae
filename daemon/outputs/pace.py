"""The pace at which a backlog is sent, so that it does not overrun those who receive it."""

import time

BURST = 500  # records that may go at once: half of what Mosquitto queues for a subscriber
GAIN = 1.25  # times the pace of new records, or a fast station would never catch up
RECENT = 1.0  # seconds


class BacklogPace:
    """Allows a number of records a second, from each connection until the sink has caught up."""

    def __init__(self, rate: float) -> None:
        """A `rate` of 0 allows any number."""
        self.catching_up = False
        self._rate = rate
        self._allowance = float(BURST)
        self._moment, self._position = time.monotonic(), 0
        self._held_at = -RECENT

    @property
    def holds_back(self) -> bool:
        """Whether it is this pace, and not the server, that keeps a backlog waiting."""
        return time.monotonic() - self._held_at < RECENT

    def begin(self, position: int) -> None:
        """Start on a backlog that ends at the journal's present position."""
        self.catching_up, self._position = True, position

    def end(self) -> None:
        """Note that the sink has caught up."""
        self.catching_up = False

    def take(self, position: int, most: int) -> int:
        """How many records may be sent now, given how far the journal has grown. It may be 0."""
        if not self._rate:
            return most
        moment = time.monotonic()
        earned = max(self._rate * (moment - self._moment), GAIN * (position - self._position))
        self._moment, self._position = moment, position
        self._allowance = min(self._allowance + earned, max(BURST, earned))
        count = min(int(self._allowance), most)
        self._allowance -= count
        if not count:
            self._held_at = moment
        return count
