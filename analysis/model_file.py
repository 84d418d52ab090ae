"""The model file: dataclasses written as JSON and arrays in a zip archive, with no pickle."""

import hashlib
import io
import json
import math
import zipfile
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from specvigil.common.errors import InputError

FORMAT = 1
MAX_UNPACKED_BYTES = 512 * 2**20
MAX_INDEX_BYTES = 16 * 2**20
INDEX = "model.json"
UPGRADE = "it was made by a newer release. Upgrade specvigil."

T = TypeVar("T")
KINDS: dict[str, type] = {}


def stored(kind: str) -> Callable[[type[T]], type[T]]:
    """Let a dataclass into model files under the name `kind`.

    Old files must open for ever: never rename a kind or a field, and give new fields a default.
    """

    def register(cls: type[T]) -> type[T]:
        KINDS[kind] = cls
        return cls

    return register


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def pack(value: object) -> dict[str, bytes]:
    """The members of an archive. Arrays are named by their hash, so the index's covers them all."""
    members: dict[str, bytes] = {}
    names = {cls: kind for kind, cls in KINDS.items()}

    def node(value: Any) -> object:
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
        kept = {each.name: node(getattr(value, each.name)) for each in fields(value) if each.init}
        return {"@": names[type(value)], **kept}

    index = json.dumps({"format": FORMAT, "model": node(value)}, indent=1).encode()
    if len(index) + sum(map(len, members.values())) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"the model is over the limit of {MAX_UNPACKED_BYTES >> 20} MB. "
            "Train on fewer rows or channels, or with a linear recipe such as pls."
        )
    return {INDEX: index, **members}


def zipped(members: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            member = zipfile.ZipInfo(name)  # with no date or host, so equal models are equal files
            member.create_system = 0
            archive.writestr(member, content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()


def unpack(path: Path) -> tuple[object, bytes]:
    """What `path` holds, and its index. A damaged file can raise anything."""
    with zipfile.ZipFile(path) as archive:
        if (
            sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES
            or archive.getinfo(INDEX).file_size > MAX_INDEX_BYTES
        ):
            raise InputError(
                f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MB "
                f"({MAX_INDEX_BYTES >> 20} MB for {INDEX}). Use a file that `train` wrote."
            )

        def read(name: str) -> bytes:
            with archive.open(name) as member:  # no more than the size that was checked
                return member.read(archive.getinfo(name).file_size)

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
            if kind not in KINDS or set(node) - {each.name for each in fields(KINDS[kind])}:
                raise InputError(f"its part {kind!r} is not known here: {UPGRADE}")
            return KINDS[kind](**{name: value(item) for name, item in node.items()})

        document = json.loads(index := read(INDEX))
        if document["format"] > FORMAT:
            raise InputError(f"its format is {document['format']}, not {FORMAT}: {UPGRADE}")
        return value(document["model"]), index


def _array_name(content: bytes) -> str:
    return f"{digest(content)[:16]}.npy"
