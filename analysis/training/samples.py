"""A table as training needs it: spectra, coded inputs, groups and reference values."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.alignment import Alignment
from specvigil.analysis.inputs import Inputs, Readings
from specvigil.analysis.model import relative
from specvigil.analysis.steps import Indices, Variables
from specvigil.analysis.training import replicates as kinship
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats
from specvigil.spectra.table import Table


@dataclass(frozen=True, eq=False)
class Samples:
    path: Path
    ids: list[str]
    axis: Floats
    unit: str | None
    signal: str | None
    spectra: Floats
    dry: Floats | None  # each row's dry spectrum
    inputs: Floats
    input_names: list[str]
    groups: Indices  # rows that must stay together: those of a group, replicates and exact copies
    marks: list[kinship.Marks]  # each row's fingerprint and group, which hold across tables
    references: dict[str, Floats]  # a class is its number, and NaN is a missing value
    previous: dict[str, Floats]  # the last reference before each row, at the same point

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def rows(self) -> Floats:
        """What a chain reads."""
        y = self.spectra if self.dry is None else relative(self.spectra, self.dry, self.signal)
        return np.hstack([y, self.inputs]) if self.input_names else y

    @property
    def variables(self) -> Variables:
        return Variables.of(self.axis, self.input_names)

    def take(self, rows: Indices | NDArray[np.bool_]) -> "Samples":
        places = np.arange(len(self))[rows]
        return replace(
            self,
            ids=[self.ids[i] for i in places],
            marks=[self.marks[i] for i in places],
            spectra=self.spectra[rows],
            dry=None if self.dry is None else self.dry[rows],
            inputs=self.inputs[rows],
            groups=self.groups[rows],
            references={name: values[rows] for name, values in self.references.items()},
            previous={name: values[rows] for name, values in self.previous.items()},
        )

    def digest(self) -> str:
        """A hash of the numbers, and so the same however the table was saved."""
        sha = hashlib.sha256()
        for values in (self.axis, self.rows, *self.references.values()):
            sha.update(np.ascontiguousarray(values, dtype="<f8").data)
        return sha.hexdigest()


@dataclass(frozen=True, eq=False)
class Layout:
    """What to take from a table. A test table is read with the training table's layout."""

    align: Alignment
    inputs: Inputs
    classes: Mapping[str, tuple[str, ...]]  # for each target; empty for a number
    group: str | None = None
    dry: str | None = None
    skip_missing: bool = False

    def read(self, table: Table, lead_in: int = 0) -> Samples:
        """The first `lead_in` rows of each point serve only as history."""
        axis = self.align.axis
        spectra, inputs, usable = np.empty((len(table), len(axis))), [], []
        histories: dict[str | None, list[Readings]] = defaultdict(list)
        for i, spectrum in enumerate(rows := table.spectra()):
            earlier = histories[spectrum.point]
            try:
                if len(axis):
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
        for i, channel in np.argwhere(~np.isfinite(spectra))[:1]:
            raise InputError(
                f"{table.place(i)}: it has no {self.align.signal} at "
                f"{axis[channel]:g}. Remove the row, or set the recipe's range."
            )

        labels = np.array(table.labels(self.group) if self.group else [None] * len(table))
        dry = spectra[_driest(table.numbers(self.dry), labels)][usable] if self.dry else None
        spectra, ids = spectra[usable], [table.ids[i] for i in usable]
        coded = np.reshape(inputs, (len(usable), len(self.inputs.labels)))
        references = {name: self._references(table, name) for name in self.classes}
        known = np.column_stack(list(references.values()))[usable]
        sure = kinship.fingerprints(spectra, np.hstack([coded, known])), labels[usable].tolist()
        points = [row.point for row in rows]
        return Samples(
            table.path,
            ids,
            axis,
            self.align.unit,
            self.align.signal,
            spectra,
            dry,
            coded,
            self.inputs.labels,
            kinship.families(*sure, *self._replicates(ids, known)),
            list(zip(*sure, strict=True)),
            {name: values[usable] for name, values in references.items()},
            {name: _previous(values, points)[usable] for name, values in references.items()},
        )

    def _replicates(self, ids: list[str], references: Floats) -> list[kinship.Marks]:
        """Where the user has not said which rows are one sample, the table may show it."""
        if self.group or not len(self.align.axis):
            return []
        sizes = np.array([len(classes) for classes in self.classes.values()])
        amounts = references[:, sizes == 0]
        return [kinship.by_name(ids, references, sizes.max()), kinship.by_amount(amounts)]

    def _references(self, table: Table, name: str) -> Floats:
        if not self.skip_missing:
            check_filled(table, name)
        filled = table.filled(name)
        values, table = np.full(len(table), np.nan), table.take(filled)
        if not (classes := self.classes[name]):
            values[filled] = table.numbers(name)
            return values
        for row, label in enumerate(labels := table.labels(name)):
            if label not in classes:
                raise InputError(
                    f"{table.place(row, name)}: no training row has the class {label!r}. "
                    f"Use one of: {', '.join(classes)}."
                )
        values[filled] = [classes.index(label) for label in labels]
        return values


def check_filled(table: Table, target: str) -> None:
    if not (filled := table.filled(target)).all():
        raise InputError(
            f"{table.place(int(filled.argmin()), target)}: the reference value is missing "
            f"({(~filled).sum()} in all). Fill it in, or pass --skip-missing."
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
