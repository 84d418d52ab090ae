"""Named readings as a model's inputs: coded, and with their earlier values."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from specvigil.analysis.stored import stored
from specvigil.spectra.errors import InputError
from specvigil.spectra.spectrum import Floats

Readings = Mapping[str, float | str]


@stored("inputs")
@dataclass(frozen=True, eq=False)
class Inputs:
    names: tuple[str, ...] = ()
    codes: dict[str, dict[str, float]] = field(default_factory=dict)  # for each word, its number
    lags: int = 0
    targets: tuple[str, ...] = ()  # names that are also predicted, so only their past is read

    @cached_property
    def _columns(self) -> list[tuple[str, int]]:
        lags = range(self.lags + 1)
        return [(n, lag) for n in self.names for lag in lags if lag or n not in self.targets]

    @property
    def history(self) -> int:
        """How many earlier rows it needs."""
        return self.lags

    @property
    def labels(self) -> list[str]:
        return [f"{name}[-{lag}]" if lag else name for name, lag in self._columns]

    def row(self, readings: Readings, earlier: Sequence[Readings]) -> Floats:
        if len(earlier) < self.history:
            raise InputError(
                f"the model needs {self.history} earlier rows of readings, and has {len(earlier)}"
            )
        return np.array(
            [self._number(name, earlier[-lag] if lag else readings) for name, lag in self._columns]
        )

    def _number(self, name: str, readings: Readings) -> float:
        value = readings.get(name)
        if value is None:
            value = next((v for n, v in readings.items() if n.casefold() == name.casefold()), None)
        if value is None:
            raise InputError(f"the reading {name!r} is missing")
        if name in self.codes:
            word = value.strip().casefold() if isinstance(value, str) else f"{value:g}"
            if word not in self.codes[name]:
                known = ", ".join(self.codes[name])
                raise InputError(f"the reading {name!r} is {word!r}, which is not one of: {known}")
            return self.codes[name][word]
        if isinstance(value, str) or not math.isfinite(value):
            raise InputError(f"the reading {name!r} is {value!r}, which is not a number")
        return float(value)
