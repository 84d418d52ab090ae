"""The daemon as a process, with a driver and a clock that a test steers through files.

Run as a script. In the working folder, `clock` holds seconds to add to the time of day, and
`<instrument>.do` holds what the `puppet` driver does at each poll.
"""

import datetime
import os
import sys
import threading
import time
from pathlib import Path

import apscheduler.executors.base
import apscheduler.schedulers.base
import numpy as np

from specvigil.cli.main import main
from specvigil.daemon import records
from specvigil.drivers import registry
from specvigil.drivers.driver import Driver, InstrumentError, SampleError, Settings
from specvigil.spectra.spectrum import Spectrum

PATCHED = [sys.executable, __file__]
AXIS = np.linspace(1100, 1700, 61)
NOISE = np.random.default_rng(0)


def steer(path, text):
    path.with_suffix(".new").write_text(str(text))
    path.with_suffix(".new").replace(path)


def read(name, otherwise):
    return Path(name).read_text() if Path(name).exists() else otherwise


class PuppetSettings(Settings):
    strings: str


class Puppet(Driver):
    """Gives counts of a lamp seen through `absorb <absorbance>`, or misbehaves."""

    schema = PuppetSettings
    takes = ("dark", "reference")
    deadline = 0.5

    def open(self):
        return "a puppet"

    def acquire(self):
        action, *values = read(self.settings.strings, "absorb 0").split()
        if action == "hang":
            threading.Event().wait()
        if action in ("fail", "bug", "spoil"):
            raise {"fail": InstrumentError, "bug": KeyError, "spoil": SampleError}[action](action)
        band = float(values[0]) * np.exp(-(((AXIS - 1200) / 60) ** 2))
        exposure = "".join(values[1:])
        band += NOISE.normal(0, 1e-3, len(AXIS))
        return Spectrum(AXIS, 100 + 3000 * 10**-band, "nm", "counts", exposure=exposure)

    def measure_reference(self, kind):
        spectrum = self.acquire()
        if kind == "dark":
            spectrum.y = np.full_like(AXIS, 100)
        return spectrum

    def close(self):
        pass


class SteppedDatetime(datetime.datetime):
    @classmethod
    def now(cls, tz=None):
        return datetime.datetime.fromtimestamp(time.time(), tz)


def fail_when_told(owner, method):
    original = getattr(owner, method)

    def failing(*arguments, **options):
        if Path("break").exists():
            raise ZeroDivisionError("planted")
        return original(*arguments, **options)

    setattr(owner, method, failing)


if __name__ == "__main__":
    true_time = time.time
    time.time = lambda: true_time() + float(read("clock", 0))
    for module in (records, apscheduler.schedulers.base, apscheduler.executors.base):
        module.datetime = SteppedDatetime
    registry.BUILT_IN["puppet"] = "__main__:Puppet"
    if planted := os.environ.get("BREAK"):
        from pkgutil import resolve_name

        owner, _, method = planted.rpartition(".")
        fail_when_told(resolve_name(owner), method)
    main()
