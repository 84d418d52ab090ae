"""The journal's records and spectra as tables."""

import dataclasses
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice

import numpy as np

from specvigil.analysis.stages import propose_stages
from specvigil.common.errors import InputError
from specvigil.daemon.history.replay import Replayed
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.outputs.fields import fields_of, value_fields
from specvigil.daemon.records import Body, stamp
from specvigil.spectra.printing import csv_lines
from specvigil.spectra.spectrum import Floats, Spectrum
from specvigil.spectra.units import RATIOS, convert_signal

log = logging.getLogger(__name__)
WATER = ("water_pct", "mass_g")  # a balance's readings


def rows(records: Callable[[], Iterable[Body]]) -> Iterator[Iterable[object]]:
    """A header, then a row for each flat record. It reads twice, so that any number fit."""
    header: dict[str, object] = {}
    for record in records():
        header |= record
    yield list(header) or ["seq", "time", "station", "instrument"]
    for record in records():
        yield map(record.get, header)


def replayed_json(replayed: Replayed, station: str) -> Body:
    """A replayed result with the keys of a live one, and `live`."""
    return replayed.result.body(station) | {"live": replayed.live}


def replayed_fields(replayed: Replayed, station: str) -> Body:
    """A replayed result as flat fields."""
    names = value_fields(replayed.result.prediction.statuses)
    live = {names[name].live: value for name, value in replayed.live.items()}
    return fields_of(replayed.result.body(station)) | live


def with_all_doubts(measurement: Measurement) -> Spectrum:
    """A journalled spectrum whose `doubts` hold every reason not to train on it."""
    spectrum = measurement.spectrum
    of_readings = (f"{name}: {doubt}" for name, doubt in spectrum.reading_doubts.items())
    doubts = (*filter(None, [measurement.refusal]), *spectrum.doubts, *of_readings)
    return dataclasses.replace(spectrum, doubts=doubts)


def spectra_table(spectra: Callable[[], Iterable[Spectrum]]) -> Iterator[bytes]:
    """A table that `train` reads, with the readings that were attached to each spectrum."""
    blank = dict.fromkeys((name for spectrum in spectra() for name in spectrum.readings), "")
    found = (
        (None, dataclasses.replace(as_stored(s), readings={**blank, **s.readings}))
        for s in spectra()
    )
    header = None
    while chunk := list(islice(found, 200)):
        lines = csv_lines(chunk)
        if (first := next(lines)) != header:
            yield first if header is None else b"\r\n" + first
        header = first
        for line in lines:
            header = line[2:] if line.startswith(b"\r\n") else header  # the axis has changed
            yield line


def as_stored(spectrum: Spectrum) -> Spectrum:
    """A spectrum for printing: with a name, and without digits that the journal never held."""
    name = spectrum.id or (spectrum.time and stamp(spectrum.time))
    return dataclasses.replace(spectrum, id=name or None, y=spectrum.y.astype(np.float32))


def with_stages(run: list[Spectrum]) -> list[Spectrum]:
    """One wetting run, with a `stage` proposed for each spectrum.

    A balance weighs the whole specimen, and water reaches its points one after another. So with
    several points, each is staged by the S-curve of its own spectra.
    """
    if not run:
        raise InputError("the journal has no spectra of that time", options=("since", "until"))
    if any(s.point for s in run) and (strays := [s.id for s in run if not s.point]):
        log.warning("left out %d samples of no point, such as %s", len(strays), strays[0])
        run = [s for s in run if s.point]
    points: dict[str | None, list[Spectrum]] = defaultdict(list)
    for spectrum in run:
        points[spectrum.point].append(spectrum)
    weighed = next((name for name in WATER if all(name in s.readings for s in run)), None)
    stages: dict[Spectrum, str] = {}
    for point, spectra in points.items():
        by_balance = weighed and len(points) == 1
        curve = [s.readings[weighed or ""] for s in spectra] if by_balance else _progress(spectra)
        try:
            stages |= dict(zip(spectra, propose_stages(curve), strict=True))
        except InputError as error:
            raise InputError(f"at {point}, {error}" if point else str(error)) from None
    # At one of several points, the balance's figure must not pass for that point's own.
    renamed = {"water_pct": "specimen_water_pct"} if len(points) > 1 else {}
    return [
        dataclasses.replace(
            s, readings={renamed.get(n, n): v for n, v in s.readings.items()} | {"stage": stages[s]}
        )
        for s in run
    ]


def proposal(run: list[Spectrum]) -> Iterator[str]:
    """Say where the proposed stages begin."""
    yield "Proposed from the S-curve. Check these, and correct the column `stage` if need be:"
    for point in dict.fromkeys(s.point for s in run):
        stages = groupby((s for s in run if s.point == point), lambda s: s.readings["stage"])
        spells = ((stage, list(spell)) for stage, spell in stages)
        words = (f"{stage} from {ss[0].time:%H:%M:%S %Z} ({len(ss)} rows)" for stage, ss in spells)
        yield f"  {f'{point}: ' if point else ''}{', '.join(words)}"


def _progress(spectra: list[Spectrum]) -> Floats:
    """How far each spectrum has gone from the first toward the last."""
    if len({(s.y.size, s.signal, s.percent) for s in spectra}) > 1:
        raise InputError(
            "the spectra are of several kinds. Choose one run", options=("since", "until")
        )
    y, signal = np.array([s.y for s in spectra]), spectra[0].signal
    if signal in RATIOS:
        y = convert_signal(y, signal, "absorbance", spectra[0].percent)
    y = y[:, np.isfinite(y).all(axis=0)]
    progress: Floats = (y - y[0]) @ (y[-1] - y[0])
    return progress
