"""How a model's error changes with disturbed spectra, and with other training sets."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from specvigil.analysis.chains import Chain
from specvigil.analysis.classes import has_classes
from specvigil.analysis.estimators.headers import header_axis, with_text_headers
from specvigil.analysis.fitting.metrics import rmse
from specvigil.analysis.model import Model, load_model
from specvigil.analysis.selection.selector import Labels
from specvigil.analysis.steps import run
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats, Spectrum

Predict = Callable[[Floats], ArrayLike]


def disturbed(X: Floats, strength: float = 1.0, seed: int = 0) -> dict[str, Floats]:
    """Give the spectra as they are, and under each of five disturbances.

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
    predict: Predict | Model | Path | str,
    X: ArrayLike,
    y: ArrayLike,
    seed: int = 0,
    strength: float = 1.0,
    target: str | None = None,
) -> dict[str, float]:
    """Give the RMSEP, or the share of wrong classes, on test spectra under each disturbance.

    `predict` is a function of the rows, a model, or a model's file. For a model, `X` is in its unit
    and signal, and is on its axis or a DataFrame headed by another. `target` picks one of several.
    """
    rows, references = np.asarray(X, dtype=float), np.asarray(y)
    if isinstance(predict, Path | str):
        predict = load_model(predict)
    if isinstance(predict, Model):
        model, chain = predict, _chain_of(predict, target)
        rows = _on_model_axis(
            model, rows, header_axis(getattr(with_text_headers(X), "columns", ()))
        )
        references = references.astype(str if chain.classes else float)
        predict = partial(_predicted, model, chain)
    sets = disturbed(rows, strength, seed)
    return {name: _error(predict(spectra), references) for name, spectra in sets.items()}


def _chain_of(model: Model, target: str | None) -> Chain:
    if model.inputs or model.needs_dry:
        raise InputError(
            "the model needs readings or a dry spectrum. Give a function that supplies them."
        )
    if target is None and len(model.targets) == 1:
        target = model.targets[0]
    if target not in model.chains:
        raise InputError(f"give the target, as one of: {', '.join(model.targets)}.")
    return model.chains[target]


def _on_model_axis(model: Model, rows: Floats, axis: Floats | None) -> Floats:
    if axis is not None:
        return np.array([model.align(Spectrum(axis, y, model.unit, model.signal)) for y in rows])
    if rows.shape[1] != len(model.axis):
        raise InputError(
            f"the spectra have {rows.shape[1]} channels, and the model {len(model.axis)}. "
            "Give them on its axis, or as a DataFrame with a number as every header."
        )
    return rows


@np.errstate(all="ignore")
def _predicted(model: Model, chain: Chain, rows: Floats) -> Labels:
    """The values alone, as the verdict would withhold those of the most disturbed spectra."""
    outputs = run((*model.transfer, *chain.steps), rows)
    return np.array(chain.classes)[outputs.argmax(axis=1)] if chain.classes else outputs[:, 0]


def training_set_errors(
    fit: Callable[[Floats, Labels], Predict],
    X: Floats,
    y: Labels,
    X_test: Floats,
    y_test: Labels,
    kinds: ArrayLike | None = None,
    seed: int = 0,
) -> dict[str, float]:
    """Give the test error after training on all rows, on half, and on each kind of sample."""
    sets = {"all rows": np.ones(len(X), dtype=bool)}
    sets["half the rows"] = np.random.default_rng(seed).permutation(len(X)) % 2 == 0
    if kinds is not None:
        sets |= {f"only {kind}": np.asarray(kinds) == kind for kind in np.unique(kinds)}
    return {name: _error(fit(X[rows], y[rows])(X_test), y_test) for name, rows in sets.items()}


def _error(predicted: ArrayLike, y: Labels) -> float:
    values = np.reshape(predicted, y.shape)
    return float(np.mean(values != y)) if has_classes(y) else rmse(y, values)
