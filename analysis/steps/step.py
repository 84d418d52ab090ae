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
    positions: Floats  # where each column stands within its stretch

    @classmethod
    def of(cls, axis: Floats, readings: Sequence[str] = ()) -> "Variables":
        """Describe the channels of an axis, followed by named readings."""
        positions = np.concatenate([axis, np.full(len(readings), np.nan)])
        names = np.array([""] * len(axis) + list(readings), dtype=object)
        return cls(positions, positions, names, positions)

    @classmethod
    def joined(cls, parts: Sequence["Variables"]) -> "Variables":
        """Put several sets of columns side by side."""
        return cls(
            np.concatenate([part.low for part in parts]),
            np.concatenate([part.high for part in parts]),
            np.concatenate([part.names for part in parts]),
            np.concatenate([part.positions for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.low)

    def __getitem__(self, columns: Indices | slice) -> "Variables":
        return Variables(
            self.low[columns], self.high[columns], self.names[columns], self.positions[columns]
        )

    def labels(self) -> list[str]:
        """Label each column by its name, its position, or the ends of its stretch."""
        return [
            name or (f"{low:g}" if low == high else f"{low:g}-{high:g}")
            for name, low, high in zip(self.names, self.low, self.high, strict=True)
        ]

    def cover(self, axis: Floats) -> NDArray[np.bool_]:
        """Mark the channels of an ascending axis that lie behind some column."""
        opened = np.searchsorted(np.sort(self.low), axis, side="right")
        return opened > np.searchsorted(np.sort(self.high), axis, side="left")


class Step(ABC):
    """A fitted calculation on rows x columns. It never changes its input."""

    mixes: ClassVar[bool] = False  # its output is no longer variables that a chemist can name
    precision: ClassVar[float] = 1e-7  # of its output: how far two machines may differ

    @abstractmethod
    def __call__(self, rows: Floats) -> Floats: ...

    def variables(self, before: Variables) -> Variables:
        """Describe its output columns or, for a step that mixes, the columns that it reads."""
        return before


def run(steps: Iterable[Step], rows: Floats) -> Floats:
    """Pass the rows through each step in turn."""
    for step in steps:
        rows = step(rows)
    return rows


def trace(steps: Iterable[Step], variables: Variables) -> Variables:
    """Follow the variables through `steps`, and give those that reach the predictor."""
    for step in steps:
        variables = step.variables(variables)
        if step.mixes:
            break
    return variables
