"""A genetic algorithm whose fitness is a cross-validated support vector machine."""

from functools import cache
from itertools import combinations, product
from random import Random

import numpy as np
from numpy.typing import ArrayLike

from specvigil.analysis.estimators.base import Count, Positive
from specvigil.analysis.selection.selector import (
    ColumnSelector,
    Labels,
    Several,
    Share,
    has_classes,
    inner_folds,
)
from specvigil.analysis.selection.whitening import whitening
from specvigil.analysis.steps import Indices
from specvigil.spectra.spectrum import Floats

Chromosome = tuple[int, ...]  # the places of its 1s, in order

PENALTIES = (0.5, 4.0, 32.0)
GAMMAS = (0.1, 0.5, 2.0)


class SVMError:
    """The cross-validated error of an RBF SVM on some whitened columns.

    For classes it is 1 minus the mean recognition rate, which with two classes is 1 minus the mean
    of the recognition and rejection rates. For a number it is the RMSE.
    """

    def __init__(self, X: Floats, y: Labels, fold_of_row: Indices) -> None:
        self._X = np.asfortranarray((X - X.mean(axis=0)) / X.std(axis=0))
        self._y = y
        self._fold = fold_of_row
        self._pairs = []
        if has_classes(y):
            self._codes = np.unique(y, return_inverse=True)[1]
            self._sizes = np.bincount(self._codes)
            for first, second in combinations(range(len(self._sizes)), 2):
                sides = (self._codes == first).astype(float) - (self._codes == second)
                self._pairs.append((first, second, sides))

    def __call__(self, subset: Chromosome, C: float, gamma: float) -> float:
        from specvigil.analysis.smo import held_out, squared_distances  # numba is slow to import

        columns = self._X[:, subset]
        kernel = squared_distances(columns @ whitening(columns))
        np.exp(np.multiply(kernel, -gamma / len(subset), out=kernel), out=kernel)
        if not self._pairs:
            scaled = (self._y - self._y.mean()) / self._y.std()
            bound = np.full(len(scaled), C)
            misses = held_out(kernel, scaled, -bound, bound, 0.1, self._fold) - scaled
            return float(np.sqrt(np.mean(misses**2)) * self._y.std())
        votes = np.zeros((len(self._sizes), len(kernel)))
        for first, second, sides in self._pairs:
            lower, upper = C * np.minimum(sides, 0), C * np.maximum(sides, 0)
            won = held_out(kernel, sides, lower, upper, 0.0, self._fold) > 0
            votes[first] += won
            votes[second] += ~won
        wrong = np.bincount(self._codes, votes.argmax(axis=0) != self._codes)
        return float((wrong / self._sizes).mean())


class GeneticSVM(ColumnSelector):
    """Evolves sets of `count` channels (ten if unset) by roulette selection with elitism.

    Crossing and mutating swap channels, so the count never changes; `mutation` is the chance for a
    chromosome, not for a bit. Unless given, C and gamma (per variable) are chosen from a grid on
    the first generation, and are then `C_` and `gamma_`.
    """

    def __init__(
        self,
        count: Count | None = None,
        size: Several = 80,
        generations: Count = 100,
        crossover: Share = 0.5,
        mutation: Share = 0.3,
        C: Positive | None = None,
        gamma: Positive | None = None,
        folds: Several = 5,
        random_state: int | None = 0,
    ) -> None:
        self.count = count
        self.size = size
        self.generations = generations
        self.crossover = crossover
        self.mutation = mutation
        self.C = C
        self.gamma = gamma
        self.folds = folds
        self.random_state = random_state

    def _choose(self, X: Floats, y: Labels, groups: ArrayLike | None) -> Indices:
        fold = inner_folds(y, groups, self.folds, self.random_state)
        svm = cache(SVMError(X, y, fold))  # most children are copies of a parent
        random, channels = Random(self.random_state), range(X.shape[1])
        count = self.count or min(10, len(channels))
        population = [tuple(sorted(random.sample(channels, count))) for _ in range(self.size)]
        self.C_, self.gamma_ = min(
            product([self.C] if self.C else PENALTIES, [self.gamma] if self.gamma else GAMMAS),
            key=lambda setting: sum(svm(each, *setting) for each in population[:8]),
        )

        def error(chromosome: Chromosome) -> float:
            return svm(chromosome, self.C_, self.gamma_)

        best = min(population, key=error)
        history = [error(best)]
        while len(history) <= self.generations and history[-1] > 0:  # nothing can beat no error
            errors = np.array([error(each) for each in population])
            # Rates differ by a few points, so shares of the wheel count from the worst.
            wheel = errors.max() - errors + 1e-12
            parents = random.choices(population, wheel.tolist(), k=self.size - 1)
            population = [best, *self._breed(parents, channels, random)]
            best = min(population, key=error)
            history.append(error(best))
        self.history_ = np.array(history)

        order: list[int] = []
        while left := [channel for channel in best if channel not in order]:
            order.append(min(left, key=lambda channel: error(tuple(sorted([*order, channel])))))
        self.errors_ = np.array([error(tuple(sorted(order[: n + 1]))) for n in range(count)])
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
            if random.random() < self.mutation and len(child) < len(channels):
                while (new := random.choice(channels)) in child:
                    pass
                child ^= {random.choice(sorted(child)), new}
        return [tuple(sorted(child)) for child in children]
