"""A driver on its simulator, for the tests of both."""

import os
import time
from contextlib import contextmanager

import numpy as np
import pytest

from specvigil.drivers.actuators.registry import find_actuator
from specvigil.drivers.driver import InstrumentError, SampleError
from specvigil.drivers.registry import find_driver
from support.command import eventually

FOLDERS = ("xds", "opus-folder")
TIMEOUT = 0.3
posix = pytest.mark.skipif(os.name != "posix", reason="needs pseudo-terminals")


def make_driver(keys, bookmarks=None):
    kind = find_driver(keys["driver"])
    own = {key: value for key, value in keys.items() if key not in ("driver", "points")}
    return kind(kind.schema.model_validate(own), bookmarks)


def make_actuator(keys):
    kind = find_actuator(keys["driver"])
    return kind(kind.schema.model_validate({key: keys[key] for key in keys if key != "driver"}))


def main_reading(name):
    """The reading that differs at each measurement, for an instrument that gives no spectra."""
    return {"balance": "mass_g", "modbus": "pressure"}.get(name.partition("-")[0])


def quick_keys(name):
    """Short waits, and counts as the simulator sent them."""
    if name in FOLDERS:
        return {"settle": 0.02}
    raw = {"electric_dark": False, "nonlinearity": False} if name.startswith("usb2000") else {}
    return {"timeout": TIMEOUT, **raw}


def is_void(spectrum):
    """How a damaged record of a .da file comes: with a doubt and no numbers, for a `bad` result."""
    return bool(spectrum.doubts) and len(spectrum.y) > 0 and np.isnan(spectrum.y).all()


def serial_numbers_in(name, simulator, delivered):
    """Which of the simulator's measurements each spectrum or mass is. No two of them are alike."""
    measured = list(getattr(simulator, "optics", simulator).measured)
    if main_reading(name):
        return [measured.index(mass) for mass in delivered]
    measured = np.array([blocks["AB"] for blocks in measured] if name == "opus" else measured)
    return [
        np.isclose(s.y[np.argsort(s.x)], measured, 1e-6, 1e-9).all(axis=1).tolist().index(True)
        for s in delivered
        if not is_void(s)
    ]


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
            time.sleep(0.1)  # the daemon's back-off
        except SampleError as error:
            self.errors.append(error)
        return None

    def next(self):
        limit = len(self.errors) + 25

        def poll():
            assert len(self.errors) < limit, self.errors[-1]
            return self.poll()

        return eventually(poll)
