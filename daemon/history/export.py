"""The journal's records and spectra as tables."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice

import numpy as np

from specvigil.daemon.history.record_export import EMPTY_HEADER
from specvigil.daemon.history.replay import Replayed
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.outputs.fields import fields_of, value_fields
from specvigil.daemon.records import Body, stamp
from specvigil.spectra.printing import csv_lines
from specvigil.spectra.spectrum import Spectrum


def as_table(records: Sequence[Body]) -> Iterator[Iterable[object]]:
    """Give a header with every field of some flat records, and then a row for each."""
    header = list(dict.fromkeys(chain.from_iterable(records)))
    yield header or EMPTY_HEADER
    for record in records:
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


def as_row(measurement: Measurement, specimens: Mapping[str, str]) -> Spectrum:
    """A journalled spectrum with its doubts, its run and, from those of all runs, its specimen."""
    spectrum = with_all_doubts(measurement)
    if run := measurement.run:
        spectrum.readings = {**spectrum.readings, "specimen": specimens.get(run, run), "run": run}
    return spectrum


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
