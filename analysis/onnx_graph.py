"""A step that runs an ONNX graph. Only a model that has one loads ONNX Runtime."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.model_file import stored
from specvigil.analysis.steps import Step
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats

STANDARD_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
REFUSED = {"Loop": "which could run for ever"} | dict.fromkeys(
    ("RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Bernoulli",
     "Multinomial"),
    "which gives another answer each time",
)  # fmt: skip
INPUT_TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64}


@stored("onnx-graph")
@dataclass(frozen=True, eq=False)
class OnnxGraph(Step):
    """Gives a graph's numbers side by side or, with `classes`, a score for each of its labels."""

    content: NDArray[np.uint8]  # the ONNX file
    classes: tuple[str, ...] = ()
    mixes = True
    precision = 1e-3  # graphs sum in single precision, in an order that depends on the processor

    @cached_property
    def _session(self) -> Any:
        return _open(self.content.tobytes())

    @cached_property
    def _input(self) -> tuple[str, type, list[int | None]]:
        """Its name, its type and its shape, with None for any size."""
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or inputs[0].type not in INPUT_TYPES:
            found = ", ".join(f"{each.name} ({each.type})" for each in inputs) or "none"
            raise InputError(
                f"the graph must have one input, of floats or doubles, and has: {found}. "
                "Export it with the channels as its only input."
            )
        shape = [size if isinstance(size, int) and size > 0 else None for size in inputs[0].shape]
        if sum(size not in (None, 1) for size in shape) > 1:
            raise InputError(
                f"the graph's input has the shape {inputs[0].shape}, which is not one spectrum. "
                "Export it for one row of channels, or for any number of rows."
            )
        return inputs[0].name, INPUT_TYPES[inputs[0].type], shape or [None, None]

    @property
    def channels(self) -> int | None:
        """How many channels the graph takes, if it says."""
        return next((size for size in self._input[2] if size not in (None, 1)), None)

    def __call__(self, rows: Floats) -> Floats:
        shape = self._input[2]
        if len(shape) > 1 and shape[0] is None:
            outputs = self._run(rows)
        else:
            outputs = np.vstack([self._run(row[None]) for row in rows])
        return np.where(np.isfinite(rows).all(axis=1, keepdims=True), outputs, np.nan)

    def _run(self, rows: Floats) -> Floats:
        name, kind, shape = self._input
        # The channels go where the graph states their number, or else in its last open place.
        places = [n for n, size in enumerate(shape) if size == self.channels] or [len(shape) - 1]
        sizes = [len(rows)] + [1] * (len(shape) - 1)
        sizes[places[-1]] = rows.shape[1]
        try:
            outputs = self._session.run(None, {name: rows.astype(kind).reshape(sizes)})
            return (
                self._scores(outputs, len(rows)) if self.classes else _numbers(outputs, len(rows))
            )
        except InputError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no class of their own
            raise InputError(f"the graph cannot be run on these spectra: {error}") from None

    def _scores(self, outputs: list[Any], count: int) -> Floats:
        """The named class scores its probability, if the graph gives one, and the others 0."""
        labels, *others = outputs
        if _is_float(labels) or np.size(labels) != count:
            raise InputError(
                "the graph's first output is not a class for each spectrum. "
                "Export it with labels, or name a column of numbers."
            )
        named = np.asarray(labels).reshape(count, 1).astype(str) == np.array(self.classes)
        sureness = np.ones((count, 1))
        if others:
            table = [list(row.values()) if isinstance(row, dict) else row for row in others[0]]
            sureness = np.abs(np.reshape(table, (count, -1)).max(axis=1, keepdims=True)) + 1e-6
        return np.where(named.any(axis=1, keepdims=True), named * sureness, np.nan)


def _is_float(output: Any) -> bool:
    return isinstance(output, np.ndarray) and output.dtype.kind == "f"


def _numbers(outputs: list[Any], count: int) -> Floats:
    if not all(map(_is_float, outputs)):
        raise InputError(
            "the graph gives classes, not amounts. Name a column of classes as the target.",
            options=("as_classes",),
        )
    return np.hstack([each.reshape(count, -1) for each in outputs], dtype=np.float64)


def _open(content: bytes) -> Any:
    """Check a graph, as a model file may come from anyone, and give its session."""
    try:
        import onnx
        import onnxruntime
    except ImportError:
        raise InputError(
            "an ONNX model needs ONNX Runtime. Install it with: pip install 'specvigil[onnx]'"
        ) from None
    try:
        model = onnx.load_model_from_string(content)
    except Exception as error:  # protobuf's
        raise InputError(f"it is not an ONNX file, or is damaged ({error}).") from None
    own_functions = {(each.domain, each.name) for each in model.functions}
    for part in _parts(model):
        if isinstance(part, onnx.TensorProto) and (part.data_location or part.external_data):
            raise InputError(
                "the graph keeps data in other files, which are never read. "
                "Save it as one file, without external data."
            )
        if isinstance(part, onnx.NodeProto) and (part.domain, part.op_type) not in own_functions:
            domain = part.domain if part.domain != "ai.onnx" else ""
            if part.domain not in STANDARD_DOMAINS or not onnx.defs.has(part.op_type, domain):
                raise InputError(
                    f"the graph has the custom operator {part.op_type!r} of {part.domain!r}. "
                    "Export it with ONNX's standard operators alone."
                )
        if isinstance(part, onnx.NodeProto) and part.op_type in REFUSED:
            raise InputError(
                f"the graph has the operator {part.op_type}, {REFUSED[part.op_type]}. "
                "Export it without."
            )

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # its errors are raised, and need not be printed too
    options.add_session_config_entry("session.load_model_format", "ONNX")
    try:
        return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    except Exception as error:
        raise InputError(f"ONNX Runtime cannot load the graph: {error}") from None


def _parts(message: Any) -> Iterator[Any]:
    """Everything in a graph, down through its subgraphs, attributes and functions."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for each in [value] if hasattr(value, "ListFields") else value:
                yield from _parts(each)
