"""What the page shows, gathered from a running daemon."""

from datetime import datetime
from typing import TYPE_CHECKING

import numpy as np
import orjson

from specvigil.analysis.model import Model
from specvigil.common.errors import InputError
from specvigil.config.station import DAEMON
from specvigil.daemon.journal.reader import JournalReader
from specvigil.daemon.processing.pipeline import Instrument
from specvigil.daemon.records import Body, now
from specvigil.daemon.status import LISTS
from specvigil.spectra.spectrum import Spectrum
from specvigil.spectra.units import convert_axis

if TYPE_CHECKING:
    from specvigil.daemon.service import Daemon

STAGES = 30  # events shown
PIXELS = 1000  # a longer spectrum is thinned to its extremes in this many stretches


def overview(daemon: "Daemon") -> Body:
    """The status, with each latest value marked `current` or not."""
    status, moment = daemon.status(), now()
    stale = {
        (alarm["instrument"], alarm["point"])
        for alarm in status["alarms"]
        if alarm["name"] == "stale" and alarm["active"]
    }
    for name, shown in status["instruments"].items():
        instrument = daemon.instruments.get(name)
        measuring = instrument and not (instrument.failure or instrument.function_check)
        patience = instrument.patience() if instrument else 0
        for latest in (body for plural in LISTS.values() for body in shown[plural]):
            age = (moment - datetime.fromisoformat(latest["time"])).total_seconds()
            fresh = age <= patience and (name, latest.get("point")) not in stale
            latest["current"] = bool(status["moving"] and measuring and fresh)
    return status


def faults(status: Body) -> list[str]:
    """Whatever keeps values from being measured, kept or delivered."""
    found = [] if status["moving"] else ["the daemon is stuck"]
    for name, instrument in status["instruments"].items():
        if (health := instrument["health"]) and health["state"] == "failure":
            found.append(f"{name}: {'; '.join(health['reasons'])}")
    return found + [
        f"{alarm['name']}: {alarm['message']}"
        for alarm in status["alarms"]
        if alarm["instrument"] == DAEMON and alarm["active"] and alarm["priority"] == "high"
    ]


def detail(daemon: "Daemon", instrument: Instrument, count: int, after: int) -> Body:
    """One instrument's spectra and models, and its last records past a journal position."""
    plan, name = instrument.plan, instrument.name
    spectra = [spectrum for spectrum in list(instrument.latest.values()) if len(spectrum.y)]
    unit = spectra[0].unit if spectra else None
    with JournalReader(daemon.data_dir) as journal:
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
        "points": list(plan.settings.points),
        "spectra": [_drawn(spectrum) for spectrum in spectra],
        "models": [_described(model, unit) for model in plan.models],
        "shadows": [_described(model, unit) for model in plan.shadows],
        "limits": [rule.model_dump() for rule in plan.rules if rule.kind in ("high", "low")],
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


def _described(model: Model, unit: str | None) -> Body:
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
