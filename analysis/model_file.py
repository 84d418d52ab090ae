"""The model file: dataclasses written as JSON and arrays in a zip archive, with no pickle."""

import hashlib
import importlib
import io
import json
import math
import zipfile
from collections.abc import Callable
from dataclasses import MISSING, Field, fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from specvigil.common.errors import InputError

FORMAT = 2  # the newest that this release reads and writes
MAX_UNPACKED_BYTES = 512 * 2**20
MAX_INDEX_BYTES = 16 * 2**20
INDEX = "model.json"
UPGRADE = "it was made by a newer release. Upgrade specvigil."

T = TypeVar("T")
KINDS: dict[str, type] = {}
# The modules of kinds that few stations use, which are imported when a file has one.
MODULES = {
    "library-model": "specvigil.analysis.gas_library.model",
    "onnx-graph": "specvigil.analysis.onnx_graph",
}

# The kinds of format 1, with their fields. Any other field is written only where it is not at its
# default, so that adding one leaves the versions of existing models as they are.
FORMAT_1 = {
    "absorbance": "signal",
    "activation": "function",
    "asymmetric-baseline": "stiffness asymmetry",
    "bands": "starts stops",
    "blend": "members weights",
    "chain": "steps classes",
    "checks": "rows outputs slack",
    "dim-channels": "channels slopes offsets tolerances",
    "duels": "classes",
    "filter": "taps",
    "inputs": "names codes lags targets max_step",
    "interpolate": "left right share",
    "interval": "half_width low high",
    "kernel": "centres gamma shape",
    "linear": "weights offset",
    "model": "axis unit signal readings chains verdict checks about needs_dry simulated transfer",
    "msc": "gauges",
    "normalise": "norm",
    "odds": "offsets slope support members usual_q least",
    "on-channels": "steps channels",
    "peaks": "axis starts stops features",
    "piecewise": "taps offset",
    "readings-check": "names low high space",
    "remove": "gauges shapes",
    "rubber-band": "gaps",
    "scale": "origin spread",
    "snv": "",
    "space": "centre weights loadings spreads neighbours limits blank",
    "spectrum-check": "axis unit usable space watched plateau faintest dim flattest",
    "take": "columns",
    "total": "most",
    "tree": "columns thresholds below above values depth",
    "verdict": "spectrum readings targets total",
}


def stored(kind: str) -> Callable[[type[T]], type[T]]:
    """Let a dataclass into model files under the name `kind`.

    Old files must open for ever: never rename a kind or a field, and give new fields a default.
    """

    def register(cls: type[T]) -> type[T]:
        KINDS[kind] = cls
        return cls

    return register


def digest(content: bytes) -> str:
    """Give the SHA-256 of some bytes, in hexadecimal."""
    return hashlib.sha256(content).hexdigest()


def pack(value: object) -> dict[str, bytes]:
    """Turn a value into the members of an archive, by name.

    Each array is named by its hash, so the hash of the index covers them all.
    """
    members: dict[str, bytes] = {}
    names = {cls: kind for kind, cls in KINDS.items()}

    needed = 1  # the oldest format that can hold it

    def node(value: Any) -> object:
        nonlocal needed
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, np.ndarray):
            np.save(buffer := io.BytesIO(), value, allow_pickle=False)
            name = _array_name(buffer.getvalue())
            members[name] = buffer.getvalue()
            return {"@": "array", "file": name}
        if isinstance(value, dict):
            return {"@": "dict", "items": {key: node(item) for key, item in value.items()}}
        if isinstance(value, list | tuple):
            return [node(item) for item in value]
        if isinstance(value, float) and not math.isfinite(value):
            return {"@": "float", "value": str(value)}
        if value is None or isinstance(value, str | int | float):
            return value
        kind = names[type(value)]
        original = FORMAT_1.get(kind, "").split()
        written = [
            each.name
            for each in fields(value)
            if each.init and (each.name in original or not _at_default(value, each))
        ]
        if kind not in FORMAT_1 or set(written) - set(original):
            needed = FORMAT
        return {"@": kind, **{name: node(getattr(value, name)) for name in written}}

    tree = node(value)
    index = json.dumps({"format": needed, "model": tree}, indent=1).encode()
    if len(index) + sum(map(len, members.values())) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"the model is over the limit of {MAX_UNPACKED_BYTES >> 20} MB. "
            "Train on fewer rows or channels, or with a linear recipe such as pls."
        )
    return {INDEX: index, **members}


def _at_default(part: object, field: Field[Any]) -> bool:
    default = field.default if field.default_factory is MISSING else field.default_factory()
    value = getattr(part, field.name)
    return not isinstance(value, np.ndarray) and bool(value == default)


def zipped(members: dict[str, bytes]) -> bytes:
    """Make a zip archive, which is always the same for the same members."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            member = zipfile.ZipInfo(name)  # with no date or host, so equal models are equal files
            member.create_system = 0
            archive.writestr(member, content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()


def unpack(path: Path) -> tuple[object, dict[str, bytes]]:
    """Give what `path` holds, and the members it was read from. Damage can raise anything."""
    with zipfile.ZipFile(path) as archive:
        if (
            sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES
            or archive.getinfo(INDEX).file_size > MAX_INDEX_BYTES
        ):
            raise InputError(
                f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MB "
                f"({MAX_INDEX_BYTES >> 20} MB for {INDEX}). Use a file that `train` wrote."
            )

        members: dict[str, bytes] = {}

        def read(name: str) -> bytes:
            with archive.open(name) as member:  # no more than the size that was checked
                members[name] = member.read(archive.getinfo(name).file_size)
            return members[name]

        arrays: dict[str, object] = {}

        def array(name: str) -> object:
            if name not in arrays:
                if _array_name(content := read(name)) != name:
                    raise ValueError(f"{name} has been changed")
                arrays[name] = np.load(io.BytesIO(content), allow_pickle=False)
            return arrays[name]

        def value(node: Any) -> object:
            if isinstance(node, list):
                return tuple(map(value, node))
            if not isinstance(node, dict):
                return node
            match kind := node.pop("@"):
                case "array":
                    return array(node["file"])
                case "dict":
                    return {key: value(item) for key, item in node["items"].items()}
                case "float":
                    return float(node["value"])
            if kind in MODULES:
                importlib.import_module(MODULES[kind])
            if kind not in KINDS or set(node) - {each.name for each in fields(KINDS[kind])}:
                raise InputError(f"its part {kind!r} is not known here: {UPGRADE}")
            return KINDS[kind](**{name: value(item) for name, item in node.items()})

        document = json.loads(read(INDEX))
        if document["format"] > FORMAT:
            raise InputError(f"its format is {document['format']}, not {FORMAT}: {UPGRADE}")
        return value(document["model"]), members


def _array_name(content: bytes) -> str:
    return f"{digest(content)[:16]}.npy"
