"""A pyusb backend whose bus holds simulated units, so that seabreeze runs on it unchanged."""

import json
import socket
from array import array
from contextlib import suppress
from typing import Any

from usb.backend import IBackend
from usb.core import USBError


class _Descriptor:
    """Zero in every field that is not given."""

    def __init__(self, **fields: object) -> None:
        vars(self).update(fields)

    def __getattr__(self, name: str) -> int:
        return 0


class _Unit:
    def __init__(self, port: int) -> None:
        self.port = port
        self._stream = socket.create_connection(("127.0.0.1", port)).makefile("rwb")
        self.product, self.endpoints = self.call("describe")

    def call(self, *request: object) -> Any:
        self._stream.write(json.dumps(request).encode() + b"\n")
        self._stream.flush()
        reply = json.loads(self._stream.readline() or '{"error": ["No such device", null, 19]}')
        if "error" in reply:
            raise USBError(*reply["error"])
        return reply["value"]


class Bus(IBackend):  # type: ignore[misc]
    """The calls that pyusb makes of a backend, each passed to a simulated unit."""

    def __init__(self, ports: list[int]) -> None:
        super().__init__()
        self._ports = ports

    def enumerate_devices(self) -> list[_Unit]:
        units = []
        for port in self._ports:
            with suppress(ConnectionError):  # not plugged in
                units.append(_Unit(port))
        return units

    def get_device_descriptor(self, unit: _Unit) -> _Descriptor:
        return _Descriptor(
            idVendor=0x2457, idProduct=unit.product, bNumConfigurations=1, bus=1, address=unit.port
        )

    def get_configuration_descriptor(self, *_: object) -> _Descriptor:
        return _Descriptor(bNumInterfaces=1, bConfigurationValue=1)

    def get_interface_descriptor(
        self, unit: _Unit, interface: int, alternate: int, _: int
    ) -> _Descriptor:
        if interface or alternate:
            raise IndexError
        return _Descriptor(bNumEndpoints=len(unit.endpoints))

    def get_endpoint_descriptor(self, unit: _Unit, index: int, *_: int) -> _Descriptor:
        return _Descriptor(
            bEndpointAddress=unit.endpoints[index], bmAttributes=2, wMaxPacketSize=64
        )

    def open_device(self, unit: _Unit) -> _Unit:
        return unit

    def close_device(self, unit: _Unit) -> None:
        pass

    def is_kernel_driver_active(self, *_: object) -> bool:
        return False

    def get_configuration(self, unit: _Unit) -> int:
        return 1

    def set_configuration(self, unit: _Unit, _: int) -> None:
        unit.call("configure")

    def reset_device(self, unit: _Unit) -> None:
        unit.call("reset")

    def claim_interface(self, unit: _Unit, _: int) -> None:
        unit.call("claim")

    def release_interface(self, unit: _Unit, _: int) -> None:
        unit.call("release")

    def bulk_write(self, unit: _Unit, endpoint: int, _: int, data: "array[int]", ms: int) -> int:
        unit.call("write", data.tobytes().hex())
        return len(data)

    def bulk_read(self, unit: _Unit, endpoint: int, _: int, buffer: "array[int]", ms: int) -> int:
        data = bytes.fromhex(unit.call("read", endpoint, len(buffer), ms))
        buffer[: len(data)] = array("B", data)
        return len(data)


def get_backend(*ports: str) -> Bus:
    """Make a bus with the units that listen on these TCP ports."""
    return Bus([int(port) for port in ports])
