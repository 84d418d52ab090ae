"""Named readings as a model's inputs: coded, filtered, and with their earlier values."""

import math
import statistics
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import numpy as np

from specvigil.analysis.model_file import stored
from specvigil.common.errors import InputError
from specvigil.spectra.jumps import PERSIST, StepFilter
from specvigil.spectra.spectrum import Floats, Spectrum

Readings = Mapping[str, float | str]


@stored("inputs")
@dataclass(frozen=True, eq=False)
class Inputs:
    """The readings that a model takes, and how each becomes numbers."""

    names: tuple[str, ...] = ()
    codes: dict[str, dict[str, float]] = field(default_factory=dict)  # for each word, its number
    lags: int = 0
    targets: tuple[str, ...] = ()  # names that are also predicted, so only their past is read
    max_step: dict[str, float] = field(default_factory=dict)  # for the step filter

    @property
    def history(self) -> int:
        """How many earlier rows it needs. The filter starts afresh in them, and needs to settle."""
        return self.lags + (PERSIST if self.max_step else 0)

    @property
    def labels(self) -> list[str]:
        """The name of each number: `rain[-1]` is the row before."""
        return [
            f"{name}[-{lag}]" if lag else name
            for name in self.names
            for lag in range(self._newest_lag(name), self.lags + 1)
        ]

    def _newest_lag(self, name: str) -> int:
        return 1 if name in self.targets else 0

    def histories(self, spectra: Sequence[Spectrum]) -> list[Sequence[Readings]]:
        """Give, for each of a series, the earlier readings of its point that the model needs."""
        if not self.history:
            return [()] * len(spectra)
        recent: dict[str | None, deque[Readings]] = defaultdict(lambda: deque(maxlen=self.history))
        histories: list[Sequence[Readings]] = []
        for spectrum in spectra:
            histories.append(tuple(recent[spectrum.point]))
            recent[spectrum.point].append(spectrum.readings)
        return histories

    def row(self, readings: Readings, earlier: Sequence[Readings]) -> tuple[Floats, list[str]]:
        """Give the numbers, in the order of `labels`, and any doubts about them."""
        if len(earlier) < self.history:
            raise InputError(
                f"the model needs {self.history} earlier rows of readings, and has {len(earlier)}"
            )
        numbers, doubts = [], []
        for name in self.names:
            newest = self._newest_lag(name)
            lags = range(self.history if name in self.max_step else self.lags, newest - 1, -1)
            series = [self._number(name, earlier[-lag] if lag else readings) for lag in lags]
            if name in self.max_step:
                level = statistics.median(series[:PERSIST])  # as the oldest may be a spike
                jumps, last = StepFilter(self.max_step[name], level=level), series[-1]
                series = [jumps(value) for value in series]
                if jumps.held:
                    doubts.append(f"{name} jumped to {last:g}, and is held at {series[-1]:g}")
            numbers += series[::-1][: self.lags + 1 - newest]
        return np.array(numbers), doubts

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


def check_order(path: Path, spectra: Sequence[Spectrum]) -> None:
    """Refuse a series whose times show that its rows are out of order."""
    latest: dict[str | None, datetime] = {}
    for spectrum in spectra:
        if spectrum.time:
            if spectrum.time < latest.get(spectrum.point, spectrum.time):
                raise InputError(
                    f"{path}: row {spectrum.id} is earlier than the row before it. "
                    "Sort the rows by time, oldest first."
                )
            latest[spectrum.point] = spectrum.time
