"""Keeps laboratory pairs in the journal's state, with their spectra, which must outlast others."""

import dataclasses
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from zlib import crc32

import numpy as np

from specvigil.daemon.journal.format import pack_measurement, unpack_measurement
from specvigil.daemon.journal.reader import JournalReader, Span
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.records import Body, nanoseconds
from specvigil.daemon.state import (
    LABORATORY_AXES,
    LABORATORY_PAIRS,
    LABORATORY_SPECTRA,
    Change,
    State,
)

MOST_KEPT = 20_000_000  # characters of an instrument's spectra, as the state is held in memory
_IN_KEY = ("model", "number", "target")
_NOT_EXPORTED = ("number", "half_width", "factor")


@dataclass(frozen=True)
class Pair:
    """One laboratory value, and what one version of a model gave for the same sample."""

    model: str
    number: str  # of the result, so that entering its value again replaces the pair
    target: str
    label: str
    version: str
    analyser: float | str | None
    laboratory: float | str
    time: str | None = None
    id: str | None = None
    point: str | None = None
    unit: str | None = None
    doubt: str | None = None  # why the result was not good
    half_width: float | None = None  # of the result's interval
    factor: float | None = None  # by which the cell's conditions multiplied the model's value

    @property
    def taken(self) -> datetime | None:
        """When the spectrum was taken."""
        return datetime.fromisoformat(self.time) if self.time else None

    @property
    def difference(self) -> float | None:
        """How much too high the analyser read, if it gave a number."""
        if self.analyser is None or isinstance(self.laboratory, str):
            return None
        return float(self.analyser) - self.laboratory

    def key(self, instrument: str) -> str:
        """Its key in the journal's state."""
        return LABORATORY_PAIRS.key(instrument, self.model, self.number, self.target)

    def saved(self) -> Body:
        """What is kept under its key."""
        return {k: v for k, v in dataclasses.asdict(self).items() if k not in _IN_KEY}


def kept_pairs(state: State, instrument: str, model: str | None = None) -> list[Pair]:
    """An instrument's pairs, in order of time."""
    entries = sorted(LABORATORY_PAIRS.entries(state, instrument).items())
    pairs = [Pair(name, number, target, **saved) for (name, number, target), saved in entries]
    chosen = (pair for pair in pairs if model in (None, pair.model))
    return sorted(chosen, key=lambda pair: pair.taken.timestamp() if pair.taken else 0)


def exported(state: State, instruments: Iterable[str], span: Span) -> list[Body]:
    """The pairs of a span, as rows."""
    chosen, first, last = span.values()
    return [
        {"instrument": name}
        | {k: v for k, v in dataclasses.asdict(pair).items() if k not in _NOT_EXPORTED}
        for name in ([chosen] if chosen else instruments)
        for pair in kept_pairs(state, name)
        if not pair.taken or first <= nanoseconds(pair.taken) <= last
    ]


def measurement_of(
    pair: Pair, instrument: str, reader: JournalReader, state: State
) -> Measurement | None:
    """A pair's spectrum: the copy that was kept with it, or else the journal's own."""
    if saved := LABORATORY_SPECTRA.get(state, instrument, pair.number):
        x = np.frombuffer(b64decode(LABORATORY_AXES.get(state, instrument, saved["axis"]) or ""))
        row = (saved["time"], saved["details"].encode(), saved["crc"], b64decode(saved["y"]))
        return unpack_measurement(x, instrument, *row)
    if not (taken := pair.taken):
        return None
    for _, each in reader.measurements(Span(instrument, taken, taken), process_only=False):
        if (each.time, each.spectrum.id, each.spectrum.point) == (taken, pair.id, pair.point):
            return each
    return None


def keep_spectra(
    state: State, instrument: str, new: Mapping[str, Measurement], paired: set[str]
) -> Change:
    """Keep new spectra by their numbers. Drop those no longer `paired`, or too old to have room."""
    spectra = {
        name: each for (name,), each in LABORATORY_SPECTRA.entries(state, instrument).items()
    }
    axes = {name: each for (name,), each in LABORATORY_AXES.entries(state, instrument).items()}
    for number, measurement in new.items():
        x, details, crc, y = pack_measurement(measurement)
        axis = x.astype(float).tobytes()
        axes[name := f"{crc32(axis):08x}"] = b64encode(axis).decode()
        spectra[number] = {"axis": name, "time": nanoseconds(measurement.time), "details": details}
        spectra[number] |= {"crc": crc, "y": b64encode(y).decode()}

    change: Change = {}
    room, used = MOST_KEPT, set()
    for number, saved in sorted(spectra.items(), key=lambda each: -each[1]["time"]):
        if number in paired:
            room -= len(saved["y"]) + len(saved["details"])
            room -= 0 if saved["axis"] in used else len(axes.get(saved["axis"], ""))
        if number not in paired or room < 0:
            change |= LABORATORY_SPECTRA.change(instrument, number, to=None)
            continue
        used.add(saved["axis"])
        if number in new:
            change |= LABORATORY_SPECTRA.change(instrument, number, to=saved)
    for name, text in axes.items():
        change |= LABORATORY_AXES.change(instrument, name, to=text if name in used else None)
    return change
