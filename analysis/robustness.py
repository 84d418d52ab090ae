"""How a model's error changes with disturbed spectra, and with other training sets."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from specvigil.analysis.selection.selector import Labels, has_classes
from specvigil.spectra.spectrum import Floats

Predict = Callable[[Floats], ArrayLike]


def disturbed(X: Floats, strength: float = 1.0, seed: int = 0) -> dict[str, Floats]:
    """The spectra as they are, and under each of five disturbances.

    Each is drawn from a normal distribution. Added ones are sized by how much the spectra differ
    from each other, so that they mean the same for counts as for absorbance.
    """
    random = np.random.default_rng(seed)
    rows, width = X.shape
    spread = strength * np.median(X.std(axis=0))
    gains, offsets, slopes, shifts = random.standard_normal((4, rows, 1))
    channels = np.arange(width)
    moved = channels + 0.25 * strength * shifts
    return {
        "none": X,
        "Gaussian noise": X + 0.02 * spread * random.standard_normal(X.shape),
        "multiplicative noise": X * (1 + 0.02 * strength * gains),
        "baseline offset": X + 0.1 * spread * offsets,
        "baseline slope": X + 0.1 * spread * slopes * np.linspace(0, 1, width),
        "wavelength shift": np.array([np.interp(moved[i], channels, X[i]) for i in range(rows)]),
    }


def disturbance_errors(
    predict: Predict, X: Floats, y: Labels, seed: int = 0, strength: float = 1.0
) -> dict[str, float]:
    """The RMSEP, or the share of wrong classes, on test spectra under each disturbance."""
    return {name: _error(predict(rows), y) for name, rows in disturbed(X, strength, seed).items()}


def training_set_errors(
    fit: Callable[[Floats, Labels], Predict],
    X: Floats,
    y: Labels,
    X_test: Floats,
    y_test: Labels,
    kinds: ArrayLike | None = None,
    seed: int = 0,
) -> dict[str, float]:
    """The test error after training on all rows, on a random half, and on each kind of sample."""
    sets = {"all rows": np.ones(len(X), dtype=bool)}
    sets["half the rows"] = np.random.default_rng(seed).permutation(len(X)) % 2 == 0
    if kinds is not None:
        sets |= {f"only {kind}": np.asarray(kinds) == kind for kind in np.unique(kinds)}
    return {name: _error(fit(X[rows], y[rows])(X_test), y_test) for name, rows in sets.items()}


def _error(predicted: ArrayLike, y: Labels) -> float:
    values = np.reshape(predicted, y.shape)
    return float(np.mean(values != y) if has_classes(y) else np.sqrt(np.mean((values - y) ** 2)))
