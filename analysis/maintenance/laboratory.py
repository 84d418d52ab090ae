"""Checks an analyser's numbers against laboratory values, and proposes a correction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike, NDArray

from specvigil.analysis.fitting.metrics import rms
from specvigil.analysis.maintenance.present_period import present_period
from specvigil.analysis.maintenance.proposal import SOUND, Proposal, propose
from specvigil.analysis.model import Model
from specvigil.analysis.verdict.outputs import Interval
from specvigil.common.errors import InputError
from specvigil.common.quantities import format_rounded, format_value
from specvigil.spectra.spectrum import Floats

RUN = 8  # differences in a row on one side of zero, which chance gives once in 128
RECENT = 3  # pairs, of which one that is out of control raises the alarm


@dataclass(frozen=True, eq=False)
class LaboratoryCheck:
    """One number's pairs in order of time, and the correction that the present ones call for.

    Differences are analyser less laboratory.
    """

    model: str
    version: str
    target: str
    unit: str | None
    labels: Sequence[str]
    analyser: Floats
    laboratory: Floats
    sigmas: Floats  # the standard error of each difference
    factors: Floats  # by which the cell's conditions multiplied each of the model's own values
    start: int  # the first pair since the error last changed
    kept: NDArray[np.bool_]  # the pairs from there on, but for any too far from the rest
    proposal: Proposal  # for the model's own values

    @property
    def differences(self) -> Floats:
        """How much too high the analyser read."""
        return self.analyser - self.laboratory

    @property
    def present(self) -> NDArray[np.bool_]:
        """Which pairs are of the present period."""
        return np.arange(len(self.labels)) >= self.start

    @property
    def left_out(self) -> NDArray[np.bool_]:
        """Which pairs of the present period are too far from the rest to be believed."""
        return self.present & ~self.kept

    @property
    def slope(self) -> float:
        """The correction is `slope * analyser + offset`."""
        return self.proposal.slope

    @property
    def offset(self) -> float:
        """The correction's offset, at the cell's usual conditions."""
        return self.proposal.offset * float(np.median(self.factors[self.present]))

    @property
    def proposes(self) -> bool:
        """Whether there is a correction to accept."""
        return not self.proposal.why_not

    @property
    def remaining(self) -> Floats:
        """The kept differences, as they would be after the correction."""
        after = self.slope * self.analyser + self.proposal.offset * self.factors
        return (after - self.laboratory)[self.kept]

    @property
    def bias(self) -> float:
        """The mean of the kept differences."""
        return float(self.differences[self.kept].mean())

    @property
    def rmse(self) -> float:
        """The root mean square of the kept differences."""
        return rms(self.differences[self.kept])

    @property
    def rmse_corrected(self) -> float:
        """The root mean square of the kept differences, after the correction."""
        return rms(self.remaining)

    @cached_property
    def out_of_control(self) -> NDArray[np.bool_]:
        """Which present pairs lie beyond three sigma, or end a long run on one side."""
        signs = np.sign(self.differences) * self.present
        runs = np.abs(np.convolve(signs, np.ones(RUN))[: len(signs)]) == RUN
        signals: NDArray[np.bool_] = runs | (np.abs(self.differences) > 3 * self.sigmas)
        return signals & self.present

    @property
    def alarm(self) -> str | None:
        """Why the analyser is out of control now, if it is."""
        if not self.out_of_control[-RECENT:].any():
            return None
        last = int(np.flatnonzero(self.out_of_control)[-1])
        return f"{self.target} is out of control at {self._pair(last)}"

    @property
    def advice(self) -> str:
        """What to do, in a sentence or two."""
        slope, offset, why_not = self.slope, self.offset, self.proposal.why_not
        if why_not == SOUND and self.alarm:
            return "No correction is proposed yet. Check the last samples, and enter another."
        if why_not:
            return why_not
        if slope == 1:
            side = "high" if offset < 0 else "low"
            return f"Correct the bias: the analyser reads {self.amount(abs(offset))} {side}."
        added = f", add {self.amount(offset)}" if offset else ""
        return f"Correct the slope: multiply by {slope:.5g}{added}."

    def summary(self) -> dict[str, object]:
        """Give the findings as plain JSON. The figures are of the present period."""
        return {
            "target": self.target,
            "unit": self.unit,
            "pairs": len(self.labels),
            "present_pairs": int(self.present.sum()),
            "since": self.labels[self.start],
            "left_out": list(compress(self.labels, self.left_out)),
            "out_of_control": list(compress(self.labels, self.out_of_control)),
            "bias": self.bias,
            "rmse": self.rmse,
            "rmse_corrected": self.rmse_corrected,
            "slope": self.slope,
            "offset": self.offset,
            "advice": self.advice,
        }

    def in_words(self) -> Iterator[str]:
        """Give the findings as lines for people."""
        bias = f"{'+' if self.bias > 0 else ''}{self.amount(self.bias)}"
        figures = f"bias {bias}, RMS {self.amount(self.rmse)}"
        yield f"{self.target} (pairs: {self.kept.sum()}): {figures}. {self.advice}"
        if self.start:
            since = self.labels[self.start]
            yield f"  the present period began at {since}; earlier pairs, not used: {self.start}"
        for pair in np.flatnonzero(self.left_out).tolist():
            yield f"  left out, as too far from the rest: {self._pair(pair)}"
        for pair in np.flatnonzero(self.out_of_control).tolist():
            yield f"  out of control: {self._pair(pair)}"

    def amount(self, value: float) -> str:
        """Write an error or a correction, with its unit."""
        return format_rounded(value, self.unit)

    def _pair(self, pair: int) -> str:
        read, true = (format_value(v[pair], self.unit) for v in (self.analyser, self.laboratory))
        return f"{self.labels[pair]} (analyser {read}, laboratory {true})"


def check_against_laboratory(
    model: Model,
    target: str,
    analyser: ArrayLike,
    laboratory: ArrayLike,
    labels: Sequence[str],
    *,
    half_widths: Sequence[float | None] = (),
    factors: Sequence[float] = (),
    unit: str | None = None,
) -> LaboratoryCheck:
    """Compare a model's values with the laboratory's. The pairs are in order of time.

    `half_widths` are those of the results' own intervals. `factors` are what the cell's conditions
    multiplied the values by, after the model and so after any correction of it.
    """
    interval = interval_of(model, target)
    read, true = np.asarray(analyser, dtype=np.float64), np.asarray(laboratory, dtype=np.float64)
    if not 0 < len(read) == len(true) == len(labels):
        raise InputError(f"no laboratory value of {target} has a result to compare. Enter some.")
    if (wrong := ~(np.abs(read) + np.abs(true) < 1e30)).any():
        raise InputError(f"{labels[int(wrong.argmax())]}: {target} is not a number. Correct it.")
    own = zip(read.tolist(), half_widths or [None] * len(read), strict=True)
    widest = np.array([half or interval.half_width_at(value) for value, half in own]) / 1.96
    widest = widest.clip(1e-9 * (interval.high - interval.low) or 1e-9)  # a model may be exact
    sigmas = widest * _short_term_share(model, target)
    scale = np.array(factors or np.ones(len(read)))
    start, kept, excess = present_period(true / scale, (read - true) / scale, sigmas / scale)
    sigmas = np.minimum(sigmas * excess, widest)
    own_read, own_true, own_sigmas = ((each / scale)[kept] for each in (read, true, sigmas))
    proposal = propose(own_read, own_true, own_sigmas, (interval.low, interval.high))
    if not (proposal.why_not or kept[-1]):
        last_is_sound = abs(read[-1] - true[-1]) <= 3 * sigmas[-1]
        if last_is_sound or not kept[-2]:
            proposal = Proposal(why_not="The error may have changed again. Enter another value.")
    return LaboratoryCheck(
        model.name, model.version, target, unit or model.units.get(target), list(labels),
        read, true, sigmas, scale, start, kept, proposal,
    )  # fmt: skip


def _short_term_share(model: Model, target: str) -> float:
    """An interval also allows for drift, which is what a check must see. The RMSECV does not."""
    error = model.about.get("metrics", {}).get(target, {}).get("rmsecv")
    usual = interval_of(model, target).half_width
    return min(1.96 * float(error) / usual, 1.0) if error and usual else 1.0


def interval_of(model: Model, target: str) -> Interval:
    """Give the interval of one of a model's numbers, or refuse a name that is not one of them."""
    numeric = {n: t for n, t in model.verdict.targets.items() if isinstance(t, Interval)}
    if target not in numeric:
        raise InputError(
            f"{model.name} gives no number named {target!r}. "
            f"Its numbers are: {', '.join(numeric) or 'none'}."
        )
    return numeric[target]
