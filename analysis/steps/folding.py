"""A faster form of chains of steps, derived from the steps themselves."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from specvigil.analysis.model_file import INDEX, pack
from specvigil.analysis.steps.filter import BlockFilter, Filter
from specvigil.analysis.steps.linear import Linear, LinearStep, Take
from specvigil.analysis.steps.nested import Blend
from specvigil.analysis.steps.scatter import SNV
from specvigil.analysis.steps.step import Step
from specvigil.spectra.spectrum import Floats

Steps = tuple[Step, ...]


@np.errstate(all="ignore")
def folded(chains: Sequence[Sequence[Step]], width: int) -> list[tuple[Steps, list[int]]]:
    """Fold chains on `width` columns into fewer, shorter ones that give the same outputs.

    Each comes with the numbers of the chains that it replaces, whose outputs it gives in turn.
    """
    return [(_sparse(_fused(steps)), numbers) for steps, numbers in _shared(chains, width)]


def _shared(chains: Sequence[Sequence[Step]], width: int) -> list[tuple[Steps, list[int]]]:
    """Join the chains that differ only in their last matrix."""
    merged = [_merged(steps, width) for steps in chains]
    alike: dict[object, list[int]] = defaultdict(list)
    for number, steps in enumerate(merged):
        if isinstance(steps[-1], Linear):
            alike[pack(steps[:-1])[INDEX]].append(number)
        else:
            alike[number].append(number)
    shared = []
    for numbers in alike.values():
        *start, last = merged[numbers[0]]
        if ends := [end for n in numbers if isinstance(end := merged[n][-1], Linear)]:
            last = Linear(np.hstack([e.weights for e in ends]), np.hstack([e.offset for e in ends]))
        shared.append(((*start, last), numbers))
    return shared


def _merged(steps: Sequence[Step], width: int) -> Steps:
    """Fold each run of linear steps into the matrix that follows it."""
    forwards: list[tuple[Step, int]] = []
    for step in steps:
        for part in _blended(step, width) if isinstance(step, Blend) else [step]:
            forwards.append((part, width))
            width = part(np.ones((1, width))).shape[1]

    backwards: list[Step] = []
    for step, width in reversed(forwards):
        after = backwards[-1] if backwards else None
        # A matrix with fewer inputs than outputs, such as a few scores, would only grow.
        if (
            isinstance(step, LinearStep)
            and isinstance(after, Linear)
            and after.weights.shape[1] <= after.weights.shape[0]
        ):
            offset = after(step(np.zeros((1, width))))[0]
            backwards[-1] = Linear(step.input_weights(after.weights, width), offset)
        else:
            backwards.append(step)
    return tuple(reversed(backwards))


def _blended(blend: Blend, width: int) -> Steps:
    """Fold each member of a blend with its weight, and join those that are then alike."""
    each = np.eye(blend(np.ones((1, width))).shape[1])
    members = []
    for steps, numbers in _shared(blend.members, width):
        weights = np.vstack([blend.weights[number] * each for number in numbers])
        members.append(_merged([*steps, Linear(weights, np.zeros(len(each)))], width))
    if len(members) == 1:
        return members[0]
    return (Blend(tuple(map(_sparse, members)), (1.0,) * len(members)),)


@dataclass(frozen=True, eq=False)
class _FilterSNVLinear(Step):
    """Does a filter, SNV and a matrix. Of the filtered spectrum it needs only the size."""

    window: BlockFilter
    weights: Floats  # on the unfiltered spectrum: for each output, and last for the filtered mean
    offset: Floats  # 1 x outputs

    def __call__(self, rows: Floats) -> Floats:
        products = rows.dot(self.weights)
        middle, ends = self.window.parts(rows)
        level = products[:, -1]
        sizes = np.sqrt(np.vecdot(middle, middle) + np.vecdot(ends, ends) - level * level)
        out: Floats = products[:, :-1] / sizes[:, None] + self.offset
        return out


def _fused(steps: Steps) -> Steps:
    """Make one step of a filter, SNV and a matrix that end a chain."""
    match steps:
        case (*before, Filter() as window, SNV(), Linear() as linear):
            width = len(linear.weights)
            centred = linear.weights - linear.weights.mean(axis=0)
            # Scaled so that what SNV divides by is the root of a plain difference of squares.
            weights = np.column_stack([centred * width**0.5, np.full(width, width**-0.5)])
            weights = np.asfortranarray(window.input_weights(weights, width))
            fused = _FilterSNVLinear(BlockFilter(window, width), weights, linear.offset[None])
            return (*before, fused)
    return steps


def _sparse(steps: Steps) -> Steps:
    """Skip the columns that a matrix does not read, as they may be opaque, and so infinite."""
    sparse: list[Step] = []
    for step in steps:
        if isinstance(step, Linear) and not (read := step.weights.any(axis=1)).all():
            sparse += [Take(np.flatnonzero(read)), Linear(step.weights[read], step.offset)]
        else:
            sparse.append(step)
    return tuple(sparse)
