"""`train`, for programs and notebooks."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from specvigil.analysis.fitting.parallel import workers
from specvigil.analysis.frames import table_of
from specvigil.analysis.model import Model
from specvigil.analysis.recipe import Recipe
from specvigil.analysis.training.request import Request
from specvigil.analysis.training.sources import Source, Sources
from specvigil.analysis.training.training import run_training
from specvigil.common.errors import InputError
from specvigil.spectra.samples import Table


def train(
    table: Any,
    targets: str | Sequence[str] | Mapping[str, ArrayLike] | ArrayLike,
    recipe: Recipe | str | Path = "auto",
    *,
    axis: ArrayLike | None = None,
    columns: Mapping[str, ArrayLike] | None = None,
    test: Any = None,
    spectra: Path | str | None = None,
    unit: str | None = None,
    signal: str | None = None,
    percent: bool | None = None,
    inputs: str | Sequence[str] = (),
    group: str | None = None,
    as_classes: str | Sequence[str] = (),
    skip_missing: bool = False,
    target_units: Mapping[str, str] | None = None,
    report: Path | str | None = None,
    csv: Path | str | None = None,
    simulated: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Model:
    """Train a model, with the options of `specvigil train`. The model is not yet saved.

    `table` and `test` are each a file, a table, a DataFrame, or a list of those. `table` may also
    be an array of spectra on `axis`. `targets` then holds the reference values, or maps names to
    them, `columns` holds any other columns, and `test` is a pair of spectra and their columns.
    """
    if _is_names(targets):
        names = _names(targets)
    else:
        references = _by_name(targets, getattr(targets, "name", None) or "target")
        names, columns = list(references), {**(columns or {}), **references}
    if not (tables := _tables(table, axis, columns)):
        raise InputError("there is no table to train on. Give at least one.")
    if axis is not None:
        _check_axis(tables, axis)
    if not isinstance(test, list):
        test = [] if test is None else [test]
    tests = []
    for each in test:
        rows, own = each if isinstance(each, tuple) else (each, {})
        tests += _tables(rows, axis, _by_name(own, names[0]))

    request = Request(
        names, _names(inputs), group, _names(as_classes), skip_missing, seed, target_units or {},
        simulated,
    )  # fmt: skip
    # Imported here, as the reports are built on training, and most calls want none.
    if report or csv:
        from specvigil.analysis.report.outputs import TrainingOutputs

        outputs = TrainingOutputs(Path(report) if report else None, Path(csv) if csv else None)
        outputs.check([Path(each) for each in (*tables, *tests) if isinstance(each, Path | str)])
    sources = Sources(tables, tests, spectra, unit, signal, percent)
    with workers(jobs, scheduler) if jobs or scheduler else nullcontext():
        trained = run_training(sources, recipe, request)
    if report or csv:
        outputs.write(trained)
    return trained.model


def _check_axis(tables: Sequence[Source], axis: ArrayLike) -> None:
    """Refuse an axis that a table's own headers would overrule."""
    positions = np.sort(np.asarray(axis, dtype=float), axis=None)
    for table in tables:
        if isinstance(table, Table) and not (
            table.x.shape == positions.shape and np.allclose(table.x, positions)
        ):
            raise InputError(
                f"{table.path}: its headers give other channels than `axis` does. "
                "Leave `axis` out or, if the headers are wrong, give the spectra as an array."
            )


def _is_names(targets: Any) -> bool:
    listed = isinstance(targets, list | tuple) and all(isinstance(name, str) for name in targets)
    return listed or isinstance(targets, str)


def _names(names: Any) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _by_name(values: Any, name: str) -> dict[str, Any]:
    """Columns by their names, from a mapping, a DataFrame, or the values of the one `name`."""
    if isinstance(values, Mapping) or hasattr(values, "columns"):
        return {str(key): values[key] for key in getattr(values, "columns", values)}
    return {str(name): values}


def _tables(given: Any, axis: ArrayLike | None, columns: Mapping[str, Any] | None) -> list[Source]:
    several = isinstance(given, list) and all(
        isinstance(each, Source) or hasattr(each, "columns") for each in given
    )
    tables = given if several else [given]
    if columns and any(isinstance(each, Source) for each in tables):
        raise InputError("a file's targets are given by the names of its columns, not as values.")
    if columns and len(tables) > 1:
        raise InputError(
            "one set of values cannot belong to several tables. "
            "Join the tables, or give each its own columns and name them."
        )
    return [each if isinstance(each, Source) else table_of(each, axis, columns) for each in tables]
