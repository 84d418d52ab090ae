"""Turns a fitted scikit-learn pipeline into steps that need NumPy alone.

Most parts are known by what they do, not by their class, so parts from other libraries serve too.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline

from specvigil.analysis.fitting.fitting import TrainingRows
from specvigil.analysis.importing.channels import named_columns, unnamed_columns
from specvigil.analysis.importing.predictors import predictor_steps
from specvigil.analysis.steps import MSC, SNV, Absorbance, Linear, Normalise, Scale, Step, Take, run
from specvigil.common.errors import InputError
from specvigil.spectra.numerals import to_number
from specvigil.spectra.spectrum import Floats

Function = Callable[[Floats], Floats]
AGREEMENT = 1e-6  # of the outputs' spread
MOST_WEIGHTS = 30_000_000
PROBES = 256  # rows at a time
AS_ONNX = "Export the pipeline with skl2onnx, and import that file."


def pipeline_steps(
    original: Any,
    treated: TrainingRows,
    classes: tuple[str, ...],
    references: Sequence[Floats],
    descending: bool,
) -> tuple[list[Step], list[str]]:
    """Give the steps from the `treated` rows to the pipeline's outputs, and notes for the user."""
    if not hasattr(original, "predict"):
        raise InputError(f"{type(original).__name__} is neither a file's name nor a fitted model.")
    predict = partial(_predictions, original, classes)
    headers = [to_number(str(name)) for name in getattr(original, "feature_names_in_", ())]
    notes: list[str]
    try:
        if headers and None not in headers:
            columns, notes = named_columns(np.array(headers), treated), []
        else:
            count = getattr(original, "n_features_in_", None)
            columns, notes = unnamed_columns(
                count, treated, descending, predict, references, classes
            )
        rows = treated.rows[:, columns]
        expected = predict(rows)
    except NotFittedError:
        raise InputError("the pipeline has not been fitted. Call its `fit` first.") from None
    except InputError as error:
        raise InputError(f"the pipeline: {error}") from None

    steps = list(_translated(list(_parts(original)), rows))
    if classes:
        known = list(map(str, original.classes_))
        if set(known) != set(classes):
            raise InputError(
                f"the pipeline's classes are {', '.join(known)}, and the table's are "
                f"{', '.join(classes)}. Give samples of each, under the same names."
            )
        steps.append(Take(np.array([known.index(name) for name in classes])))
        same = np.array_equal(run(steps, rows).argmax(axis=1), expected.argmax(axis=1))
    else:
        same = _agree(run(steps, rows), expected)
    if not same:
        raise InputError(f"the pipeline's predictions cannot be reproduced with NumPy. {AS_ONNX}")
    return [Take(columns), *steps], notes


def _parts(estimator: Any) -> Iterator[Any]:
    """The estimators in order, from inside any pipelines and searches."""
    if isinstance(estimator, Pipeline):
        for _, part in estimator.steps:
            yield from _parts(part)
    elif hasattr(estimator, "best_estimator_"):
        yield from _parts(estimator.best_estimator_)
    elif estimator not in (None, "passthrough"):
        yield estimator


def _call(estimator: Any, method: str, rows: Floats) -> Any:
    given: Any = rows.copy()  # as some estimators work in place
    if hasattr(estimator, "feature_names_in_"):
        import pandas  # which the caller has, having fitted it on a DataFrame

        given = pandas.DataFrame(given, columns=estimator.feature_names_in_)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the probes are no real spectra
        return np.asarray(getattr(estimator, method)(given)).reshape(len(rows), -1)


def _predictions(estimator: Any, classes: tuple[str, ...], rows: Floats) -> Floats:
    """Numbers as they are, and classes as a 1 in the column of each."""
    found = _call(estimator, "predict", rows)
    outputs: Floats = (found.astype(str) == np.array(classes) if classes else found).astype(float)
    return outputs


def _outputs(parts: Sequence[Any], rows: Floats) -> Floats:
    """What the last part gives: numbers, or a score for each of its classes."""
    *transformers, last = parts
    for part in transformers:
        rows = _call(part, "transform", rows)
    if not hasattr(last, "classes_"):
        return np.asarray(_call(last, "predict", rows), dtype=float)
    method = "decision_function" if hasattr(last, "decision_function") else "predict_proba"
    scores: Floats = _call(last, method, rows)
    return np.hstack([-scores, scores]) / 2 if scores.shape[1] == 1 else scores


def _translated(parts: list[Any], rows: Floats) -> Iterator[Step]:
    for place, part in enumerate(parts):
        if hasattr(part, "steps_"):  # one of ours
            steps = list(part.steps_)
        elif line := _as_linear(partial(_outputs, parts[place:]), rows):
            yield line
            return
        elif place < len(parts) - 1:
            steps = _transformer_steps(part, rows)
        else:
            steps = predictor_steps(part)
        if not steps and not hasattr(part, "steps_"):
            raise InputError(f"{type(part).__name__} cannot be saved as NumPy steps. {AS_ONNX}")
        yield from steps
        rows = run(steps, rows)


def _transformer_steps(part: Any, rows: Floats) -> list[Step]:
    """The first of the known transformations that does what this one does, or none."""
    transform, width = partial(_call, part, "transform"), rows.shape[1]
    guesses: list[list[Step]] = [
        [SNV()],
        [SNV(), Scale(np.zeros(width), np.full(width, np.sqrt(width / max(width - 1, 1))))],
        [Normalise("length")],
        [Normalise("area")],
        [Normalise("peak")],
        [Absorbance("reflectance")],
    ]
    if hasattr(part, "get_support"):
        guesses.append([Take(np.flatnonzero(part.get_support()))])
    if (reference := np.asarray(getattr(part, "reference_", ()))).shape == (width,):
        guesses.append([MSC(np.linalg.pinv(np.array([np.ones(width), reference])))])
    expected = transform(rows)
    with np.errstate(all="ignore"):
        for guess in guesses:
            if _agree(run(guess, rows), expected):
                return guess
    line = _as_linear(transform, rows) if width * expected.shape[1] <= MOST_WEIGHTS else None
    return [_compact(line)] if line else []


def _as_linear(function: Function, rows: Floats) -> Linear | None:
    """The function as a matrix, if it is linear well beyond these rows."""
    centre = rows.mean(axis=0)
    far = centre + 20 * (rows - centre)
    try:
        at_centre, near = function(centre[None]), function(rows)
        if not _agree(at_centre + 20 * (near - at_centre), function(far)):
            return None
        sizes = np.where(rows.std(axis=0) > 0, rows.std(axis=0), 1)
        changes = []
        for start in range(0, len(centre), PROBES):
            probes = np.eye(min(PROBES, len(centre) - start), len(centre), start) * sizes
            changes.append(function(centre + probes) - at_centre)
    except (ValueError, AttributeError):  # it refuses such rows, or gives no scores
        return None
    weights = np.vstack(changes) / sizes[:, None]
    line = Linear(weights, at_centre[0] - centre @ weights)
    return line if _agree(line(rows), near) else None


def _compact(line: Linear) -> Step:
    """A scaler needs no matrix."""
    gains = line.weights.diagonal()
    square = line.weights.shape[0] == line.weights.shape[1]
    if square and gains.all() and np.count_nonzero(line.weights) == len(gains):
        return Scale(-line.offset / gains, 1 / gains)
    return line


def _agree(found: Floats, expected: Floats) -> bool:
    if found.shape != expected.shape:
        return False
    room = AGREEMENT * np.ptp(expected, axis=0).max() + 1e-9 * np.abs(expected).max()
    return bool(np.abs(found - expected).max() <= room)
