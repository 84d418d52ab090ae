"""What following a folder costs: python -m benchmarks.folder [FILES]"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common import show
from specvigil.drivers.folders.follower import Folder, FolderSettings

IDLE_SECONDS = 30
ROWS = 100_000


def follow(path, bookmarks=None):
    settings = FolderSettings(path=path, unit="nm", signal="absorbance", settle=0.01)
    driver = Folder(settings, bookmarks)
    driver.open()
    return driver


def take(driver, count):
    bookmarks = []
    while len(bookmarks) < count:
        if spectrum := driver.acquire():
            bookmarks.append(spectrum.bookmark)
    return bookmarks


def idle(path, files):
    for number in range(files):
        (path / f"{number}.txt").write_text(f"400\t{number}\n402\t0.2\n404\t0.3\n406\t0.4\n")
    bookmarks = dict(take(follow(path), files))
    started = time.process_time()
    driver = follow(path, bookmarks)
    restart = time.process_time() - started
    for _ in range(4):  # a folder that has just been opened is listed at each poll
        time.sleep(1)
        assert driver.acquire() is None
    started, began = time.process_time(), time.monotonic()
    for _ in range(IDLE_SECONDS):
        time.sleep(1)
        assert driver.acquire() is None
    share = (time.process_time() - started) / (time.monotonic() - began)
    yield f"An idle folder of {files:,} files, polled each second", f"{share:.1%} of a core"
    yield "A restart on that folder", f"{restart:.2f} s"


def long_table(path):
    values = np.random.default_rng(0).random((ROWS + 1, 20)).round(5)
    rows = [f"s{number},{','.join(map(str, row))}\n" for number, row in enumerate(values.tolist())]
    header = f"id,{','.join(map(str, range(400, 420)))}\n"
    (path / "log.csv").write_text(header + "".join(rows[:-1]))
    driver, started = follow(path), time.process_time()
    bookmarks = take(driver, ROWS)
    each = (time.process_time() - started) / ROWS
    yield f"Taking a row of a table of {ROWS:,} x 20", f"{each * 1e6:.0f} µs"
    yield "Its bookmark, at most", f"{max(len(value) for _, value in bookmarks)} bytes"
    with (path / "log.csv").open("a") as file:
        file.write(rows[-1])
    started = time.process_time()
    take(driver, 1)
    yield "Finding one more row in it", f"{time.process_time() - started:.2f} s"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        count = int(sys.argv[1]) if sys.argv[1:] else 50_000
        show(("Work", "Processor time"), [*idle(Path(first), count), *long_table(Path(second))])
