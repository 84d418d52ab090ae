"""A folder's driver on a clock of the test's own."""

import itertools
import os
import time
from types import SimpleNamespace

import pytest

from specvigil.drivers.driver import SampleError
from specvigil.drivers.folders import follower, listing
from support.instruments import make_driver

DATES = itertools.count(1_700_000_000)


class Follower:
    """Polls as the daemon does, with the journal's part in keeping bookmarks."""

    clock = SimpleNamespace(now=0)

    def __init__(self, path, driver="xds", journal=None, **keys):
        self.keys = {"driver": driver, "path": path, **keys}
        self.journal, self.errors, self.spectra = journal or {}, [], []
        self.restart()

    def restart(self):
        self.driver = make_driver(self.keys, self.journal)
        self.driver.open()

    def poll(self, seconds=2, most=1_000_000):
        """The ids of what comes when the folder is looked at now and again some seconds later."""
        before = len(self.spectra)
        for wait in (0, seconds):
            self.clock.now += wait
            while len(self.spectra) - before < most:
                try:
                    spectrum = self.driver.acquire()
                except SampleError as error:
                    self.errors.append(str(error))
                    continue
                if spectrum is None:
                    changed = self.journal | self.driver.changed_bookmarks()
                    self.journal = {key: value for key, value in changed.items() if value}
                    break
                self.journal.update([spectrum.bookmark])
                self.spectra.append(spectrum)
        return [spectrum.id for spectrum in self.spectra[before:]]


@pytest.fixture(autouse=True, scope="module")
def own_clock():
    clock = SimpleNamespace(monotonic=lambda: Follower.clock.now, perf_counter=time.perf_counter)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(follower, "time", clock)
        patch.setattr(listing, "time", clock)
        yield


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def write(path, text):
    """Write a file, with a later date than any before it."""
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    os.utime(path, (next(DATES),) * 2)
