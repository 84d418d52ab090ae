"""A table as training needs it: spectra, coded inputs, groups and reference values."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.alignment import Alignment
from specvigil.analysis.dead_channels import can_fill, dead_channels, filled, in_words
from specvigil.analysis.inputs import Inputs, Readings
from specvigil.analysis.model import relative
from specvigil.analysis.steps import Indices, Variables
from specvigil.analysis.training import replicates
from specvigil.analysis.training.oddness import Oddness, oddness
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import NO_CHANNELS, Floats, Spectrum
from specvigil.spectra.table import Table

FEW_ROWS = 0.25  # of a table: a fault of more rows than this is no accident


@dataclass(frozen=True, eq=False)
class Samples:
    """The rows of a table that can train or judge a model."""

    path: Path
    ids: list[str]  # one that the table repeats has its row's number too
    files: list[str]  # the table that each row is from
    places: Indices  # and its place there
    axis: Floats
    unit: str | None
    signal: str | None
    spectra: Floats
    dry: Floats | None  # each row's dry spectrum
    inputs: Floats
    input_names: list[str]
    groups: Indices  # rows that must stay together: those of a group, replicates and exact copies
    marks: list[replicates.Marks]  # each row's fingerprint and group, which hold across tables
    references: dict[str, Floats]  # a class is its number, and NaN is a missing value
    previous: dict[str, Floats]  # the last reference before each row, at the same point
    times: Floats  # in seconds, or NaN where the table gives none
    findings: dict[str, Any]  # of the whole table: its replicates and dead channels

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def rows(self) -> Floats:
        """What a chain reads."""
        y = self.spectra if self.dry is None else relative(self.spectra, self.dry, self.signal)
        return np.hstack([y, self.inputs]) if self.input_names else y

    @cached_property
    def oddness(self) -> Oddness:
        """How unlike the others each spectrum is."""
        return oddness(self.spectra)

    @property
    def variables(self) -> Variables:
        """What each column of `rows` is."""
        return Variables.of(self.axis, self.input_names)

    def take(self, rows: Indices | NDArray[np.bool_]) -> "Samples":
        """Give some of the rows."""
        places = np.arange(len(self))[rows]
        return replace(
            self,
            ids=[self.ids[i] for i in places],
            files=[self.files[i] for i in places],
            places=self.places[rows],
            marks=[self.marks[i] for i in places],
            spectra=self.spectra[rows],
            dry=None if self.dry is None else self.dry[rows],
            inputs=self.inputs[rows],
            groups=self.groups[rows],
            times=self.times[rows],
            references={name: values[rows] for name, values in self.references.items()},
            previous={name: values[rows] for name, values in self.previous.items()},
        )

    def followed_by(self, other: "Samples") -> "Samples":
        """Add the rows that the same reader took from another table."""

        def joined(first: Mapping[str, Floats], second: Mapping[str, Floats]) -> dict[str, Floats]:
            return {name: np.append(values, second[name]) for name, values in first.items()}

        return replace(
            self,
            path=Path(f"{self.path} + {other.path}"),
            ids=self.ids + other.ids,
            files=self.files + other.files,
            places=np.append(self.places, other.places),
            marks=self.marks + other.marks,
            spectra=np.vstack([self.spectra, other.spectra]),
            dry=None if self.dry is None or other.dry is None else np.vstack([self.dry, other.dry]),
            inputs=np.vstack([self.inputs, other.inputs]),
            groups=np.append(self.groups, other.groups + len(self)),
            times=np.append(self.times, other.times),
            references=joined(self.references, other.references),
            previous=joined(self.previous, other.previous),
            findings={"unusable": self.findings["unusable"] + other.findings["unusable"]},
        )

    def without_references(self, rows: Mapping[str, Sequence[int]]) -> "Samples":
        """Give only these targets, each with no reference value in its `rows`."""
        references = {name: self.references[name].copy() for name in rows}
        for name, values in references.items():
            values[list(rows[name])] = np.nan
        return replace(self, references=references)

    def digest(self) -> str:
        """Hash the numbers, which are the same however the table was saved."""
        sha = hashlib.sha256()
        for values in (self.axis, self.rows, *self.references.values()):
            sha.update(np.ascontiguousarray(values, dtype="<f8").data)
        return sha.hexdigest()


@dataclass(frozen=True, eq=False)
class SampleReader:
    """What to take from a table. A test table is read by the training table's reader."""

    align: Alignment
    inputs: Inputs
    classes: Mapping[str, tuple[str, ...]]  # for each target; empty for a number
    group: str | None = None
    dry: str | None = None
    skip_missing: bool = False
    dropped: Floats = field(default_factory=lambda: NO_CHANNELS)  # channels left off the axis

    def read(self, table: Table, lead_in: int = 0) -> Samples:
        """Take the samples from a table. Each point's first `lead_in` rows are only history."""
        rows, axis = table.spectra(), self.align.axis
        spectra, inputs, usable = self._aligned(table, rows, lead_in)
        filled_rows, unusable = self._fill_dead_channels(table, spectra)
        doubted = [place for place, row in enumerate(rows) if row.doubts]
        sound = ~np.isin(usable, unusable + doubted)
        inputs, usable = inputs[sound], usable[sound]

        labels = np.array(table.labels(self.group) if self.group else [None] * len(table))
        dry = None
        if self.dry:
            amounts = table.numbers(self.dry)
            amounts[unusable + doubted] = np.inf
            dry = spectra[_driest(amounts, labels)][usable]
        spectra, ids = spectra[usable], [table.ids[i] for i in usable]
        references = {name: self._references(table, name) for name in self.classes}
        known = np.reshape(list(references.values()), (len(references), len(table))).T[usable]
        copies = replicates.fingerprints(spectra, np.hstack([inputs, known]))
        marks = {"copies": copies} | self._replicates(ids, known)
        groups, points = labels[usable].tolist(), [row.point for row in rows]
        names = row_names(table)
        findings = {
            "replicates": {k: n for k, m in marks.items() if (n := replicates.count_repeated(m))},
            "filled": [names[row] for row in filled_rows],
            "unusable": [names[row] for row in unusable],
            "doubted": [names[row] for row in doubted],
            "dropped_channels": len(self.dropped) and in_words(self.dropped, self.align.unit),
        }
        return Samples(
            path=table.path,
            ids=[names[row] for row in usable],
            files=[str(table.path)] * len(usable),
            places=usable,
            axis=axis,
            unit=self.align.unit,
            signal=self.align.signal,
            spectra=spectra,
            dry=dry,
            inputs=inputs,
            input_names=self.inputs.labels,
            groups=replicates.sample_numbers(groups, *marks.values()),
            marks=list(zip(copies, self._across_tables(table, groups, usable), strict=True)),
            references={name: values[usable] for name, values in references.items()},
            previous={n: _previous(values, points)[usable] for n, values in references.items()},
            times=np.array([row.time.timestamp() if row.time else np.nan for row in rows])[usable],
            findings=findings,
        )

    def _across_tables(self, table: Table, groups: list[Any], rows: Indices) -> replicates.Marks:
        """Every specimen has the same points, so a point is one sample only within its specimen."""
        if not self.group or self.group.casefold() != "point":
            return groups
        named = table.find("specimen")
        specimens = [table.columns[named][row] if named else table.path for row in rows]
        return list(zip(specimens, groups, strict=True))

    def _aligned(
        self, table: Table, rows: list[Spectrum], lead_in: int
    ) -> tuple[Floats, Floats, Indices]:
        """Every row's spectrum, and the inputs and places of the rows that have their history."""
        spectra, inputs, usable = np.empty((len(table), len(self.align.axis))), [], []
        histories: dict[str | None, list[Readings]] = defaultdict(list)
        for i, spectrum in enumerate(rows):
            earlier = histories[spectrum.point]
            try:
                if len(self.align.axis):
                    spectra[i] = self.align(spectrum)
                if len(earlier) >= max(lead_in, self.inputs.history):
                    inputs.append(self.inputs.row(spectrum.readings, earlier)[0])
                    usable.append(i)
            except InputError as error:
                raise InputError(
                    f"{table.place(i)}: {str(error).rstrip('.')}. "
                    "Correct the table, or the recipe's codes and range."
                ) from None
            earlier.append(spectrum.readings)
        coded = np.reshape(inputs, (len(usable), len(self.inputs.labels)))
        return spectra, coded, np.array(usable, dtype=np.intp)

    def _fill_dead_channels(self, table: Table, spectra: Floats) -> tuple[list[int], list[int]]:
        """Mend `spectra` in place. Gives the rows that were filled in, and those past mending."""
        axis, signal = self.align.axis, self.align.signal
        dead = dead_channels(spectra, signal)
        # Darkness in many rows is how the samples are, and is for the recipe to deal with.
        common = dead.sum(axis=0) > FEW_ROWS * len(spectra)
        dead[:, common] = ~np.isfinite(spectra[:, common])
        filled_rows, unusable = [], []
        for row in np.flatnonzero(dead.any(axis=1)).tolist():
            if can_fill(dead[row]):
                spectra[row] = filled(axis, spectra[row], dead[row])
                filled_rows.append(row)
            elif not np.isfinite(spectra[row]).all() or dead[row].all():
                unusable.append(row)
        if len(unusable) > FEW_ROWS * len(spectra):
            row = unusable[0]
            raise InputError(
                f"{table.place(row)}: it has no {signal} at {axis[dead[row].argmax()]:g}, and "
                f"{len(unusable)} rows lack too much. Remove them, or set the recipe's range."
            )
        return filled_rows, unusable

    def _replicates(self, ids: list[str], references: Floats) -> dict[str, replicates.Marks]:
        """Where the user has not said which rows are one sample, the table may show it."""
        if self.group or not len(self.align.axis) or not self.classes:
            return {}
        sizes = np.array([len(classes) for classes in self.classes.values()])
        return {
            "ids": replicates.by_name(ids, references, sizes.max()),
            "amounts": replicates.by_amount(references[:, sizes == 0]),
        }

    def _references(self, table: Table, name: str) -> Floats:
        if not self.skip_missing:
            check_filled(table, name)
        known = table.filled(name)
        values, table = np.full(len(table), np.nan), table.take(known)
        if not (classes := self.classes[name]):
            values[known] = table.numbers(name)
            return values
        for row, label in enumerate(labels := table.labels(name)):
            if label not in classes:
                raise InputError(
                    f"{table.place(row, name)}: no training row has the class {label!r}. "
                    f"Use one of: {', '.join(classes)}."
                )
        values[known] = [classes.index(label) for label in labels]
        return values


