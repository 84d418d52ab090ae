"""Our searches with scikit-learn's estimators in place of our arithmetic, as a check on it."""

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict, cross_val_score

from specvigil.analysis.selection import CARS, RSBGWO, SPA


class RefittedError:
    def _error(self, X, y, fold):
        options = {"cv": PredefinedSplit(fold), "scoring": "neg_root_mean_squared_error"}
        regression = LinearRegression(tol=1e-12)  # by default it drops near-collinear directions
        return lambda subset: -cross_val_score(regression, X[:, subset], y, **options).mean()


class RefittingRSBGWO(RefittedError, RSBGWO):
    pass


class RefittingSPA(RefittedError, SPA):
    pass


class RefittingCARS(CARS):
    def _weights(self, X, Y, components):
        return np.abs(PLSRegression(min(components, *X.shape), scale=False).fit(X, Y).coef_[0])

    def _error(self, X, Y, folds, components):
        pls = PLSRegression(min(components, *X.shape), scale=False)
        return np.sqrt(np.mean((cross_val_predict(pls, X, Y, cv=PredefinedSplit(folds)) - Y) ** 2))
