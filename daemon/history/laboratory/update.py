"""Updates a model with the spectra of its laboratory pairs, and compares the old and the new."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import compress, groupby
from pathlib import Path

import numpy as np

from specvigil.analysis.fitting.parallel import Progress
from specvigil.analysis.maintenance.laboratory import LaboratoryCheck
from specvigil.analysis.maintenance.updating import Retraining
from specvigil.analysis.model import Model
from specvigil.analysis.training.joining import join_tables
from specvigil.common.errors import InputError
from specvigil.common.quantities import format_rounded
from specvigil.daemon.history.export import with_all_doubts
from specvigil.daemon.history.laboratory.pairs import Pair
from specvigil.daemon.history.laboratory.review import review
from specvigil.daemon.history.laboratory.versions import PairsOfModel
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.attached_readings import find_reading
from specvigil.spectra.table import Table

HELD_BACK = 1 / 3  # of the samples, the newest, which judge the update


@dataclass(frozen=True)
class _Sample:
    id: str
    measurement: Measurement
    pairs: list[Pair]


@dataclass
class Score:
    """How one model did on one target's held-back pairs."""

    pairs: int = 0
    good: int = 0
    right: int = 0  # inside its interval, or of the right class
    rmse: float | None = None

    def in_words(self, unit: str | None) -> str:
        """Give the figures for people."""
        if self.rmse is None:
            return f"{self.right} of {self.pairs} agree, {self.good} good"
        error = format_rounded(self.rmse, unit, 3)
        return (
            f"RMS error {error}, {self.good} of {self.pairs} good, {self.right} in their intervals"
        )

    def beats(self, other: "Score") -> bool:
        """Whether its error is the smaller."""
        if self.rmse is None or other.rmse is None:
            return self.right > other.right
        return self.rmse < other.rmse


@dataclass(frozen=True)
class Update:
    """A model that is not yet saved, the table that it was trained on, and the comparison."""

    model: Model
    table: Table
    added: int
    held_back: int
    scores: dict[str, tuple[Score, Score]]  # the old model's and the new one's, by target
    units: dict[str, str]
    left_out: list[str] = field(default_factory=list)

    def summary(self) -> dict[str, object]:
        """Give the findings as plain JSON."""
        targets = {
            name: {"unit": self.units.get(name), "old": asdict(old), "new": asdict(new)}
            for name, (old, new) in self.scores.items()
        }
        return {
            "version": self.model.version,
            "parent": self.model.about["parent"],
            "added": self.added,
            "held_back": self.held_back,
            "left_out": self.left_out,
            "targets": targets,
        }

    def in_words(self) -> Iterator[str]:
        """Give the findings as lines for people."""
        yield f"Added {self.added} samples to the calibration's {len(self.table) - self.added}."
        yield from (f"  left out: {each}" for each in self.left_out)
        yield f"On the newest {self.held_back}, which a trial of the update was not fitted on:"
        for name, (old, new) in self.scores.items():
            yield f"  {name}, old: {old.in_words(self.units.get(name))}"
            yield f"  {name}, new: {new.in_words(self.units.get(name))}"
            if old.beats(new):
                yield f"  The old model did better on {name}. Shadow the new one before any swap."


def update_model(
    source: PairsOfModel, calibration: Table, how: Retraining, progress: Progress | None = None
) -> Update:
    """Train on the calibration and all usable pairs, after a trial without the newest pairs."""
    samples, left_out = _usable_samples(source)
    if not samples:
        cause = f"The last was left out: {left_out[-1]}" if left_out else "Enter some first"
        raise InputError(f"{source.model.name} has no laboratory pair to learn from. {cause}")
    # A table that an earlier update wrote already holds some of them.
    calibration = calibration.take(~np.isin(calibration.ids, [each.id for each in samples]))
    held = samples[-math.ceil(HELD_BACK * len(samples)) :]

    def trained(added: list[_Sample]) -> tuple[Model, Table]:
        rows = _table(added, source.model, calibration, how.group)
        table = join_tables([calibration, rows] if added else [calibration], source.model.align)
        taught = [pair.target for sample in added for pair in sample.pairs]
        return how.train(table, taught, progress), table

    trial, _ = trained(samples[: -len(held)])
    old, new = (_scores(source, model, held) for model in (source.model, trial))
    scores = {name: (old[name], new[name]) for name in old}
    units = source.instrument.units_of(source.model)
    return Update(*trained(samples), len(samples), len(held), scores, units, left_out)


