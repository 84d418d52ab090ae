"""A driver on its simulator, for the tests of both."""

import os
from contextlib import contextmanager

import pytest

from specvigil.drivers.driver import InstrumentError, SampleError
from specvigil.drivers.registry import find_driver
from support.command import eventually

posix = pytest.mark.skipif(os.name != "posix", reason="needs pseudo-terminals")


def make_driver(keys, bookmarks=None):
    kind = find_driver(keys["driver"])
    own = {key: value for key, value in keys.items() if key not in ("driver", "points")}
    return kind(kind.schema.model_validate(own), bookmarks)


@contextmanager
def opened(simulator, bookmarks=None, **keys):
    driver = make_driver(simulator.settings() | keys, bookmarks)
    try:
        driver.found = driver.open()
        yield driver
    finally:
        driver.close()


class Supervisor:
    """Treats a driver as the daemon does. Any other exception than the protocol's two escapes."""

    def __init__(self, driver):
        self.driver = driver
        self.errors = []
        self.is_open = False

    def poll(self):
        try:
            if not self.is_open:
                self.driver.open()
                self.is_open = True
            return self.driver.acquire()
        except InstrumentError as error:
            self.errors.append(error)
            self.driver.close()
            self.is_open = False
        except SampleError as error:
            self.errors.append(error)
        return None

    def next(self):
        limit = len(self.errors) + 25

        def poll():
            assert len(self.errors) < limit, self.errors[-1]
            return self.poll()

        return eventually(poll)
