"""Makes files to download by running the program's own commands.

Each runs as a process of its own, so that neither its work nor its libraries weigh on the daemon.
"""

import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from starlette.background import BackgroundTask
from starlette.responses import FileResponse, Response

from specvigil.common.errors import InputError

LONGEST = 600  # seconds
NICENESS = 10
_one_at_a_time = threading.Lock()


def download(words: list[str], media_type: str) -> Response:
    """Run `specvigil` with these words, and send what it prints."""
    if not _one_at_a_time.acquire(blocking=False):
        raise InputError("another download is being made. Try again when that has finished")
    try:
        # The folder removes itself if it is dropped, as it is after any failure.
        scratch = tempfile.TemporaryDirectory(prefix="specvigil-")
        path = Path(scratch.name, "download")
        _run(words, path)
        return FileResponse(path, media_type=media_type, background=BackgroundTask(scratch.cleanup))
    finally:
        _one_at_a_time.release()


def _run(words: list[str], path: Path) -> None:
    command = [sys.executable, "-P", "-m", "specvigil.cli", *words]
    with (
        path.open("wb") as file,
        subprocess.Popen(command, stdout=file, stderr=subprocess.PIPE) as process,
    ):
        if sys.platform != "win32":
            os.setpriority(os.PRIO_PROCESS, process.pid, max(NICENESS, os.nice(0)))
        try:
            _, complaint = process.communicate(timeout=LONGEST)
        except subprocess.TimeoutExpired:
            process.kill()
            raise InputError(f"this takes over {LONGEST} s. Choose a shorter span") from None
    if process.returncode:
        raise InputError(complaint.decode(errors="replace").strip()[-500:])
