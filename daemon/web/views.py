"""What the page shows, gathered from a running daemon."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import orjson

from specvigil.analysis.model import Model
from specvigil.common.errors import InputError
from specvigil.daemon.journal.reader import JournalReader
from specvigil.daemon.outputs.output import SendCommand
from specvigil.daemon.present import Present
from specvigil.daemon.processing.instrument import Instrument
from specvigil.daemon.records import Body
from specvigil.daemon.status import LISTS
from specvigil.spectra.spectrum import Spectrum
from specvigil.spectra.units import convert_axis

STAGES = 30  # events shown
PIXELS = 1000  # a longer spectrum is thinned to its extremes in this many stretches


@dataclass(frozen=True)
class PageSource:
    """All that the page may see of the daemon, and its way to command it."""

    present: Present
    data_dir: Path
    instruments: Mapping[str, Instrument]
    send_command: SendCommand


def detail(data_dir: Path, instrument: Instrument, count: int, after: int) -> Body:
    """One instrument's spectra and models, and its last records past a journal position."""
    loaded, name = instrument.loaded, instrument.name
    spectra = [each.spectrum for each in list(instrument.latest.values()) if len(each.spectrum.y)]
    unit = spectra[0].unit if spectra else None
    with JournalReader(data_dir) as journal:
        journal.db.execute("BEGIN")  # one moment for all kinds, so that one position follows them
        position = journal.last("records")
        records = {kind: journal.recent(kind, name, count, after) for kind in LISTS}
        stages = journal.recent("stage", name, STAGES)
    return {
        "position": position,
        "records": {
            LISTS[kind]: [orjson.Fragment(r.json) for r in records[kind]] for kind in LISTS
        },
        "stages": [record.body for record in stages],
        "patience": instrument.patience(),
        "points": list(loaded.settings.points),
        "spectra": [_drawn(spectrum) for spectrum in spectra],
        "models": [_model_outline(model, unit) for model in loaded.models],
        "shadows": [_model_outline(model, unit) for model in loaded.shadows],
        "limits": [rule.model_dump() for rule in loaded.rules if rule.kind in ("high", "low")],
    }


def _drawn(spectrum: Spectrum) -> Body:
    x, y = spectrum.x, spectrum.y
    if (width := len(y) // PIXELS) > 2:
        stretches = np.pad(y, (0, -len(y) % width), "edge").reshape(-1, width)
        extremes = np.array([stretches.argmin(1), stretches.argmax(1)])
        kept = np.unique(extremes + np.arange(0, len(y), width))
        x, y = x[kept], y[kept]
    with np.errstate(over="ignore"):
        drawn = {"x": x.astype(np.float32), "y": y.astype(np.float32)}
    about = ("unit", "signal", "percent", "point", "time")
    return drawn | {key: getattr(spectrum, key) for key in about}


def _model_outline(model: Model, unit: str | None) -> Body:
    return {
        "name": model.name,
        "version": model.version,
        "simulated": model.simulated,
        "targets": model.targets,
        "classes": model.classes,
        "bands": _bands(model, unit),
    }


def _bands(model: Model, unit: str | None) -> list[list[float]]:
    """The stretches of channels that the model reads, in the spectrum's unit."""
    if not (len(model.axis) and model.unit and unit):
        return []
    read = np.any(list(model.reads.values()), axis=0)
    edges = np.flatnonzero(np.diff(read, prepend=False, append=False)).reshape(-1, 2)
    try:
        ends = convert_axis(model.axis[edges - np.array([0, 1])].ravel(), model.unit, unit)
    except InputError:  # its results are bad, and say why
        return []
    bands: list[list[float]] = np.sort(ends.reshape(-1, 2)).tolist()
    return bands
