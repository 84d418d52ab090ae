"""Decision trees."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from specvigil.analysis.estimators.base import Classifier, Count, Groups, Regressor
from specvigil.analysis.steps import Indices, Step, Tree
from specvigil.spectra.spectrum import Floats


def tree_step(fitted: Any) -> Tree:
    """Give the step of one of scikit-learn's fitted trees."""
    tree = fitted.tree_
    leaf, nodes = tree.children_left < 0, np.arange(tree.node_count)
    return Tree(
        columns=np.where(leaf, 0, tree.feature),
        thresholds=tree.threshold.copy(),
        below=np.where(leaf, nodes, tree.children_left),
        above=np.where(leaf, nodes, tree.children_right),
        values=tree.value[:, 0].copy(),
        depth=tree.max_depth,
    )


@dataclass(eq=False, repr=False)
class TreeClassifier(Classifier):
    """Predicts a class with a decision tree.

    `leaf` is the fewest rows in a leaf. `balanced` weighs each class alike.
    """

    depth: Count = 4
    leaf: Count = 1
    balanced: bool = True
    random_state: int | None = 0

    def _steps(self, X: Floats, y: Indices, groups: Groups) -> Sequence[Step]:
        tree = DecisionTreeClassifier(
            max_depth=self.depth,
            min_samples_leaf=self.leaf,
            class_weight="balanced" if self.balanced else None,
            random_state=self.random_state,
        )
        return [tree_step(tree.fit(X, y))]


@dataclass(eq=False, repr=False)
class TreeRegressor(Regressor):
    """Predicts a number with a decision tree. `leaf` is the fewest rows in a leaf."""

    depth: Count = 4
    leaf: Count = 1
    random_state: int | None = 0

    def _steps(self, X: Floats, y: Floats, groups: Groups) -> Sequence[Step]:
        tree = DecisionTreeRegressor(
            max_depth=self.depth, min_samples_leaf=self.leaf, random_state=self.random_state
        )
        return [tree_step(tree.fit(X, y))]
