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


def download(words: list[str], web_page: bool = False) -> Response:
    """Run `specvigil` with these words, and send the table that it prints or its web page."""
    if not _one_at_a_time.acquire(blocking=False):
        raise InputError("another download is being made. Try again when that has finished")
    try:
        # The folder removes itself if it is dropped, as it is after any failure.
        scratch = tempfile.TemporaryDirectory(prefix="specvigil-")
        printed, page = Path(scratch.name, "printed.csv"), Path(scratch.name, "report.html")
        _run([*words, f"--output={page}"] if web_page else words, printed)
        tidy_up = BackgroundTask(scratch.cleanup)
        return FileResponse(page if web_page else printed, background=tidy_up)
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
