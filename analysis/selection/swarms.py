"""Searches over subsets of channels by grey wolves or particles, for a linear regression."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.special import expit

from specvigil.analysis.estimators.base import Count
from specvigil.analysis.selection.least_squares import LeastSquaresError
from specvigil.analysis.selection.selector import (
    ColumnSelector,
    Labels,
    Mask,
    Several,
    inner_folds,
)
from specvigil.analysis.selection.stepwise import RANKED, forward_order
from specvigil.analysis.steps import Indices
from specvigil.spectra.spectrum import Floats

Fitness = Callable[[Mask, Indices], Floats]  # for rows of bits over the given columns
BestSoFar = Iterator[tuple[Indices, float]]  # the best subset so far and its fitness, move by move


@dataclass(eq=False, repr=False)
class Swarm(ColumnSelector):
    """`size` subsets make up to `moves` moves, to lower the cross-validated RMSE of a regression.

    That error peaks where the variables about equal the rows, and a swarm that starts above the
    ridge stays there. So each subset starts with about `start` channels (never more than a third of
    the rows), and fitness is the error times `1 + penalty * variables`. The search stops early at a
    fitness of `goal`. With a `count`, forward selection cuts or extends its result to that many.
    """

    count: Count | None = None
    size: Annotated[int, Field(ge=3)] = 30
    moves: Count = 250
    start: Count = 100
    penalty: Annotated[float, Field(ge=0)] = 0.005
    goal: float = 0.0
    folds: Several = 10
    random_state: int | None = 0

    @abstractmethod
    def _search(self, swarm: Mask, fitness: Fitness, random: np.random.Generator) -> BestSoFar:
        """Yield once for the start, and once after each move."""

    def _error(self, X: Floats, y: Labels, fold: Indices) -> Callable[[Indices], float]:
        return LeastSquaresError(X, y, fold)

    def _choose(self, X: Floats, y: Labels, groups: ArrayLike | None) -> Indices:
        random = np.random.default_rng(self.random_state)
        error = self._error(X, y, inner_folds(y, groups, self.folds, self.random_state))

        @cache  # subsets come back again and again
        def penalised(key: bytes) -> float:
            subset = np.frombuffer(key, dtype=np.int32).astype(np.intp)
            return error(subset) * (1 + self.penalty * len(subset)) if key else np.inf

        def fitness(swarm: Mask, columns: Indices) -> Floats:
            short = columns.astype(np.int32)
            return np.array([penalised(short[bits].tobytes()) for bits in swarm])

        rows, width = X.shape
        swarm = random.random((self.size, width)) < min(self.start, rows / 3, width / 2) / width
        swarm[np.arange(self.size), random.integers(width, size=self.size)] = True  # none is empty
        progress = []
        for state in self._search(swarm, fitness, random):
            progress.append(state)
            if state[1] <= self.goal:
                break
        subsets, fitnesses = zip(*progress, strict=True)
        self.history_ = np.array(fitnesses)
        order = forward_order(X, y, subsets[-1], self.count)
        self.errors_ = np.array([error(order[: n + 1]) for n in range(min(len(order), RANKED))])
        return order


class GreyWolf(Swarm):
    """Plain binary grey wolf: every move is over all channels."""

    narrows = False

    def _search(self, swarm: Mask, fitness: Fitness, random: np.random.Generator) -> BestSoFar:
        columns = np.arange(swarm.shape[1])
        leaders, fitnesses = _best_three(swarm, fitness(swarm, columns))
        yield columns[leaders[0]], fitnesses[0]
        for move in range(self.moves):
            if self.narrows and move:
                held = leaders[0]
                columns, swarm, leaders = columns[held], swarm[:, held], leaders[:, held]
            swarm = _follow(swarm, leaders, 2 * (1 - (move / self.moves) ** 2), random)
            leaders, fitnesses = _best_three(
                np.vstack([leaders, swarm]), np.append(fitnesses, fitness(swarm, columns))
            )
            yield columns[leaders[0]], fitnesses[0]


class RSBGWO(GreyWolf):
    """Rough-then-fine binary grey wolf, after Li Zhongbing and others.

    One move is over all channels, and the rest are among those that the alpha wolf holds.
    """

    narrows = True


def _best_three(wolves: Mask, fitnesses: Floats) -> tuple[Mask, Floats]:
    best = np.unique(fitnesses, return_index=True)[1][:3]  # a copy of a leader is no second leader
    best = np.resize(best, 3)
    return wolves[best], fitnesses[best]


def _follow(wolves: Mask, leaders: Mask, reach: float, random: np.random.Generator) -> Mask:
    # Where no leader holds a channel and the wolf does not either, the formula gives 0.
    chances = np.full(wolves.shape, expit(-5))
    wolf, channel = np.nonzero(wolves | leaders.any(axis=0))
    ahead = leaders[:, channel]
    a, c = random.uniform(-reach, reach, ahead.shape), random.uniform(0, 2, ahead.shape)
    position = (ahead - a * np.abs(c * ahead - wolves[wolf, channel])).mean(axis=0)
    chances[wolf, channel] = expit(10 * (position - 0.5))
    return random.random(wolves.shape) < chances


class ParticleSwarm(Swarm):
    """Binary particle swarm, after Kennedy and Eberhart: a velocity is the log odds of a bit."""

    def _search(self, swarm: Mask, fitness: Fitness, random: np.random.Generator) -> BestSoFar:
        columns = np.arange(swarm.shape[1])
        # At the limit about one bit a particle flips by chance, however many channels there are.
        limit = max(4.0, np.log(len(columns)))
        velocities = np.where(swarm, limit, -limit)
        bests, fitnesses = swarm.copy(), fitness(swarm, columns)
        yield columns[bests[fitnesses.argmin()]], fitnesses.min()
        for _ in range(self.moves):
            for goal in (bests, bests[fitnesses.argmin()]):
                apart = np.nonzero(goal != swarm)
                velocities[apart] += random.uniform(0, 2, len(apart[0])) * (1 - 2 * swarm[apart])
            np.clip(velocities, -limit, limit, out=velocities)
            swarm = random.random(swarm.shape) < expit(velocities)
            latest = fitness(swarm, columns)
            better = latest < fitnesses
            bests[better], fitnesses[better] = swarm[better], latest[better]
            yield columns[bests[fitnesses.argmin()]], fitnesses.min()
