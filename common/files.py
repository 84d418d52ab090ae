"""Writes files so that no earlier content is lost."""

import os
import secrets
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Literal

from specvigil.common.errors import InputError
from specvigil.common.system import copy_permissions, replace_file

Kind = Literal["model", "web page"]


def check_output(path: Path, others: Iterable[Path | None] = (), kind: Kind | None = None) -> None:
    """Check, before long work, that `path` can be written and is none of the `others`."""
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise InputError(f"{path}: cannot be written. Name a file in a folder that exists.")
    for other in filter(None, others):
        if path.resolve() == other.resolve() or (
            path.exists() and other.exists() and path.samefile(other)
        ):
            raise InputError(f"{path}: writing it would replace {other}. Choose another name.")
    if kind:
        _check_kind(path, kind)


def _check_kind(path: Path, kind: Kind) -> None:
    """Refuse to replace a file of another kind."""
    if kind == "web page" and path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: this is to be a web page. End its name with .html.")
    if path.is_file() and path.stat().st_size and _kind_of(path) != kind:
        raise InputError(f"{path}: it exists, and is not a {kind}. Choose another name.")


def _kind_of(path: Path) -> Kind | None:
    with path.open("rb") as file:
        start = file.read(1000).lower()
    if b"<!doctype html" in start or b"<html" in start:
        return "web page"
    if path.resolve().suffix == ".model":  # even a damaged one
        return "model"
    holds_model = zipfile.is_zipfile(path) and zipfile.Path(path, "model.json").exists()
    return "model" if holds_model else None


def write_whole(path: Path, content: bytes, kind: Kind | None = None) -> None:
    """Write a file in one step, so that it holds either its old content or all of the new.

    Give the `kind` of any file that a user names, so that a slip replaces nothing else.
    """
    if kind:
        _check_kind(path, kind)
    with whole_file(path) as file:
        file.write(content)


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Open a file to write, which takes the place of `path` only if all goes well."""
    target = path.resolve()
    partial = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            copy_permissions(target, partial)
        replace_file(partial, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        partial.unlink(missing_ok=True)
