"""Classes from a whole spectrum: PLS scores, their linear discriminants, and an SVM on those."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from specvigil.analysis.estimators.base import Classifier, Count, Groups, Positive
from specvigil.analysis.estimators.svm import SVC
from specvigil.analysis.estimators.tuning import log_loss, tuning_folds, typical_gamma
from specvigil.analysis.fitting.fitting import class_scores
from specvigil.analysis.fitting.pca import principal_components
from specvigil.analysis.fitting.splits import folds_of
from specvigil.analysis.steps import Indices, Kernel, Linear, Step
from specvigil.spectra.spectrum import Floats


@dataclass(eq=False, repr=False)
class PLSLDASVM(Classifier):
    """Classifies by an SVM on the linear discriminants of PLS scores.

    Unset, `components` is the fewest, up to `most`, that cross-validate about as well as any.
    """

    components: Count | None = None
    most: Count = 20
    discriminants: Count = 4
    C: Positive = 1.0
    gamma: Positive | None = None
    random_state: int | None = 0

    def held_out(self, X: Floats, y: Indices, folds: Indices) -> Floats:
        """Give each row's outputs from the other folds, at the best settings."""
        return self._tune(X, y, folds)[1]

    def _tune(self, X: Floats, y: Indices, folds: Indices) -> tuple[int, Floats]:
        """Choose the number of components, and give it with the held-out outputs.

        The distances to the classes' centres are used in place of the SVM, for speed.
        """
        classes = int(y.max()) + 1
        X, _ = _narrowed(X)
        outputs = np.zeros((self.components or self.most, len(y), classes))
        for train, test in folds_of(folds):
            present, codes = np.unique(y[train], return_inverse=True)
            if len(present) < 2:
                continue
            for count, weights in enumerate(self._projections(X[train], codes, len(outputs))):
                centres = np.array([X[train][codes == c].mean(0) for c in range(len(present))])
                nearness = -Kernel(centres @ weights, 1.0).distances(X[test] @ weights)
                outputs[count:, test] = class_scores(
                    nearness - nearness.max(1)[:, None], present, classes
                )
        if self.components:
            return self.components, outputs[-1]
        losses = np.array([log_loss(each, y)[0] for each in outputs])
        best = int(np.argmax(losses <= losses.min() + 0.01))
        return best + 1, outputs[best]

    def _projections(self, X: Floats, y: Indices, most: int) -> Iterator[Floats]:
        """Give the weights of the discriminants, from one component, then two, and so on."""
        members = np.eye(y.max() + 1)[y]
        count = max(1, min(most, X.shape[1], len(X) - members.shape[1] - 1))
        X, left = X - X.mean(axis=0), members - members.mean(axis=0)
        rotations, scores = np.empty((X.shape[1], 0)), np.empty((len(X), 0))
        kept, rounding = min(self.discriminants, members.shape[1] - 1), 1e-8 * np.linalg.norm(X)
        for _ in range(count):
            # scikit-learn's PLS fails where the classes are used up before the components.
            weights = np.linalg.svd(X.T @ left, full_matrices=False)[0][:, 0]
            weights = weights - rotations @ ((X @ weights) @ scores)
            score = X @ weights
            size = np.linalg.norm(score)
            if not size > rounding:
                return
            rotations = np.column_stack([rotations, weights / size])
            scores = np.column_stack([scores, score / size])
            left = left - np.outer(scores[:, -1], scores[:, -1] @ left)
            # The scores are orthonormal, so LDA is the decomposition of their class means.
            means = (members / np.sqrt(members.sum(axis=0))).T @ scores
            _, between, directions = np.linalg.svd(means, full_matrices=False)
            within = np.sqrt(np.maximum(1 - between[:kept] ** 2, 1e-6) / len(X))
            yield rotations @ directions[:kept].T / within

    def _steps(self, X: Floats, y: Indices, groups: Groups) -> Sequence[Step]:
        self.components_ = self.components
        if self.components_ is None:
            rows, folds = tuning_folds(len(y), 5, self.random_state, groups, y)
            self.components_, _ = self._tune(X[rows], y[rows], folds)
        narrow, directions = _narrowed(X)
        *_, weights = self._projections(narrow, y, self.components_)
        weights = directions.T @ weights
        project = Linear(weights, -X.mean(axis=0) @ weights)
        scores = project(X)
        machine = SVC(self.C, self.gamma or typical_gamma(scores)).fit(scores, y)
        return [project, *machine.steps_]


def _narrowed(X: Floats) -> tuple[Floats, Floats]:
    """Give the centred rows in as few columns as hold them, and those columns' directions."""
    scores, sizes, directions = principal_components(X - X.mean(axis=0))
    if not len(sizes):
        raise ValueError("every row is the same")
    return scores * sizes, directions
