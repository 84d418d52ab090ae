"""A table as training needs it: spectra, coded inputs, groups and reference values."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.model import relative
from specvigil.analysis.steps import Indices, Variables
from specvigil.analysis.training import replicates
from specvigil.analysis.training.oddness import Oddness, oddness
from specvigil.spectra.spectrum import Floats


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
