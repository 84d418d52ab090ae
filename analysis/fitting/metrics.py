"""How well outputs agree with reference values."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from specvigil.spectra.spectrum import Floats


def rms(values: Floats) -> float:
    """Give the root mean square."""
    return float(np.sqrt(np.mean(values**2)))


def rmse(reference: Floats, predicted: Floats) -> float:
    """Give the root mean squared error."""
    return rms(predicted - reference)


def score(reference: Floats, outputs: Floats, classes: Sequence[str] = ()) -> dict[str, Any]:
    """Compute the figures of merit over the rows that have both a reference and outputs.

    A figure that is undefined is None.
    """
    known = ~np.isnan(reference) & ~np.isnan(outputs).any(axis=1)
    if not known.any():
        return {}
    if classes:
        return _classes(reference[known].astype(int), outputs[known].argmax(axis=1), classes)
    reference, predicted = reference[known], outputs[known, 0]
    error, spread = rmse(reference, predicted), float(reference.std())
    return {
        "rows": len(reference),
        "rmse": error,
        "bias": float(np.mean(predicted - reference)),
        "r2": 1 - (error / spread) ** 2 if spread else None,
        "rpd": float(reference.std(ddof=1)) / error if error and spread else None,
    }


def _classes(reference: Any, predicted: Any, classes: Sequence[str]) -> dict[str, Any]:
    confusion = np.zeros((len(classes), len(classes)), dtype=int)
    np.add.at(confusion, (reference, predicted), 1)
    right, members = confusion.diagonal(), confusion.sum(axis=1)
    others = len(reference) - members

    def rates(hits: Any, totals: Any) -> dict[str, float]:
        return {n: float(h / t) for n, h, t in zip(classes, hits, totals, strict=True) if t}

    recognition = rates(right, members)
    return {
        "rows": len(reference),
        "accuracy": float(right.sum() / len(reference)),
        "balanced_accuracy": float(np.mean(list(recognition.values()))),
        "recognition": recognition,
        "rejection": rates(others - (confusion.sum(axis=0) - right), others),
        "confusion": {
            name: dict(zip(classes, row, strict=True))
            for name, row in zip(classes, confusion.tolist(), strict=True)
        },
    }
