"""A genetic algorithm whose fitness is a cross-validated support vector machine."""

from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations, product
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from specvigil.analysis.classes import has_classes
from specvigil.analysis.estimators.base import TUNING_ROWS, Count, Positive
from specvigil.analysis.fitting.metrics import rmse
from specvigil.analysis.selection.conditioning import whitening
from specvigil.analysis.selection.selector import (
    ColumnSelector,
    Labels,
    Several,
    Share,
    inner_folds,
)
from specvigil.analysis.steps import Indices
from specvigil.spectra.spectrum import Floats

Chromosome = tuple[int, ...]  # the places of its 1s, in order

PENALTIES = (0.5, 4.0, 32.0)
GAMMAS = (0.1, 0.5, 2.0)
NEAR = 5  # channels


class Trial(NamedTuple):
    """How well an SVM cross-validates on one set of channels."""

    error: float  # for classes, 1 minus the mean recognition rate; for a number, the RMSE
    shortfall: float = 0.0  # how far rows fall inside the margin, weighing each class alike


class CrossValidatedSVM:
    """Tries an RBF SVM on some of the autoscaled columns of X, whitened or not."""

    def __init__(self, X: Floats, y: Labels, fold_of_row: Indices, whiten: bool) -> None:
        self._X = np.asfortranarray(X)
        self._y = y
        self._fold = fold_of_row
        self._whiten = whiten
        self._pairs = []
        if has_classes(y):
            self._codes = np.unique(y, return_inverse=True)[1]
            self._sizes = np.bincount(self._codes)
            self._weights = 1 / self._sizes[self._codes] / len(self._sizes)
            for first, second in combinations(range(len(self._sizes)), 2):
                sides = (self._codes == first).astype(float) - (self._codes == second)
                self._pairs.append((first, second, sides))

    def __call__(self, subset: Chromosome, C: float, gamma: float) -> Trial:
        from specvigil.analysis.fitting.smo import (  # numba is slow to import
            held_out,
            squared_distances,
        )

        columns = self._X[:, subset]
        kernel = squared_distances(columns @ whitening(columns) if self._whiten else columns)
        np.exp(np.multiply(kernel, -gamma / len(subset), out=kernel), out=kernel)
        if not self._pairs:
            scaled = (self._y - self._y.mean()) / self._y.std()
            bound = np.full(len(scaled), C)
            outputs = held_out(kernel, scaled, -bound, bound, 0.1, self._fold)
            return Trial(rmse(scaled, outputs) * self._y.std())
        votes, shortfalls = np.zeros((len(self._sizes), len(kernel))), np.zeros(len(kernel))
        for first, second, sides in self._pairs:
            lower, upper = C * np.minimum(sides, 0), C * np.maximum(sides, 0)
            outputs = held_out(kernel, sides, lower, upper, 0.0, self._fold)
            votes[first] += outputs > 0
            votes[second] += outputs <= 0
            np.maximum(shortfalls, sides * (sides - outputs), out=shortfalls)
        wrong = votes.argmax(axis=0) != self._codes
        return Trial(float(self._weights @ wrong), float(self._weights @ shortfalls))


@dataclass(eq=False, repr=False)
class GeneticSVM(ColumnSelector):
    """Evolves sets of `count` channels (ten if unset) by roulette selection with elitism.

    Crossing and mutating swap channels, so the count never changes; `mutation` is the chance for a
    chromosome, not for a bit. Fitness is the error plus `margin` times the hinge loss: the error
    alone moves in whole rows, and thousands of trials find a set that gets them right by luck.
    It ends early at no error, since the rows then have nothing more to teach. Unless given, C and
    gamma (per variable) are chosen from a grid on the first generation.
    """

    count: Count | None = None
    size: Several = 80
    generations: Count = 100
    crossover: Share = 0.5
    mutation: Share = 0.3
    margin: Share = 1.0
    whiten: bool = True
    C: Positive | None = None
    gamma: Positive | None = None
    folds: Several = 5
    random_state: int | None = 0

    def _choose(self, X: Floats, y: Labels, groups: ArrayLike | None) -> Indices:
        rows = _enough_rows(y, self.random_state)
        fold = inner_folds(y, groups, self.folds, self.random_state)[rows]
        scaled = ((X - X.mean(axis=0)) / X.std(axis=0))[rows]
        trial = cache(CrossValidatedSVM(scaled, y[rows], fold, self.whiten))  # children repeat
        random, channels = Random(self.random_state), range(X.shape[1])
        count = self.count or min(10, len(channels))
        population = [tuple(sorted(random.sample(channels, count))) for _ in range(self.size)]

        def fitness_at(setting: tuple[float, float], chromosome: Chromosome) -> float:
            error, shortfall = trial(chromosome, *setting)
            return error + self.margin * shortfall

        self.C_, self.gamma_ = setting = min(
            product([self.C] if self.C else PENALTIES, [self.gamma] if self.gamma else GAMMAS),
            key=lambda setting: sum(fitness_at(setting, each) for each in population[:8]),
        )
        fitness = partial(fitness_at, setting)
        best = min(population, key=fitness)
        history = [fitness(best)]
        while len(history) <= self.generations and trial(best, *setting).error > 0:
            fitnesses = np.array([fitness(each) for each in population])
            # They differ by a few points, so each one's chance is its lead over the worst.
            chances = fitnesses.max() - fitnesses if np.ptp(fitnesses) else np.ones(self.size)
            parents = random.choices(population, chances.tolist(), k=self.size - 1)
            population = [best, *self._breed(parents, channels, random)]
            best = min(population, key=fitness)
            history.append(fitness(best))
        self.history_ = np.array(history)

        order: Chromosome = ()
        while left := [channel for channel in best if channel not in order]:
            order = min(((*order, channel) for channel in left), key=fitness)
        self.errors_ = np.array([trial(order[: n + 1], *setting).error for n in range(count)])
        return np.array(order)

    def _breed(
        self, parents: list[Chromosome], channels: range, random: Random
    ) -> list[Chromosome]:
        children = [set(parent) for parent in parents]
        for one, other in zip(children[::2], children[1::2], strict=False):
            if random.random() < self.crossover:
                mine, yours = sorted(one - other), sorted(other - one)
                swaps = (len(mine) + 1) // 2
                swapped = {*random.sample(mine, swaps), *random.sample(yours, swaps)}
                one ^= swapped
                other ^= swapped
        for child in children:
            if random.random() < self.mutation:
                old = random.choice(sorted(child))
                # Half the swaps are for a neighbour, since a good channel is often near a better.
                near = channels[max(0, old - NEAR) : old + NEAR + 1]
                new = random.choice(near if random.random() < 0.5 else channels)
                if new not in child:
                    child ^= {old, new}
        return [tuple(sorted(child)) for child in children]


def _enough_rows(y: Labels, seed: int | None) -> Indices:
    """A trial's cost grows with the square of the rows, so a long table gives only a sample.

    Classes take turns to give a row, so that a rare one is not lost.
    """
    order = np.random.default_rng(seed).permutation(len(y))
    if has_classes(y):
        order = order[np.argsort(y[order], kind="stable")]
        turns = np.arange(len(y)) - np.searchsorted(y[order], y[order])
        order = order[np.argsort(turns, kind="stable")]
    return np.sort(order[:TUNING_ROWS])
