"""Small neural networks. They scale their own inputs and target."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

from specvigil.analysis.estimators.base import Classifier, Count, Groups, Regressor, spread
from specvigil.analysis.steps import Activation, Indices, Linear, Scale, Step
from specvigil.spectra.spectrum import Floats


@dataclass(eq=False, repr=False)
class _Network:
    hidden: Sequence[Count] = (8,)  # units in each layer
    activation: Literal["tanh", "relu"] = "tanh"
    penalty: Annotated[float, Field(ge=0)] = 1.0  # on the squares of the weights
    iterations: Count = 300
    random_state: int | None = 0

    def _layers(self, kind: Any, X: Floats, y: Any) -> list[Step]:
        network = kind(
            hidden_layer_sizes=tuple(self.hidden),
            activation=self.activation,
            solver="lbfgs",
            alpha=self.penalty,
            max_iter=self.iterations,
            random_state=self.random_state,
        )
        steps: list[Step] = [Scale(X.mean(axis=0), spread(X))]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit(steps[0](X), y)  # `iterations` is a budget, and may well run out
        for weights, offset in zip(network.coefs_, network.intercepts_, strict=True):
            steps += [Linear(weights, offset), Activation(self.activation)]
        return steps[:-1]


class NetworkRegressor(_Network, Regressor):
    """Predicts a number with a small neural network."""

    def _steps(self, X: Floats, y: Floats, groups: Groups) -> Sequence[Step]:
        layers = self._layers(MLPRegressor, X, (y - y.mean()) / spread(y))
        return [*layers, Linear(spread(y).reshape(1, 1), y.mean(keepdims=True))]


class NetworkClassifier(_Network, Classifier):
    """Predicts a class with a small neural network."""

    def _steps(self, X: Floats, y: Indices, groups: Groups) -> Sequence[Step]:
        layers = self._layers(MLPClassifier, X, y)
        two_scores = Linear(np.array([[-0.5, 0.5]]), np.zeros(2))
        return [*layers, two_scores] if y.max() == 1 else layers
