"""Declares each thing that the daemon remembers across restarts, in the journal's state.

The keys and their JSON are part of the journal's format.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Generic, TypeVar
from urllib.parse import quote, unquote

import numpy as np

from specvigil.daemon.events import Purpose
from specvigil.daemon.journal.format import spectrum_details, spectrum_from_details
from specvigil.daemon.records import Body, now, stamp
from specvigil.spectra.spectrum import Spectrum

T = TypeVar("T")
State = Mapping[str, Any]
Change = dict[str, object]  # new JSON by key, where None forgets the key


class Saved(Generic[T]):
    """One kind of thing that is remembered for each instrument, under some further names."""

    def __init__(self, topic: str) -> None:
        self._topic = topic

    def key(self, instrument: str, *names: str) -> str:
        """The key of one entry."""
        levels = (quote(name, safe="", errors="surrogatepass") for name in names)
        return "/".join(("instrument", instrument, self._topic, *levels))

    def change(self, instrument: str, *names: str, to: T | None) -> Change:
        """What to give the journal so that it remembers a value, or forgets it."""
        return {self.key(instrument, *names): None if to is None else self._encode(to)}

    def get(self, state: State, instrument: str, *names: str) -> T | None:
        """One entry, or None if there is none."""
        found = state.get(self.key(instrument, *names))
        return None if found is None else self._decode(found)

    def entries(self, state: State, instrument: str) -> dict[tuple[str, ...], T]:
        """An instrument's entries, by their further names."""
        prefix = self.key(instrument) + "/"
        return {
            _names(key.removeprefix(prefix)): self._decode(value)
            for key, value in state.items()
            if key.startswith(prefix)
        }

    def of_all_instruments(self, state: State) -> list[T]:
        """Every entry, also of instruments that the station no longer has."""
        return [self._decode(v) for key, v in state.items() if key.split("/")[2:3] == [self._topic]]

    def _encode(self, value: T) -> object:
        return value

    def _decode(self, saved: Any) -> T:
        value: T = saved
        return value


def _names(levels: str) -> tuple[str, ...]:
    return tuple(unquote(level, errors="surrogatepass") for level in levels.split("/"))


class SavedSpectrum(Saved[Spectrum]):
    """Spectra that are remembered whole, in double precision."""

    def _encode(self, value: Spectrum) -> Body:
        arrays = {"x": value.x.tolist(), "y": value.y.tolist()}
        return spectrum_details(value) | arrays | {"time": stamp(value.time or now())}

    def _decode(self, saved: Body) -> Spectrum:
        x, y = np.array(saved["x"], dtype=float), np.array(saved["y"], dtype=float)
        return spectrum_from_details(x, y, datetime.fromisoformat(saved["time"]), saved)


# When the sample left the beam and came back, in seconds since 1970, and what took its place.
Absence = tuple[float, float | None, Purpose]

# The comment after each gives its further names. A point that has no name is "".
ABSENCES = Saved[list[Absence]]("absences")
ALARMS = Saved[Body]("alarm")  # alarm, point
AWAITING_SAMPLE = Saved[bool]("awaiting-sample")
AVERAGES = Saved[Body]("average")  # average, point
BALANCE_ZERO = Saved[tuple[str, float]]("zero")  # holds the run, and its first mass
BOOKMARKS = Saved[str]("bookmark")  # the driver's key
DRY_DEPTHS = Saved[tuple[str, list[float]]]("dry-depths")  # point; holds the run, and the depths
DRY_RUNS = Saved[str]("dry-run")  # point; holds the run of its last dry spectrum
DRY_SPECTRA = SavedSpectrum("dry")  # point, number
EARLIER_ROWS = Saved[Body]("earlier")  # point
EXPECTS_GAS = Saved[bool]("expects-gas")
GAPS = Saved[list[float]]("gaps")  # point
JOB_IN_HAND = Saved[str]("job")
LABORATORY_AXES = Saved[str]("laboratory-axis")  # checksum
LABORATORY_PAIRS = Saved[Body]("laboratory")  # model, seq, target
LABORATORY_SPECTRA = Saved[Body]("laboratory-spectrum")  # seq
MAINTENANCE = Saved[Body]("maintenance")  # command or contact
MODELS_IN_SERVICE = Saved[list[str]]("models")
NEWEST_TIME = Saved[float]("newest")  # point
POINTS = Saved[list[str]]("points")
PRESENT_SERIES = Saved[tuple[str, str, str]]("retained")  # kind, subject
PURGING = Saved[bool]("purge")
READING_SOURCES = Saved[str]("reading-source")  # reading
REFERENCES = SavedSpectrum("reference")  # dark or reference
STAGES = Saved[Body]("stage")  # model, target, point
UNITS = Saved[str]("unit")  # model, value
USUAL_RESIDUAL = Saved[float]("drift")  # model version


def versions_key(model: str) -> str:
    """The key of the versions that a model has had, oldest first."""
    return f"versions/{model}"
