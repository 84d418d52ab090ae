"""Writes generated files into a folder without losing what a user has changed there."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from specvigil.common.errors import InputError
from specvigil.common.files import write_whole

RECORD = ".specvigil-written"  # the hash of each file as it was last generated


def _digest(content: bytes) -> str:
    """Hash a file without regard to its line ends, which Git on Windows changes."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _recorded(folder: Path) -> dict[str, str | None]:
    try:
        return dict(json.loads((folder / RECORD).read_bytes()))
    except (FileNotFoundError, TypeError, ValueError):  # then any file that differs is the user's
        return {}


def write_generated(folder: Path, files: Mapping[str, str | None], force: bool) -> list[str]:
    """Write each file, or remove it if its text is None, and say what was done.

    Nothing is written if a user's edit would be lost, unless `force` is set.
    """
    recorded = _recorded(folder)
    wanted = {
        name: None if text is None else _digest(text.encode()) for name, text in files.items()
    }
    found = {
        name: _digest((folder / name).read_bytes()) for name in files if (folder / name).exists()
    }
    edited = [n for n in found if not force and found[n] not in (wanted[n], recorded.get(n))]
    if clashes := [name for name in edited if wanted[name] != recorded.get(name)]:
        raise InputError(
            f"{folder}: nothing was written, since your changes to {', '.join(clashes)} would be "
            "lost. Choose another --output, or replace them with --force"
        )
    report = []
    for name, text in files.items():
        path = folder / name
        if name in edited:
            report.append(f"kept your {path}")
        elif text is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, text.encode())
            report.append(f"wrote {path}")
        elif name in found:
            path.unlink()
            report.append(f"removed {path}")
    write_whole(folder / RECORD, json.dumps(recorded | wanted, indent=1).encode())
    return report