def _usable_samples(source: PairsOfModel) -> tuple[list[_Sample], list[str]]:
    """Give the samples to learn from, and a reason for each that is left out.

    A pair that the model doubts is used, as that is what it must learn. A faulty spectrum is not.
    """
    pairs, left_out = [], []
    for each in review(source):
        outliers: list[Pair] = []
        if isinstance(each.check, LaboratoryCheck):
            outliers = list(compress((p for p in each.pairs if not p.doubt), each.check.left_out))
        left_out += [
            f"{pair.label}: its {pair.target} is too far from the rest" for pair in outliers
        ]
        pairs += [pair for pair in each.pairs if pair not in outliers]
    samples = []
    pairs.sort(key=lambda pair: (pair.time or "", pair.number))
    for _, group in groupby(pairs, lambda pair: pair.number):
        first, *others = group
        measurement = source.measurement(first)
        if not measurement:
            left_out.append(f"{first.label}: its spectrum is no longer kept")
        elif fault := _fault(measurement, [first, *others], source):
            left_out.append(f"{first.label}: {fault}")
        else:
            name = f"{source.instrument.name} {first.time}"
            samples.append(_Sample(name, measurement, [first, *others]))
    return samples, left_out


def _fault(measurement: Measurement, pairs: list[Pair], source: PairsOfModel) -> str | None:
    spectrum = with_all_doubts(measurement)
    if spectrum.doubts:
        return "; ".join(spectrum.doubts)
    for name in source.instrument.needed_readings:
        if not find_reading(spectrum.readings, name):
            return f"it has no reading of {name}"
    return pairs[0].doubt if all(pair.analyser is None for pair in pairs) else None


def _table(samples: list[_Sample], model: Model, calibration: Table, group: str | None) -> Table:
    """The samples as rows, with their amounts as they would be at the calibration's conditions."""
    ids, spectra = [each.id for each in samples], [each.measurement.spectrum for each in samples]
    columns = {
        name: [str(s.readings[find_reading(s.readings, name) or name]) for s in spectra]
        for name in model.inputs
    }
    columns |= {target: [""] * len(samples) for target in model.targets}
    for row, sample in enumerate(samples):
        for pair in sample.pairs:
            value = pair.laboratory
            text = value if isinstance(value, str) else f"{value / (pair.factor or 1):.10g}"
            columns[pair.target][row] = text
    if group:
        columns[group] = ids
    if calibration.time_columns():
        columns["time"] = [each.measurement.time.isoformat() for each in samples]
    axis = model.axis
    y = np.reshape([model.align(s) if len(axis) else axis for s in spectra], (len(ids), len(axis)))
    return Table(Path("the station's pairs"), axis, y, [], ids, columns, model.unit, model.signal)


def _scores(source: PairsOfModel, model: Model, samples: Sequence[_Sample]) -> dict[str, Score]:
    scores: dict[str, Score] = {}
    errors: dict[str, list[float]] = {}
    for sample in samples:
        prediction = source.predict(sample.measurement, model)
        for pair in sample.pairs:
            name, true = pair.target, pair.laboratory
            score, value = scores.setdefault(name, Score()), prediction.values.get(name)
            score.pairs += 1
            score.good += prediction.statuses[name] == "good"
            if isinstance(true, str):
                score.right += value == true
            elif value is not None:
                low, high = prediction.intervals[name]
                score.right += low <= true <= high
                errors.setdefault(name, []).append(float(value) - true)
    for name, found in errors.items():
        scores[name] = replace(scores[name], rmse=math.sqrt(np.mean(np.square(found))))
    return scores
