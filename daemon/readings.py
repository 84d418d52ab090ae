"""Balance and sensor readings, kept for attaching to the spectra taken at the same time."""

from collections import Counter, deque
from datetime import datetime
from typing import NamedTuple

from specvigil.spectra.spectrum import Spectrum

KEPT = 3600  # readings a source: an export can reach its folder long after the scan


class _Entry(NamedTuple):
    time: float
    lasts: float
    measured: Spectrum


class RecentReadings:
    def __init__(self) -> None:
        self._sources: dict[str, deque[_Entry]] = {}

    def add(self, source: str, time: datetime, lasts: float, measured: Spectrum) -> None:
        entries = self._sources.setdefault(source, deque(maxlen=KEPT))
        entries.append(_Entry(time.timestamp(), lasts, measured))

    def at(
        self, time: datetime, sources: list[str] | None
    ) -> tuple[dict[str, float | str], dict[str, tuple[str, ...]]]:
        """The nearest readings, and any doubts by name. A name in two sources is `source.name`."""
        if not self._sources:
            return {}, {}
        nearest = {
            source: entry.measured
            for source in (list(self._sources) if sources is None else sources)
            if (entry := self._nearest(source, time.timestamp()))
        }
        # Counted over all sources, fresh or not, so that one never stands in for another.
        names = Counter(
            name
            for source, entries in list(self._sources.items())
            if entries and (sources is None or source in sources)
            for name in entries[-1].measured.readings
        )
        readings, doubts = {}, {}
        for source, measured in nearest.items():
            for name, value in measured.readings.items():
                key = name if names[name] <= 1 else f"{source}.{name}"
                readings[key] = value
                if measured.doubts:
                    doubts[key] = measured.doubts
        return readings, doubts

    def _nearest(self, source: str, time: float) -> _Entry | None:
        entries = self._sources.get(source)
        if not entries:
            return None
        best = entries[-1]
        if best.time > time:
            best = min(entries.copy(), key=lambda entry: abs(entry.time - time))
        return best if abs(best.time - time) <= best.lasts else None
