"""Checks an analyser against laboratory values, and corrects its bias and slope."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

from specvigil.analysis.model import Model
from specvigil.analysis.steps import Linear
from specvigil.analysis.verdict.limits import half_width
from specvigil.analysis.verdict.outputs import Interval
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats

FEWEST_FOR_BIAS, FEWEST_FOR_SLOPE = 3, 8
SLOPES = (0.5, 2.0)  # beyond these the model is wrong, not out of adjustment
RUN = 8  # differences in a row on one side of zero, which chance gives once in 128


@dataclass(frozen=True, eq=False)
class LaboratoryCheck:
    """The proposal is `slope * analyser + offset`. Differences are analyser less laboratory."""

    model: str
    version: str
    target: str
    labels: Sequence[str]
    analyser: Floats
    laboratory: Floats
    kept: NDArray[np.bool_]  # False for a pair too far from the rest to be believed
    sigma: float  # of a difference, as the model's interval has it
    slope: float
    offset: float
    advice: str

    @property
    def differences(self) -> Floats:
        return self.analyser - self.laboratory

    @property
    def remaining(self) -> Floats:
        """The kept differences, as they would be after the correction."""
        return (self.slope * self.analyser + self.offset - self.laboratory)[self.kept]

    @property
    def proposes(self) -> bool:
        return (self.slope, self.offset) != (1, 0)

    @property
    def out_of_control(self) -> NDArray[np.bool_]:
        """Beyond three sigma, or the end of a long run on one side."""
        signs = np.sign(self.differences)
        runs = np.abs(np.convolve(signs, np.ones(RUN))[: len(signs)]) == RUN
        signals: NDArray[np.bool_] = runs | (np.abs(self.differences) > 3 * self.sigma)
        return signals

    def summary(self) -> dict[str, object]:
        """Plain JSON."""
        differences = self.differences[self.kept]
        return {
            "target": self.target,
            "pairs": len(self.labels),
            "left_out": list(compress(self.labels, ~self.kept)),
            "out_of_control": list(compress(self.labels, self.out_of_control)),
            "bias": float(differences.mean()),
            "rmse": math.sqrt(np.mean(differences**2)),
            "rmse_corrected": math.sqrt(np.mean(self.remaining**2)),
            "slope": self.slope,
            "offset": self.offset,
            "advice": self.advice,
        }


def check_against_laboratory(
    model: Model, target: str, analyser: ArrayLike, laboratory: ArrayLike, labels: Sequence[str]
) -> LaboratoryCheck:
    """Pairs in order of time, each labelled by its time or sample. `analyser` is from `model`."""
    interval = _interval(model, target)
    read, true = np.asarray(analyser, dtype=np.float64), np.asarray(laboratory, dtype=np.float64)
    if not 0 < len(read) == len(true) == len(labels):
        raise InputError(f"no laboratory value of {target} has a result to compare. Enter some.")
    if (wrong := ~(np.abs(read) + np.abs(true) < 1e100)).any():
        raise InputError(f"{labels[int(wrong.argmax())]}: {target} is not a number. Correct it.")
    sigma = interval.half_width_at(float(np.median(read))) / 1.96
    kept = _believable(read, true, sigma)
    return LaboratoryCheck(
        model.name, model.version, target, list(labels), read, true, kept, sigma,
        *_proposal(read[kept], true[kept], sigma),
    )  # fmt: skip


def corrected(model: Model, check: LaboratoryCheck) -> Model:
    """A new version that gives the corrected values, and names `model` as its parent."""
    if check.version != model.version:
        raise InputError(
            f"the check is of version {check.version}, and {model.name} is now {model.version}. "
            "Check it against the laboratory again."
        )
    if not check.proposes:
        raise InputError(f"there is no correction of {check.target} to accept. {check.advice}")
    shown = half_width(check.remaining) if len(check.remaining) >= FEWEST_FOR_SLOPE else 0.0
    basis = {"pairs": int(check.kept.sum())}
    return adjusted(model, check.target, check.slope, check.offset, basis, shown)


def adjusted(
    model: Model,
    name: str,
    slope: float,
    offset: float,
    basis: Mapping[str, object],
    least_half_width: float = 0.0,
) -> Model:
    """A new version with a slope and an offset on one value. `basis` says what they rest on."""
    interval, chain = _interval(model, name), model.chains[name]
    step = Linear(np.array([[slope]]), np.array([offset]))
    width = max(interval.half_width * max(slope, 1), least_half_width)
    targets = {**model.verdict.targets, name: replace(interval, half_width=width)}
    total = model.verdict.total
    if total:
        total = replace(total, most=total.most * max(slope, 1) + max(offset, 0))
    record = {"target": name, "slope": slope, "offset": offset, **basis, "parent": model.version}
    return model.revised(
        chains={**model.chains, name: replace(chain, steps=(*chain.steps, step))},
        verdict=replace(model.verdict, targets=targets, total=total),
        about={
            **model.about,
            "parent": model.version,
            "corrections": (*model.about.get("corrections", ()), record),
        },
    )


def _interval(model: Model, target: str) -> Interval:
    numeric = {n: t for n, t in model.verdict.targets.items() if isinstance(t, Interval)}
    if target not in numeric:
        raise InputError(
            f"{model.name} gives no number named {target!r}. "
            f"Its numbers are: {', '.join(numeric) or 'none'}."
        )
    return numeric[target]


def _believable(read: Floats, true: Floats, sigma: float) -> NDArray[np.bool_]:
    """A mistyped value or a swapped bottle lies far from a line through the rest."""
    errors = true - read
    if len(read) >= FEWEST_FOR_SLOPE:
        order, half = np.argsort(read), len(read) // 2
        low, high = order[:half], order[-half:]
        if (apart := read[high] > read[low]).any():
            slopes = (errors[high] - errors[low])[apart] / (read[high] - read[low])[apart]
            errors = errors - np.median(slopes) * read
    distances = np.abs(errors - np.median(errors))
    kept: NDArray[np.bool_] = distances <= 5 * max(1.4826 * float(np.median(distances)), sigma)
    return kept


def _proposal(read: Floats, true: Floats, sigma: float) -> tuple[float, float, str]:
    count, differences = len(read), read - true
    if count < FEWEST_FOR_BIAS:
        return 1.0, 0.0, f"A correction needs at least {FEWEST_FOR_BIAS} pairs."
    centred = read - read.mean()
    if count >= FEWEST_FOR_SLOPE and (spread := float(centred @ centred)):
        slope = float(centred @ true) / spread
        scatter = math.sqrt(np.sum((true - true.mean() - slope * centred) ** 2) / (count - 2))
        # Over a narrow range the analyser's own noise flattens the line, and one far pair sets it.
        wide = np.std(np.sort(read)[1:-1]) * abs(slope) >= 3 * max(scatter, abs(slope) * sigma)
        if wide and abs(slope - 1) > stdtrit(count - 2, 0.995) * scatter / math.sqrt(spread) + 1e-9:
            if not SLOPES[0] <= slope <= SLOPES[1]:
                cure = "Check the laboratory's unit, or calibrate again."
                return 1.0, 0.0, f"The slope is {slope:.3g}, too far from 1 to correct. {cure}"
            offset = float(true.mean() - slope * read.mean())
            return slope, offset, f"Correct the slope: multiply by {slope:.5g}, add {offset:.4g}."
    bias, scatter = float(differences.mean()), float(differences.std(ddof=1))
    if abs(bias) <= stdtrit(count - 1, 0.975) * max(scatter, sigma / 2) / math.sqrt(count):
        if scatter > 3 * sigma:
            cure = "Check the sampling, the times and the unit, or calibrate again."
            return 1.0, 0.0, f"The differences scatter too widely for any correction. {cure}"
        return 1.0, 0.0, f"The bias of {bias:.3g} is within chance, so no correction is needed."
    if true.any() and abs(bias) > 5 * sigma and not 0.2 < abs(true.mean() / (read.mean() or 1)) < 5:
        return 1.0, 0.0, "The values differ manyfold. Check the laboratory's unit."
    side = "high" if bias > 0 else "low"
    return 1.0, -bias, f"Correct the bias: the analyser reads {abs(bias):.4g} {side}."