def row_names(table: Table) -> list[str]:
    """Name each row by its id and, where other rows have that id too, by its number."""
    counts, numbers = Counter(table.ids), table.lines or range(1, len(table) + 1)
    named = zip(table.ids, numbers, strict=True)
    return [f"{name} (row {number})" if counts[name] > 1 else name for name, number in named]


def check_filled(table: Table, target: str) -> None:
    """Refuse a target that lacks some reference values."""
    if not (known := table.filled(target)).all():
        raise InputError(
            f"{table.place(int(known.argmin()), target)}: the reference value is missing "
            f"({(~known).sum()} in all). Fill it in, or skip such rows.",
            options=("skip_missing",),
        )


def _previous(values: Floats, points: Sequence[str | None]) -> Floats:
    last: dict[str | None, float] = {}
    previous = []
    for value, point in zip(values.tolist(), points, strict=True):
        previous.append(last.get(point, math.nan))
        if not math.isnan(value):
            last[point] = value
    return np.array(previous)


def _driest(amounts: Floats, groups: NDArray[Any]) -> Indices:
    """For each row, the first row of its group with the lowest amount."""
    order = np.argsort(amounts, kind="stable")
    _, firsts, units = np.unique(groups[order], return_index=True, return_inverse=True)
    driest = np.empty_like(order)
    driest[order] = order[firsts][units]
    return driest
