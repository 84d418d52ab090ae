"""The steps of scikit-learn's non-linear models."""

from typing import Any

import numpy as np
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.kernel_ridge import KernelRidge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.svm import SVR, NuSVR
from sklearn.tree import BaseDecisionTree

from specvigil.analysis.estimators.trees import tree_step
from specvigil.analysis.steps import Activation, Blend, Kernel, Linear, Step
from specvigil.spectra.spectrum import Floats

FORESTS = (RandomForestRegressor, RandomForestClassifier, ExtraTreesRegressor, ExtraTreesClassifier)


def predictor_steps(model: Any) -> list[Step]:
    """Give the steps of a kernel model, a network, a tree or a forest, and none for another."""
    if isinstance(model, SVR | NuSVR) and model.kernel == "rbf":
        # Only the private attribute has the number that "scale" stood for.
        kernel = Kernel(_floats(model.support_vectors_), float(model._gamma))
        return [kernel, Linear(_floats(model.dual_coef_.T), _floats(model.intercept_))]
    if isinstance(model, KernelRidge) and model.kernel == "rbf":
        centres = _floats(model.X_fit_)
        weights = _floats(model.dual_coef_).reshape(len(centres), -1)
        kernel = Kernel(centres, float(model.gamma or 1 / centres.shape[1]))
        return [kernel, Linear(weights, np.zeros(weights.shape[1]))]
    if isinstance(model, MLPRegressor | MLPClassifier) and model.activation in ("relu", "tanh"):
        return _network(model)
    if isinstance(model, BaseDecisionTree) and model.n_outputs_ == 1:
        return [tree_step(model)]
    if isinstance(model, FORESTS) and model.n_outputs_ == 1:
        trees = tuple((tree_step(tree),) for tree in model.estimators_)
        return [Blend(trees, (1 / len(trees),) * len(trees))]
    return []


def _network(model: Any) -> list[Step]:
    steps: list[Step] = []
    for weights, offsets in zip(model.coefs_, model.intercepts_, strict=True):
        steps += [Linear(_floats(weights), _floats(offsets)), Activation(model.activation)]
    steps.pop()  # the last layer has no activation
    if isinstance(model, MLPClassifier) and model.n_outputs_ == 1:
        steps.append(Linear(np.array([[-0.5, 0.5]]), np.zeros(2)))
    return steps


def _floats(values: Any) -> Floats:
    return np.array(values, dtype=np.float64, order="C")
