"""Commands reach the daemon as files in its data directory.

So no port is open for them, and whoever may write that directory may command the daemon.
"""

import getpass
import os
import secrets
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import orjson

from specvigil.analysis.files import write_whole
from specvigil.daemon.records import to_json
from specvigil.spectra.errors import InputError

FOLDER = "commands"
PICK_UP = 5.0  # seconds, after which a daemon is taken not to be running
LONGEST = 3600.0  # a reference of many scans may wait behind a sample of many scans


class NotRunningError(InputError):
    pass


def is_served(data_dir: Path) -> bool:
    try:
        ask(data_dir, "status")
    except NotRunningError:
        return False
    return True


def ask(data_dir: Path, command: str, **arguments: object) -> Any:
    absent = NotRunningError(f"no daemon is running on {data_dir}. Start it with `specvigil run`")
    request = data_dir / FOLDER / f"{secrets.token_hex(8)}.ask"
    taken, answer = request.with_suffix(".taken"), request.with_suffix(".answer")
    if not request.parent.is_dir():
        raise absent
    draft = request.with_suffix(".draft")
    draft.write_bytes(to_json({"name": command, "who": user(), **arguments}))
    draft.chmod(0o644)  # an administrator's umask must not hide it from the daemon's user
    draft.rename(request)
    asked = time.monotonic()
    try:
        # In the order in which they come and go, so that none is missed between two looks.
        while (waiting := request.exists()) or (taken.exists() and not answer.exists()):
            if time.monotonic() - asked > (PICK_UP if waiting else LONGEST):
                raise absent
            time.sleep(0.02)
        if not answer.exists():
            raise absent
        reply = orjson.loads(answer.read_bytes())
    finally:
        for path in (request, taken, answer):
            path.unlink(missing_ok=True)
    if "error" in reply:
        raise InputError(reply["error"])
    return reply["answer"]


def user() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


class Mailbox:
    def __init__(self, data_dir: Path, command: Callable[..., Future[Any]]) -> None:
        self._folder, self._command = data_dir / FOLDER, command
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self._empty()  # an order from before a crash may no longer be wanted

    def serve(self) -> None:
        for request in self._folder.glob("*.ask"):
            with suppress(OSError, orjson.JSONDecodeError):
                taken = request.rename(request.with_suffix(".taken"))
                outcome = self._command(**orjson.loads(taken.read_bytes()))
                outcome.add_done_callback(partial(_answer, taken))

    def _empty(self) -> None:
        for path in self._folder.iterdir():
            path.unlink(missing_ok=True)

    def close(self) -> None:
        with suppress(OSError):
            self._empty()
            self._folder.rmdir()


def _answer(taken: Path, outcome: Future[Any]) -> None:
    error = outcome.exception()
    with suppress(OSError):
        if taken.exists():
            reply = {"error": str(error)} if error else {"answer": outcome.result()}
            write_whole(taken.with_suffix(".answer"), to_json(reply))
        taken.unlink(missing_ok=True)
