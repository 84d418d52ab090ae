"""A faster form of a chain of steps, derived from the steps themselves."""

from collections.abc import Sequence

import numpy as np

from specvigil.analysis.steps.linear import Linear, LinearStep, Take
from specvigil.analysis.steps.nested import Blend
from specvigil.analysis.steps.step import Step


def folded(steps: Sequence[Step], width: int) -> tuple[Step, ...]:
    """The same function of `width` columns, with linear steps merged into the matrix after them."""
    widths = []
    with np.errstate(all="ignore"):
        for step in steps:
            widths.append(width)
            width = step(np.ones((1, width))).shape[1]

    backwards: list[Step] = []
    for step, width in zip(reversed(steps), reversed(widths), strict=True):
        if backwards and isinstance(after := backwards[-1], Linear) and _gains(step, after):
            assert isinstance(step, LinearStep)
            offset = after(step(np.zeros((1, width))))[0]
            backwards[-1] = Linear(step.pull(after.weights, width), offset)
        elif isinstance(step, Blend):
            backwards.append(Blend(tuple(folded(m, width) for m in step.members), step.weights))
        else:
            backwards.append(step)
    return tuple(part for step in reversed(backwards) for part in _without_zeros(step))


def _gains(step: Step, after: Linear) -> bool:
    """Folding across a narrow waist, such as a few scores, would only enlarge the matrix."""
    inputs, outputs = after.weights.shape
    return isinstance(step, LinearStep) and outputs <= inputs


def _without_zeros(step: Step) -> list[Step]:
    """Unread columns are skipped, as they may be opaque, and so infinite."""
    if not isinstance(step, Linear) or (read := step.weights.any(axis=1)).all():
        return [step]
    return [Take(np.flatnonzero(read)), Linear(step.weights[read], step.offset)]
