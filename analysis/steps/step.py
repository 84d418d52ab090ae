"""What every step offers, and what its columns mean."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from specvigil.spectra.spectrum import Floats

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Variables:
    """The stretch of the axis behind each column (NaN for a reading), and any name it has."""

    low: Floats
    high: Floats
    names: NDArray[Any]

    @classmethod
    def of(cls, axis: Floats, readings: Sequence[str] = ()) -> "Variables":
        positions = np.concatenate([axis, np.full(len(readings), np.nan)])
        return cls(positions, positions, np.array([""] * len(axis) + list(readings), dtype=object))

    @classmethod
    def joined(cls, parts: Sequence["Variables"]) -> "Variables":
        return cls(
            np.concatenate([part.low for part in parts]),
            np.concatenate([part.high for part in parts]),
            np.concatenate([part.names for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.low)

    def __getitem__(self, columns: Indices | slice) -> "Variables":
        return Variables(self.low[columns], self.high[columns], self.names[columns])

    @property
    def positions(self) -> Floats:
        return (self.low + self.high) / 2

    def labels(self) -> list[str]:
        return [
            name or (f"{low:g}" if low == high else f"{low:g}-{high:g}")
            for name, low, high in zip(self.names, self.low, self.high, strict=True)
        ]

    def cover(self, axis: Floats) -> NDArray[np.bool_]:
        """Which channels of an ascending axis lie behind some column."""
        opened = np.searchsorted(np.sort(self.low), axis, side="right")
        return opened > np.searchsorted(np.sort(self.high), axis, side="left")


class Step(ABC):
    """A fitted calculation on rows x columns. It never changes its input."""

    mixes: ClassVar[bool] = False  # its output is no longer variables that a chemist can name

    @abstractmethod
    def __call__(self, rows: Floats) -> Floats: ...

    def variables(self, before: Variables) -> Variables:
        """Its output columns or, for a step that mixes, the columns that it reads."""
        return before


def run(steps: Iterable[Step], rows: Floats) -> Floats:
    for step in steps:
        rows = step(rows)
    return rows


def trace(steps: Iterable[Step], variables: Variables) -> Variables:
    """The variables that reach the predictor at the end of `steps`."""
    for step in steps:
        variables = step.variables(variables)
        if step.mixes:
            break
    return variables
