"""The readings of the last few measurements, for models with lags."""

from datetime import datetime

from specvigil.analysis.inputs import Readings
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.pace import Pace
from specvigil.daemon.records import stamp
from specvigil.daemon.state import EARLIER_ROWS, State


class EarlierRows:
    """Keeps each point's last rows of readings."""

    def __init__(self, instrument: str, pace: Pace, state: State) -> None:
        self._instrument, self._pace = instrument, pace
        self._kept = {p: kept for (p,), kept in EARLIER_ROWS.entries(state, instrument).items()}

    def advance(self, measurement: Measurement, count: int) -> list[Readings]:
        """Add a measurement, and return up to `count` rows before it.

        After a gap they are not "one poll ago", so none are given.
        """
        if measurement.out_of_order or measurement.purpose:
            return []
        point = measurement.spectrum.point or ""
        kept = self._kept.get(point)
        if kept and measurement.after_gap is None:
            before = datetime.fromisoformat(kept["time"])
            measurement.after_gap = not self._pace.is_steady(before, measurement)
        rows: list[Readings] = kept["rows"] if kept and not measurement.after_gap else []
        self._kept[point] = kept = {
            "time": stamp(measurement.time),
            "rows": [*rows, measurement.spectrum.readings][-count:],
        }
        measurement.state_changes |= EARLIER_ROWS.change(self._instrument, point, to=kept)
        return rows
