"""The cross-validated error of multiple linear regression, without a fit for each fold."""

import numpy as np
from scipy.linalg import lapack

from specvigil.analysis.classes import has_classes
from specvigil.analysis.selection.selector import Labels
from specvigil.analysis.steps import Indices
from specvigil.spectra.spectrum import Floats

RIDGE = 1e-13  # of a column's energy: keeps copies of a column solvable, and is felt nowhere else


def responses(y: Labels) -> Floats:
    """Give the columns to regress: the number itself, or a 0/1 column for each class."""
    return np.asarray(y[:, None] == np.unique(y) if has_classes(y) else y[:, None], dtype=float)


class LeastSquaresError:
    """Gives, for a subset of columns, the mean over the folds of each fold's RMSE.

    The residuals of fold F follow from the fit to all rows: they are (I - H_FF)⁻¹ e_F, with H the
    hat matrix and e the residuals. Rows are stored fold by fold, padded with zeros to one length,
    so that all folds are solved in one call.
    """

    def __init__(self, X: Floats, y: Labels, fold_of_row: Indices) -> None:
        self._sizes = np.bincount(fold_of_row)
        self._real = np.arange(self._sizes.max()) < self._sizes[:, None]
        Y = responses(y)
        table = np.column_stack([X - X.mean(axis=0), np.ones(len(X)), Y - Y.mean(axis=0)])
        self._columns = np.zeros((table.shape[1], *self._real.shape))
        self._columns[:, self._real] = table[np.argsort(fold_of_row, kind="stable")].T
        self._intercept = X.shape[1]
        self._y = np.ascontiguousarray(self._columns[X.shape[1] + 1 :].transpose(1, 2, 0))

    def __call__(self, subset: Indices) -> float:
        design = self._columns[np.append(subset, self._intercept)]
        if len(design) >= self._sizes.sum() - self._sizes.max():
            residuals = self._from_kernel(design)
        elif len(design) > self._sizes.max():
            residuals = self._from_hat(design)
        else:
            residuals = self._from_sums(design)
        return float(np.sqrt((residuals**2).sum(axis=(1, 2)) / self._sizes).mean())

    def _from_sums(self, design: Floats) -> Floats:
        """With fewer columns than a fold has rows, take each fold's sums off the whole's."""
        by_fold = design.transpose(1, 0, 2)
        gram, moments = by_fold @ by_fold.mT, by_fold @ self._y
        weights = np.linalg.solve(_ridged(gram.sum(axis=0)) - gram, moments.sum(axis=0) - moments)
        return np.asarray(self._y - by_fold.mT @ weights)

    def _from_hat(self, design: Floats) -> Floats:
        flat = design.reshape(len(design), -1)
        inverse_factor = lapack.dtrtri(np.linalg.cholesky(_ridged(flat @ flat.T)), lower=1)[0]
        basis = (inverse_factor @ flat).reshape(design.shape).transpose(1, 0, 2)
        residuals = self._y - basis.mT @ (basis @ self._y).sum(axis=0)
        return np.asarray(np.linalg.solve(np.eye(design.shape[2]) - basis.mT @ basis, residuals))

    def _from_kernel(self, design: Floats) -> Floats:
        """With more columns than training rows, the fit is the shortest exact one."""
        folds, size = self._real.shape
        flat, ones = design[:-1].reshape(-1, folds * size), design[-1].ravel()
        kernel = flat.T @ flat
        scale = kernel.trace() / len(kernel)
        kernel += np.outer(scale / len(kernel) * ones, ones)  # centring left it singular this way
        kernel[np.diag_indices_from(kernel)] += scale * (RIDGE + 1 - ones)
        inverse = np.linalg.inv(kernel)
        level = inverse @ ones
        inverse -= np.outer(level, level / (level @ ones))  # frees the intercept
        blocks = np.einsum("fifj->fij", inverse.reshape(folds, size, folds, size))
        duals = (inverse @ self._y.reshape(folds * size, -1)).reshape(self._y.shape)
        return np.asarray(np.linalg.solve(blocks, duals))


def _ridged(gram: Floats) -> Floats:
    gram.flat[:: len(gram) + 1] *= 1 + RIDGE
    return gram
