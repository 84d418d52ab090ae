"""Steps that put spectra on a common scale. A spectrum with no scale comes out not finite."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from specvigil.analysis.model_file import stored
from specvigil.analysis.steps.step import Step
from specvigil.spectra.spectrum import Floats
from specvigil.spectra.units import convert_signal

Norm = Literal["length", "area", "peak"]


@stored("absorbance")
@dataclass(frozen=True, eq=False)
class Absorbance(Step):
    """Converts a reflectance or a transmittance to absorbance."""

    signal: str

    def __call__(self, rows: Floats) -> Floats:
        return convert_signal(rows, self.signal, "absorbance")


@cache
def _averaging(width: int) -> Floats:
    """Give the matrix that averages a row, which takes half the time of `mean`."""
    return np.full((width, 1), 1 / width)


@stored("snv")
@dataclass(frozen=True, eq=False)
class SNV(Step):
    """Gives the standard normal variate (Barnes, Dhanoa and Lister, 1989), dividing by n."""

    def __call__(self, rows: Floats) -> Floats:
        mean = _averaging(rows.shape[1])
        centred: Floats = rows - rows.dot(mean)
        centred *= (np.vecdot(centred, centred)[:, None] / len(mean)) ** -0.5
        return centred


@stored("msc")
@dataclass(frozen=True, eq=False)
class MSC(Step):
    """Applies multiplicative scatter correction (Geladi, MacDougall and Martens, 1985)."""

    gauges: Floats  # columns x 2: they give a spectrum's offset and gain against the reference

    def __call__(self, rows: Floats) -> Floats:
        fit = rows @ self.gauges
        return (rows - fit[:, :1]) / fit[:, 1:]


@stored("normalise")
@dataclass(frozen=True, eq=False)
class Normalise(Step):
    """Divides each spectrum by its length, the sum of its sizes, or its largest size."""

    norm: Norm

    def __call__(self, rows: Floats) -> Floats:
        order = {"length": 2, "area": 1, "peak": np.inf}[self.norm]
        size: Floats = np.linalg.norm(rows, order, axis=1, keepdims=True)
        return rows / size
