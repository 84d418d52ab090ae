"""How far a class can be relied on: its probability, and whether the sample is of any class."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from specvigil.analysis.model_file import stored
from specvigil.analysis.prediction import Prediction
from specvigil.analysis.steps import Indices
from specvigil.analysis.steps.products import dots, product_for
from specvigil.analysis.verdict import constants
from specvigil.analysis.verdict.space import Positions, Singles
from specvigil.spectra.spectrum import Floats

FAR = 1e30  # the squared distance to a class that has no sample


@stored("class-regions")
@dataclass(frozen=True, eq=False)
class ClassRegions:
    """Where each class's samples lie, in scores that make every class a ball of radius 1."""

    origin: Singles
    projection: Singles  # columns x scores
    centres: Singles  # classes x scores

    def scores(self, columns: Singles) -> Singles:
        """Give each row's scores."""
        scores: Singles = product_for(columns)(columns - self.origin, self.projection)
        return scores

    def distances(self, columns: Singles, classes: Indices) -> list[float]:
        """Give each row's squared distance from the centre of its class."""
        gaps = self.scores(columns) - self.centres.take(classes, axis=0)
        return dots(gaps)


@dataclass(frozen=True, eq=False)
class Members:
    """The calibration samples of each class."""

    classes: Indices  # of each sample, or -1
    count: int

    @cached_property
    def _runs(self) -> tuple[Indices, Indices, Indices]:
        order = np.argsort(self.classes)[np.count_nonzero(self.classes < 0) :]
        return order, *np.unique(self.classes[order], return_index=True)

    def support(self, distances: Singles, named: Sequence[int]) -> list[float]:
        """Give, for each row, how much nearer the named class's nearest sample is than others'."""
        order, present, starts = self._runs
        nearest = np.full((len(distances), self.count + 1), FAR)  # + 1: there may be one class
        nearest[:, present] = np.minimum.reduceat(distances.take(order, axis=1), starts, axis=1)
        supports, most = [], constants.MOST_SUPPORT
        for squares, code in zip(np.minimum(nearest, FAR).tolist(), named, strict=True):
            own = squares.pop(code)
            ratio = (abs(min(squares)) + 1e-6) / (abs(own) + 1e-6)
            supports.append(min(max(math.log(ratio), -most), most))
        return supports


def lead(scores: Sequence[float]) -> float:
    """Give the lead of the best class's score over the next."""
    ranked = sorted(scores)
    return ranked[-1] - ranked[-2] if len(ranked) > 1 else 0.0


@stored("odds")
@dataclass(frozen=True, eq=False)
class ClassCheck:
    """The log odds that the winning class is right, from its lead and its neighbours' support."""

    offsets: tuple[float, ...]  # for each class
    slope: float  # for the lead over the next class
    support: float
    members: Indices  # the class of each calibration sample, or -1
    usual_q: float
    least: float  # the lowest probability of a good result
    regions: ClassRegions | None = None

    @cached_property
    def _members(self) -> Members:
        return Members(self.members, len(self.offsets))

    def judge(
        self,
        name: str,
        outputs: Floats,
        columns: Singles,
        positions: Positions,
        predictions: Sequence[Prediction],
    ) -> None:
        """Give each class its probability, and doubt any that is unlikely or unlike its class."""
        codes = outputs.argmax(1)
        named, scores = codes.tolist(), outputs.tolist()
        supports = self._members.support(positions.distances(), named)
        distances = self.regions.distances(columns, codes) if self.regions else [0.0] * len(named)
        for row, prediction in enumerate(predictions):
            if name not in prediction.values:
                continue
            log_odds = self.offsets[named[row]] + self.slope * lead(scores[row])
            log_odds += self.support * supports[row]
            # The odds were learnt on material like the calibration's. Another material often
            # stays under the limit of Q but above its usual level, and is misnamed far more often.
            unusual = positions.statistics[row][1] / self.usual_q
            if unusual > 1:
                log_odds -= 2 * math.log(unusual)
            probability, value = (1 + math.tanh(log_odds / 2)) / 2, prediction.values[name]
            if not (distance := distances[row]) <= 1:
                probability = probability / distance if math.isfinite(distance) else 0.0
                prediction.doubt(
                    f"{name} may be something else: the sample is unlike the calibration's "
                    f"{value} (it is {math.sqrt(distance):.3g} times as far as their limit)",
                    [name],
                )
            elif probability < self.least:
                strange = unusual > constants.UNUSUAL_Q or len(self.offsets) == 1
                cause = "the material is unusual" if strange else "it lies between classes"
                percent = math.floor(100 * probability)
                prediction.doubt(
                    f"{name} is only {percent} % likely to be {value}: {cause}", [name]
                )
            prediction.probabilities[name] = probability
