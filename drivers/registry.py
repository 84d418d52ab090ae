"""Finds a driver by its name in the station file."""

from typing import Any

from specvigil.common.plugins import find_plugin
from specvigil.drivers.driver import Driver

GROUP = "specvigil.drivers"

BUILT_IN = {
    "balance": "specvigil.drivers.balance:Balance",
    "folder": "specvigil.drivers.folders.follower:Folder",
    "modbus": "specvigil.drivers.modbus:Modbus",
    "opus": "specvigil.drivers.opus:Opus",
    "opus-folder": "specvigil.drivers.folders.follower:OpusFolder",
    "replay": "specvigil.drivers.replay:Replay",
    "sensors": "specvigil.drivers.sensors:Sensors",
    "usb2000": "specvigil.drivers.usb2000:Usb2000",
    "usb2000-serial": "specvigil.drivers.usb2000_serial:Usb2000Serial",
    "visa": "specvigil.drivers.visa:Visa",
    "xds": "specvigil.drivers.folders.follower:Xds",
}


def find_driver(name: str) -> type[Driver[Any]]:
    """Import a built-in driver, or one that another package offers in the entry-point group."""
    return find_plugin("driver", name, BUILT_IN, GROUP, Driver)  # type: ignore[type-abstract]
