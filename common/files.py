"""Writing a result so that no earlier one is lost."""

import os
import secrets
import sys
from collections.abc import Iterable
from pathlib import Path

from specvigil.common.errors import InputError


def check_output(path: Path, others: Iterable[Path | None] = ()) -> None:
    """Before long work: `path` can be written, and is none of the command's other files."""
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise InputError(f"{path}: cannot be written. Name a file in a folder that exists.")
    for other in filter(None, others):
        if path.resolve() == other.resolve() or (
            path.exists() and other.exists() and path.samefile(other)
        ):
            raise InputError(f"{path}: writing it would replace {other}. Choose another name.")


def write_whole(path: Path, content: bytes) -> None:
    """Whatever happens, `path` holds either its old content or all of the new."""
    target = path.resolve()
    partial = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            old = target.stat()
            partial.chmod(old.st_mode)
            if sys.platform != "win32" and os.geteuid() == 0:  # or sudo would lock the daemon out
                os.chown(partial, old.st_uid, old.st_gid)
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)
