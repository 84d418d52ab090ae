"""Which stretches of the spectrum, and which readings, decide a model's result."""

from dataclasses import dataclass

import numpy as np

from specvigil.analysis.estimators.base import evenly_spaced
from specvigil.analysis.steps import Step, folded
from specvigil.analysis.training.building import outputs_of
from specvigil.analysis.training.calibration import Fitted
from specvigil.analysis.training.samples import Samples
from specvigil.spectra.spectrum import Floats

STRETCHES = 32
ROWS = 20  # spread over the references; more take longer, and hardly change the order


@dataclass(frozen=True, eq=False)
class Importance:
    """Shares, in percent, of how far the result moves when each part in turn is made average."""

    low: Floats  # the ends of each stretch
    high: Floats
    stretches: Floats
    readings: dict[str, float]


def importance(samples: Samples, fitted: Fitted) -> Importance:
    """Measure what a target's result rests on. It only runs the model, so it suits any."""
    in_order = fitted.sound[np.argsort(fitted.reference[fitted.sound])]
    rows = samples.rows[in_order[evenly_spaced(len(in_order), ROWS)]]
    channels, count = len(samples.axis), min(STRETCHES, len(samples.axis))
    own = rows - rows.mean(axis=0)
    if channels > STRETCHES:  # each keeps its level, or all stretches would show only the baseline
        own[:, :channels] -= np.median(own[:, :channels], axis=1, keepdims=True)

    # Neighbouring stretches fade into each other, as a derivative would magnify a sharp edge.
    places = (np.arange(channels) + 0.5) * count / max(channels, 1) - 0.5
    weights = np.zeros((count + len(samples.input_names), rows.shape[1]))
    for stretch, knots in enumerate(np.eye(count)):
        weights[stretch, :channels] = np.interp(places, np.arange(count), knots)
    weights[count:, channels:] = np.eye(len(samples.input_names))

    steps = quick_steps(fitted, rows.shape[1])
    before = outputs_of(steps, rows)
    changes = np.array([outputs_of(steps, rows - each * own) - before for each in weights])
    if fitted.classes:  # what all scores share decides nothing
        changes -= changes.mean(axis=2, keepdims=True)
    sizes = np.sqrt(np.mean(np.nan_to_num(changes) ** 2, axis=(1, 2)))
    shares = 100 * sizes / (sizes.sum() or 1.0)
    members = np.round(places).clip(0, count - 1)
    starts = np.searchsorted(members, np.arange(count))
    stops = np.searchsorted(members, np.arange(count), side="right")
    readings = dict(zip(samples.input_names, shares[count:].tolist(), strict=True))
    return Importance(samples.axis[starts], samples.axis[stops - 1], shares[:count], readings)


def quick_steps(fitted: Fitted, width: int) -> tuple[Step, ...]:
    """Give a target's steps in the folded form that a saved model runs."""
    [(steps, _)] = folded([fitted.steps], width)
    return steps
