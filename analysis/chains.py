"""The steps that lead to each of a model's targets, and the rows by which they are checked."""

from dataclasses import dataclass

import numpy as np

from specvigil.analysis.model_file import stored
from specvigil.analysis.steps import Step, folded, run
from specvigil.spectra.spectrum import Floats

Outputs = dict[str, Floats]  # for each target, rows x 1 or rows x classes


@stored("chain")
@dataclass(frozen=True, eq=False)
class Chain:
    """The steps from channels and inputs to one target's value, or its score for each class."""

    steps: tuple[Step, ...]
    classes: tuple[str, ...] = ()


@stored("checks")
@dataclass(frozen=True, eq=False)
class Checks:
    """A few training rows, and what each chain gave for them when the model was made."""

    rows: Floats
    outputs: dict[str, Floats]
    slack: dict[str, float]  # what another machine's rounding may add


@np.errstate(all="ignore")
def checks_for(chains: dict[str, Chain], rows: Floats) -> Checks:
    """Record what the chains give for these rows."""
    outputs, slack = {}, {}
    nudged = rows * (1 + 1e-14 * np.cos(np.arange(rows.size).reshape(rows.shape)))
    for name, chain in chains.items():
        outputs[name] = output = run(chain.steps, rows)
        rounding = np.abs(run(chain.steps, nudged) - output).max()
        precision = max(step.precision for step in chain.steps)
        slack[name] = float(precision * np.abs(output).max() + 100 * rounding + 1e-12)
    return Checks(rows, outputs, slack)


class FoldedChains:
    """Calculates all the targets at once, doing what their chains share only once."""

    def __init__(self, chains: dict[str, Chain], width: int) -> None:
        names = list(chains)
        self._groups: list[tuple[tuple[Step, ...], list[tuple[str, slice]]]] = []
        for steps, numbers in folded([chain.steps for chain in chains.values()], width):
            places, stop = [], 0
            for name in (names[number] for number in numbers):
                start, stop = stop, stop + (len(chains[name].classes) or 1)
                places.append((name, slice(start, stop)))
            self._groups.append((steps, places))

    def outputs(self, rows: Floats) -> Outputs:
        """Give each target's outputs for the rows."""
        outputs = {}
        for steps, places in self._groups:
            found = run(steps, rows)
            for name, place in places:
                outputs[name] = found[:, place]
        return outputs
