"""Reads a file of coefficients, or an ONNX file, as steps."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from specvigil.analysis.fitting.fitting import TrainingRows
from specvigil.analysis.importing.channels import named_columns, unnamed_columns
from specvigil.analysis.onnx_graph import OnnxGraph
from specvigil.analysis.steps import Linear, Step, Take
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats
from specvigil.spectra.table import read_table

MAX_GRAPH_BYTES = 256 * 2**20
PICKLES = (".pkl", ".pickle", ".joblib", ".sav", ".pt", ".pth")
PICKLE_START, ONNX_START = b"\x80", b"\x08"


def file_steps(
    path: Path,
    treated: TrainingRows,
    classes: tuple[str, ...],
    references: Sequence[Floats],
    descending: bool,
) -> tuple[list[Step], list[str]]:
    """Give the steps from the `treated` rows to the file's outputs, and notes for the user."""
    with path.open("rb") as file:
        start = file.read(1)
    if start == PICKLE_START or path.suffix.lower() in PICKLES:
        raise InputError(
            f"{path}: it is a pickle, which could run any code, and is never loaded. Export the "
            "model as ONNX, or give the fitted pipeline to import_model in Python."
        )
    is_graph = start == ONNX_START or path.suffix.lower() == ".onnx"
    if not is_graph:
        return _coefficient_steps(path, treated, classes), []
    if path.stat().st_size > MAX_GRAPH_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_GRAPH_BYTES >> 20} MB for a graph.")
    graph = OnnxGraph(np.frombuffer(path.read_bytes(), np.uint8), classes)
    try:
        columns, notes = unnamed_columns(
            graph.channels, treated, descending, graph, references, classes
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return [Take(columns), graph], notes


def _coefficient_steps(path: Path, treated: TrainingRows, classes: tuple[str, ...]) -> list[Step]:
    form = "Write a header of `intercept` and the channels, and one row of numbers under it."
    try:
        table = read_table(path)
    except InputError as error:
        raise InputError(f"{error} A file of coefficients is wanted here. {form}") from None
    if len(table) != 1 or not len(table.x) or not table.find("intercept"):
        raise InputError(f"{path}: it is neither coefficients nor an ONNX file. {form}")
    if classes:
        raise InputError(f"{path}: coefficients give a number, and the target holds classes.")
    # A coefficient under a mistyped channel must not be dropped without a word.
    for name in table.columns:
        if name != table.find("intercept") and table.is_numeric(name):
            raise InputError(f"{path}: the header {name!r} is not a channel's position. {form}")
    try:
        columns = named_columns(table.x, treated)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    used = table.y[0] != 0
    if not used.any():
        raise InputError(f"{path}: all its coefficients are zero. Export them with more digits.")
    return [Take(columns[used]), Linear(table.y[0, used, None], table.numbers("intercept"))]
