"""Averages replicate scans into one spectrum, and says where they disagree."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np

from specvigil.common.quantities import format_value
from specvigil.daemon.events import Result
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.carry_over import half_width
from specvigil.drivers.driver import SampleError
from specvigil.spectra.spectrum import Spectrum

# Where no model judges them: how far a replicate may lie from the mean, as a share of its size.
MOST_SCATTER = 0.05
LEAST_SIZE = 0.1  # an empty beam's absorbance is all noise, and no measure of size


def average(scans: Sequence[Spectrum]) -> Spectrum:
    """The mean of some scans, with the last one's name and time, and the doubts of all."""
    last = scans[-1]
    if any(s.exposure != last.exposure or not np.array_equal(s.x, last.x) for s in scans):
        raise SampleError("the instrument's settings changed between replicates")
    readings = dict(last.readings)
    for name in readings:
        values = [scan.readings.get(name) for scan in scans]
        if numbers := [value for value in values if isinstance(value, float)]:
            readings[name] = fmean(numbers)
    return dataclasses.replace(
        last,
        y=np.mean([scan.y for scan in scans], axis=0),
        readings=readings,
        doubts=tuple(doubt for scan in scans for doubt in scan.doubts),
        reading_doubts={k: v for scan in scans for k, v in scan.reading_doubts.items()},
    )


def disagreement(replicates: Sequence[Measurement]) -> str | None:
    """How replicates differ by more than their models' intervals allow, if they do."""
    by_model: dict[str | None, list[Result]] = defaultdict(list)
    for result in (r for each in replicates for r in each.results if not r.shadow):
        by_model[result.model].append(result)
    if any(result.prediction.values for results in by_model.values() for result in results):
        found = [each for results in by_model.values() for each in _differences(results)]
    else:
        found = list(_scatter([each.spectrum for each in replicates]))
    return f"the {len(replicates)} replicates disagree: {', '.join(found)}" if found else None


def _differences(results: list[Result]) -> Iterator[str]:
    predictions = [result.prediction for result in results]
    for name in predictions[0].statuses:
        values = [each.values[name] for each in predictions if name in each.values]
        widths = [2 * half_width(each, name) for each in predictions if name in each.intervals]
        if 0 < len(values) < len(predictions):
            yield f"{len(predictions) - len(values)} gave no {name}"
        elif widths:
            spread = float(np.ptp(values))
            if spread > max(widths):
                yield f"{name} spans {format_value(spread, predictions[0].units.get(name))}"
        elif len(set(values)) > 1:
            yield f"{name} is {' or '.join(map(str, dict.fromkeys(values)))}"


def _scatter(spectra: list[Spectrum]) -> Iterator[str]:
    rows = np.array([spectrum.y for spectrum in spectra])
    rows = rows[:, np.isfinite(rows).all(axis=0)]
    if rows.size:
        mean = rows.mean(axis=0)
        size = max(float(np.sqrt(np.mean(mean**2))), LEAST_SIZE)
        scatter = float(np.sqrt(np.mean((rows - mean) ** 2, axis=1)).max()) / size
        if scatter > MOST_SCATTER:
            yield f"one lies {scatter:.0%} from their mean spectrum"
