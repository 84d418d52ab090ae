"""Carries a model to a second instrument, from a few samples that were measured on both."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from specvigil.analysis.fitting.metrics import rms
from specvigil.analysis.model import Model, relative
from specvigil.analysis.steps import Scale, Step, run
from specvigil.analysis.steps.piecewise import Piecewise, windows
from specvigil.analysis.verdict.class_check import ClassCheck
from specvigil.analysis.verdict.limits import half_width
from specvigil.analysis.verdict.outputs import Interval
from specvigil.analysis.verdict.refit import for_second_instrument, less_sure
from specvigil.analysis.verdict.spectral import Mask, SpectrumCheck
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats, Spectrum

FEWEST, MOST = 4, 200  # shared samples
CLEAR = 1.5  # absorbance: for a model with no check of spectra, darker channels are only noise
WINDOWS = (1, 5, 11, 21)
RIDGES = (1e-1, 1e-3, 1e-5)  # of a window's variance; they draw the fit towards a plain offset
WORTH_IT = 0.9  # a piecewise fit must beat the offset by this, as the best of many is partly luck


@dataclass(frozen=True)
class Method:
    """One way to carry the second instrument's spectra to the first's."""

    window: int = 0  # none, for an offset alone
    ridge: float = 0.0

    def __str__(self) -> str:
        if self.window:
            return f"piecewise direct standardisation, window {self.window}"
        return "offset"

    def fit(self, first: Floats, second: Floats, judged: Mask) -> Step:
        """Fit the step. Channels that are not `judged` go opaque, so they differ by noise."""
        change = (first - second) * judged
        offset = change.mean(axis=0)
        if not self.window:
            return Scale(-offset, np.ones(len(offset)))
        mean = second.mean(axis=0)
        centred = (second - mean) * judged
        normal = _window_products(centred, self.window)
        ridge = self.ridge * np.trace(normal, axis1=1, axis2=2) + 1e-30
        normal += ridge[:, None, None] * np.eye(self.window)
        moments = np.einsum("rcw,rc->cw", windows(centred, self.window), change - offset)
        taps = np.linalg.solve(normal, moments[..., None])[..., 0]
        return Piecewise(taps, offset - np.vecdot(taps, windows(mean[None], self.window)[0]))

    def held_out(self, first: Floats, second: Floats, judged: Mask) -> Floats:
        """Transfer each second spectrum by a fit to the others. Past 20, a few at a time."""
        parts = np.arange(len(first)) % 20
        transferred = np.empty_like(second)
        for part in np.unique(parts):
            out = parts == part
            transferred[out] = self.fit(first[~out], second[~out], judged)(second[out])
        return transferred


def _window_products(rows: Floats, width: int) -> Floats:
    """Give X'X of the window around each channel (channels x width x width).

    Neighbouring windows overlap, so each pair of channels is multiplied only once.
    """
    channels, places = rows.shape[1], np.arange(width)
    padded = np.pad(rows, ((0, 0), (width // 2, width // 2 + width - 1)), mode="edge")
    following = sliding_window_view(padded, width, axis=1)
    by_distance = np.einsum("rc,rcd->cd", following[:, :, 0], following)
    firsts = np.arange(channels)[:, None, None] + np.minimum.outer(places, places)
    products: Floats = by_distance[firsts, np.abs(np.subtract.outer(places, places))]
    return products


def transfer(model: Model, first: Sequence[Spectrum], second: Sequence[Spectrum]) -> Model:
    """Make a version for the second instrument. The two sequences hold the same samples in order.

    `about["transfer"]` gives the method, and each target's RMS difference between the instruments.
    """
    check = model.verdict.spectrum
    if not len(model.axis):
        raise InputError("the model reads no spectra, so there is nothing to transfer.")
    if len(first) != len(second) or not FEWEST <= len(first) <= MOST:
        raise InputError(
            f"a transfer needs {FEWEST} to {MOST} samples that were measured on both instruments, "
            f"and has {min(len(first), len(second))}. About 15 that span the range do well."
        )
    aim = run(model.transfer, _aligned(model, first, "first"))
    given = _aligned(model, second, "second")
    judged = np.any(list(model.reads.values()), axis=0)
    if check:
        usable, judged = check.usable, judged | check.usable
    else:
        usable = judged = judged & (np.maximum(aim, given).max(axis=0) < CLEAR)
    _check_pairs(aim[:, usable], given[:, usable])
    if check:
        _check_order(check, aim, run(model.transfer, given))
    expected = _outputs(model, aim, aim)

    def differences(spectra: Floats) -> dict[str, Floats]:
        return {n: got - expected[n] for n, got in _outputs(model, spectra, aim).items()}

    def score(spectra: Floats) -> float:
        """The mean over the targets, each against its own uncertainty."""
        targets = model.verdict.targets
        mean = np.mean([rms(d) / _size(targets[n]) for n, d in differences(spectra).items()])
        return float(np.nan_to_num(mean, nan=math.inf))

    methods = [Method(), *(Method(window, ridge) for window in WINDOWS for ridge in RIDGES)]
    held_out = {method: method.held_out(aim, given, judged) for method in methods}
    best = min(methods, key=lambda m: score(held_out[m]) / (WORTH_IT if m.window else 1))
    untouched = run(model.transfer, given)
    before, after = differences(untouched), differences(held_out[best])
    errors = {name: {"before": rms(before[name]), "after": rms(after[name])} for name in before}
    harmed = any(
        each["after"] > max(1.2 * each["before"], _size(model.verdict.targets[name]) / 2)
        for name, each in errors.items()
    )
    if harmed or not score(held_out[best]) < score(untouched):
        figures = "; ".join(
            f"{name} {e['before']:.3g} without, {e['after']:.3g} with" for name, e in errors.items()
        )
        raise InputError(
            "no transfer brings the instruments closer on every target "
            f"(RMS difference: {figures}). "
            "Use the model as it is, or measure more shared samples."
        )
    doubt = _clustering(check, aim) if check else 1.0
    targets = dict(model.verdict.targets)
    for name, target in targets.items():
        if isinstance(target, Interval):
            targets[name] = target.widened(half_width(doubt * after[name][:, 0]))
        elif check:
            columns = check.columns(aim), check.columns(held_out[best])
            targets[name] = less_sure(target, doubt * rms(after[name]), *columns)
    spectrum = for_second_instrument(check, aim, given, held_out[best]) if check else None
    verdict = replace(model.verdict, spectrum=spectrum, targets=targets)
    record = {"method": str(best), "samples": len(aim), "differences": errors}
    return model.revised(
        transfer=(best.fit(aim, given, judged),),
        verdict=verdict,
        about={**model.about, "parent": model.version, "transfer": record},
    )


def _aligned(model: Model, spectra: Sequence[Spectrum], which: str) -> Floats:
    rows = []
    for spectrum in spectra:
        try:
            rows.append(model.align(spectrum))
            if not np.isfinite(rows[-1]).all():
                raise InputError("some channels have no value. Leave it out, or measure it again.")
        except InputError as error:
            raise InputError(f"sample {spectrum.id} of the {which} instrument: {error}") from None
    return np.array(rows)


def _check_pairs(first: Floats, second: Floats) -> None:
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    # Levels differ with each filling of the cup, so the shapes may agree where the levels do not.
    for a, b in ((first, second), (np.diff(first), np.diff(second))):
        if np.sum(a * b) > 0.6 * np.linalg.norm(a) * np.linalg.norm(b):
            return
    raise InputError(
        "the two instruments' spectra do not vary together from sample to sample. Check that each "
        "id names the same sample in both, and that the samples differ from each other."
    )


def _check_order(check: SpectrumCheck, first: Floats, second: Floats) -> None:
    misfit, other = (np.median(check.place(rows).statistics, axis=0)[1] for rows in (first, second))
    if misfit > max(2, 2 * other):
        raise InputError(
            "the first spectra are not from the model's instrument, and the second may be "
            f"(Q is {misfit:.3g} and {other:.3g} times its limit). Give the model's own first."
        )


def _clustering(check: SpectrumCheck, shared: Floats) -> float:
    """Samples from one corner of the calibration vouch for each other, but less for the rest."""
    centre = check.place(shared).scores.mean(axis=0)
    return float(np.sqrt(len(shared) * np.mean(centre**2)).clip(1, 2))  # near 1 for a fair draw


@np.errstate(all="ignore")
def _outputs(model: Model, spectra: Floats, first: Floats) -> dict[str, Floats]:
    """Whatever else the model reads is held the same, so that only the spectra differ."""
    if model.needs_dry:
        spectra = relative(spectra, first.mean(axis=0), model.signal)
    inputs = np.tile(model.checks.rows[0, len(model.axis) :], (len(spectra), 1))
    rows = np.hstack([spectra, inputs])
    return {name: run(chain.steps, rows) for name, chain in model.chains.items()}


def _size(target: Interval | ClassCheck) -> float:
    return (target.half_width if isinstance(target, Interval) else 1 / (target.slope or 1)) or 1.0
