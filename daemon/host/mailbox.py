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

from specvigil.common.errors import InputError
from specvigil.common.files import write_whole
from specvigil.daemon.host.lock import is_running
from specvigil.daemon.records import to_json

FOLDER = "commands"
PICK_UP = 60.0  # seconds


class NotRunningError(InputError):
    """No daemon runs on the data directory."""


def ask(data_dir: Path, command: str, **arguments: object) -> Any:
    """Leave a command for the daemon, and wait for its answer."""
    absent = NotRunningError(f"no daemon is running on {data_dir}. Start it with `specvigil run`")
    request = data_dir / FOLDER / f"{secrets.token_hex(8)}.ask"
    taken, answer = request.with_suffix(".taken"), request.with_suffix(".answer")
    if not (request.parent.is_dir() and is_running(data_dir)):
        raise absent
    draft = request.with_suffix(".draft")
    draft.write_bytes(to_json({"name": command, "who": user(), **arguments}))
    with suppress(FileNotFoundError):  # a daemon that is just starting empties the folder
        draft.chmod(0o644)  # an administrator's umask must not hide it from the daemon's user
        draft.rename(request)
    asked = time.monotonic()
    try:
        # In the order in which they come and go, so that none is missed between two looks.
        while (waiting := request.exists()) or (taken.exists() and not answer.exists()):
            if not (answer.exists() or is_running(data_dir)):
                raise absent
            if waiting and time.monotonic() - asked > PICK_UP:
                raise InputError(f"the daemon on {data_dir} does not answer. See its log")
            time.sleep(0.02)
        if not answer.exists():
            raise absent
        reply = orjson.loads(answer.read_bytes())
    finally:
        for path in (request, taken, answer):
            with suppress(OSError):  # on Windows, while the daemon has it open
                path.unlink()
    if "error" in reply:
        raise InputError(reply["error"])
    return reply["answer"]


def user() -> str:
    """Who runs this process, for the audit log."""
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


class Mailbox:
    """The daemon's side: hands each command's name, sender and arguments to `receive`."""

    def __init__(self, data_dir: Path, receive: Callable[[object, str, object], Future[Any]]):
        self._folder, self._receive = data_dir / FOLDER, receive
        self._folder.mkdir(mode=0o700, exist_ok=True)
        for path in self._folder.iterdir():  # an order from before a crash may be unwanted now
            path.unlink(missing_ok=True)

    def serve(self) -> None:
        """Take the commands that are waiting. Each is answered when it has been carried out."""
        for request in self._folder.glob("*.ask"):
            with suppress(OSError):
                taken = request.rename(request.with_suffix(".taken"))
                self._pass_on(taken.read_bytes()).add_done_callback(partial(_answer, taken))

    def _pass_on(self, content: bytes) -> Future[Any]:
        try:
            request = orjson.loads(content)
            if not isinstance(request, dict):
                raise InputError("a command must be a JSON object")
            name, who = request.pop("name", None), str(request.pop("who", "unknown"))
            return self._receive(name, who, request)
        except (InputError, orjson.JSONDecodeError) as error:
            refused: Future[Any] = Future()
            refused.set_exception(error)
            return refused


def _answer(taken: Path, outcome: Future[Any]) -> None:
    error = outcome.exception()
    with suppress(OSError):
        if taken.exists():
            reply = {"error": str(error)} if error else {"answer": outcome.result()}
            write_whole(taken.with_suffix(".answer"), to_json(reply))
        taken.unlink(missing_ok=True)
