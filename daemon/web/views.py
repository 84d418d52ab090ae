"""What the page shows of an instrument as it now is: its values, models and latest spectra."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.model import Model
from specvigil.common.errors import InputError
from specvigil.daemon.journal.reader import JournalReader
from specvigil.daemon.journal.runs import list_runs
from specvigil.daemon.processing.instrument import Instrument
from specvigil.daemon.records import Body
from specvigil.spectra.spectrum import Floats, Spectrum
from specvigil.spectra.units import convert_axis

PIXELS = 1000  # a longer spectrum is thinned to its extremes in this many stretches
LOOK_BACK = 20  # results, among which each point's last spectrum is sought after a restart


@dataclass(frozen=True)
class PageSource:
    """What the page may see of the daemon, besides the present."""

    station_file: Path
    data_dir: Path
    instruments: Callable[[], Mapping[str, Instrument]]


def detail(journal: JournalReader, instrument: Instrument) -> Body:
    """One instrument's values, models, limits, runs and latest spectra."""
    loaded, latest = instrument.loaded, instrument.latest.copy()
    if len(latest) < max(1, len(loaded.settings.points)):
        journalled = journal.last_measurements(instrument.name, LOOK_BACK)
        latest = {each.spectrum.point: each for each in journalled} | latest
    spectra = [each.spectrum for each in latest.values() if len(each.spectrum.y)]
    unit = spectra[0].unit if spectra else None
    return {
        "catalogue": [
            {"model": entry.model, "shadow": entry.shadow} | asdict(entry.quantity)
            for entry in loaded.catalogue
        ],
        "points": list(loaded.settings.points),
        "spectra": [drawn_spectrum(spectrum) for spectrum in spectra],
        "models": [_model_outline(model, unit) for model in loaded.models],
        "shadows": [_model_outline(model, unit) for model in loaded.shadows],
        "limits": [rule.model_dump() for rule in loaded.rules if rule.kind in ("high", "low")],
        "runs": [run.body() for run in list_runs(journal) if instrument.name in run.instruments],
        "measures": bool(loaded.models) or not loaded.driver.readings,
        "checks": [check.name for check in loaded.settings.check],
        "takes_references": bool(loaded.settings.reference),
    }


def extremes(y: Floats) -> NDArray[np.intp]:
    """The channels to draw: all of a short spectrum, and the peaks and troughs of a long one."""
    if (width := len(y) // PIXELS) <= 2:
        return np.arange(len(y))
    stretches = np.pad(y, (0, -len(y) % width), "edge").reshape(-1, width)
    found = np.array([stretches.argmin(1), stretches.argmax(1)])
    return np.unique(found + np.arange(0, len(y), width))


def drawn_spectrum(spectrum: Spectrum) -> Body:
    """A spectrum, with no more channels than a screen can show."""
    kept = extremes(spectrum.y)
    with np.errstate(over="ignore"):
        drawn = {"x": spectrum.x[kept].astype(np.float32), "y": spectrum.y[kept].astype(np.float32)}
    about = ("unit", "signal", "percent", "point", "time")
    return drawn | {key: getattr(spectrum, key) for key in about}


def _model_outline(model: Model, unit: str | None) -> Body:
    return {
        "name": model.name,
        "version": model.version,
        "simulated": model.simulated,
        "no_skill": model.verdict.no_skill,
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
