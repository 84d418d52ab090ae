"""Takes the samples from a table, and deals with its dead channels and replicates."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.alignment import Alignment
from specvigil.analysis.dead_channels import can_fill, dead_channels, filled, in_words
from specvigil.analysis.inputs import Inputs, Readings
from specvigil.analysis.steps import Indices
from specvigil.analysis.training import replicates
from specvigil.analysis.training.samples import Samples
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import NO_CHANNELS, Floats, Spectrum
from specvigil.spectra.table import Table

FEW_ROWS = 0.25  # of a table: a fault of more rows than this is no accident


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
        dropped = in_words(self.dropped, self.align.unit) if len(self.dropped) else None
        findings = {
            "replicates": {k: n for k, m in marks.items() if (n := replicates.count_repeated(m))},
            "filled": [names[row] for row in filled_rows],
            "unusable": [names[row] for row in unusable],
            "doubted": [names[row] for row in doubted],
            "dropped_channels": dropped,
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
        """Fill in `spectra` in place. Give the rows that were filled, and those that cannot be."""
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
