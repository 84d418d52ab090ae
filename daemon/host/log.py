"""The daemon's log, which never makes it wait: a terminal can be paused, and a pipe can fill."""

import logging
import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

MOST_WAITING = 2000  # lines
LARGEST_FILE = 10_000_000  # bytes
FORMAT = logging.Formatter("%(asctime)s %(levelname)s %(message)s")
LAST_WRITE = 2.0  # seconds given to the waiting lines when stopping


class LogFile:
    """The log in a data directory. When it is full, it takes the place of the one before it."""

    def __init__(self, data_dir: Path) -> None:
        self.path = data_dir / "specvigil.log"

    def write(self, text: str) -> None:
        """Add some lines."""
        with self.path.open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
            full = file.tell() > LARGEST_FILE
        if full:
            with suppress(PermissionError):  # on Windows it grows on while someone reads it
                self.path.replace(self.path.with_suffix(".log.1"))


class BackgroundHandler(logging.Handler):
    """Writes lines on a thread of its own. If too many wait, it leaves some out and says so."""

    def __init__(self, write: Callable[[str], object]) -> None:
        super().__init__()
        self.setFormatter(FORMAT)
        self._write_text = write
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._left_out = 0
        self._thread = threading.Thread(target=self._write, name="log", daemon=True)
        self._thread.start()

    def emit(self, record: logging.LogRecord) -> None:
        if self._lines.qsize() >= MOST_WAITING:
            self._left_out += 1
            return
        self._report_left_out()
        try:
            self._lines.put(self.format(record))
        except Exception as error:  # a library's faulty message must not end its caller
            self._lines.put(f"a log line from {record.name} could not be made: {error}")

    def _report_left_out(self) -> None:
        if self._left_out:
            self._lines.put(f"{self._left_out:,} lines are left out, as the log was not being read")
            self._left_out = 0

    def _write(self) -> None:
        while (line := self._lines.get()) is not None:
            with suppress(OSError):  # the terminal has gone, or the log's disk is full
                self._write_text(line + "\n")

    def finish(self) -> None:
        """Give the waiting lines a little time to be written."""
        self._report_left_out()
        self._lines.put(None)
        self._thread.join(LAST_WRITE)


@contextmanager
def logging_in_background(data_dir: Path) -> Iterator[None]:
    """Log to the terminal and the log file without waiting, for the length of a `with` block."""
    # Not `sys.stderr`: Python cannot exit while a blocked thread holds that object's lock.
    stream = open(2, "w", buffering=1, errors="backslashreplace", closefd=False)  # noqa: SIM115
    handlers = [BackgroundHandler(stream.write), BackgroundHandler(LogFile(data_dir).write)]
    logging.basicConfig(handlers=handlers)
    logging.getLogger("specvigil").setLevel(logging.INFO)
    logging.captureWarnings(True)
    try:
        yield
    finally:
        for handler in handlers:
            handler.finish()
