"""A followed folder of the syrup's spectra."""

import os

from support.syrup import AXIS, spectra


def following(folder, models, **settings):
    """An [[instrument]] table."""
    folder.mkdir(exist_ok=True)
    stated = {"path": folder, "unit": "nm", "signal": "absorbance", "models": models}
    return {"name": "nir", "driver": "xds", "settle": 0.05, "interval": 0.05} | stated | settings


def write_scan(path, sugar, seed, time=None):
    """One exported spectrum, which appears whole, dated now or at `time`."""
    (y,) = spectra([sugar], seed)
    draft = path.with_name(f".{path.name}")
    draft.write_text("".join(f"{x:g}\t{value:.6f}\n" for x, value in zip(AXIS, y, strict=True)))
    if time:
        os.utime(draft, (time, time))
    draft.replace(path)
