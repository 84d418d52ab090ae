"""Finds a driver by its name in the station file."""

from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

from specvigil.common.errors import InputError
from specvigil.drivers.driver import Driver

GROUP = "specvigil.drivers"

# By name, so that a station imports only the libraries of the instruments that it has.
BUILT_IN = {
    "balance": "specvigil.drivers.balance:Balance",
    "opus": "specvigil.drivers.opus:Opus",
    "opus-folder": "specvigil.drivers.opus_folder:OpusFolder",
    "replay": "specvigil.drivers.replay:Replay",
    "sensors": "specvigil.drivers.sensors:Sensors",
    "usb2000": "specvigil.drivers.usb2000:Usb2000",
    "usb2000-serial": "specvigil.drivers.usb2000_serial:Usb2000Serial",
    "visa": "specvigil.drivers.visa:Visa",
    "xds": "specvigil.drivers.xds:Xds",
}


def find_driver(name: str) -> type[Driver[Any]]:
    """A built-in driver, or one that another package offers in the entry-point group."""
    known = BUILT_IN
    if name not in known:
        known = {point.name: point.value for point in entry_points(group=GROUP)} | BUILT_IN
    if name not in known:
        raise InputError(f"there is no driver {name!r}. Use one of: {', '.join(sorted(known))}")
    try:
        driver = resolve_name(known[name])
    except Exception as error:  # another package's import can raise anything
        raise InputError(
            f"the driver {name!r} ({known[name]}) cannot be loaded: {error}. Reinstall its package"
        ) from error
    if not (isinstance(driver, type) and issubclass(driver, Driver)):
        raise InputError(f"the driver {name!r} ({known[name]}) must be a subclass of Driver")
    return driver
