"""The process that holds one USB spectrometer through seabreeze.

seabreeze's own listing is never called. It sends multicast on the network, and resets every Ocean
unit on the bus, even those in use.
"""

import errno
import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np

from specvigil.drivers.driver import InstrumentError
from specvigil.drivers.ocean import PIXELS, SLOTS, Detector
from specvigil.spectra.spectrum import Floats

VENDOR = 0x2457
REPLY_ENDPOINTS = {0x1002: 0x87, 0x101E: 0x81}  # by product: the USB2000, and the + and Flame-S
SPECTRUM_ENDPOINT = 0x82
FRAME_BYTES, SYNC = 2 * PIXELS + 1, 0x69
LAMP = 0x03


def serve(pipe: Any) -> None:
    """Answer (method, *arguments) requests until the pipe closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_die_with_parent, daemon=True).start()
    unit = Unit()
    with suppress(EOFError, OSError):
        while True:
            method, *arguments = pipe.recv()
            try:
                reply = getattr(unit, method)(*arguments)
            except InstrumentError as error:
                reply = error
            except Exception as error:  # seabreeze lets errors of many kinds through
                reply = InstrumentError(
                    f"USB failed ({error}). Check the cable, or replug the unit"
                )
            pipe.send(reply)


def _die_with_parent() -> None:
    """Even from inside a stuck read, so that no orphan keeps the unit claimed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


class Unit:
    def open(self, backend: list[str], serial_number: str | None, timeout: float) -> Detector:
        found = _find(backend)
        if len(found) > 1 and not serial_number:
            raise InstrumentError(
                f"{len(found)} spectrometers are attached. Set `serial_number`, from the label"
            )
        seen = []
        for self._usb in found:
            self._usb.default_timeout = max(1, round(timeout * 1000))
            try:
                device = self._claim()
            except Exception as error:
                seen.append(_why_not(error))
            else:
                if serial_number in (None, device.serial_number):
                    return self._describe(device)
                seen.append(f"one is {device.serial_number}")
            _release(self._usb)
        raise InstrumentError(
            f"cannot open the spectrometer {serial_number or 'on USB'}: "
            + ("; ".join(seen) or "none is attached. Check the cable, and on Windows the driver")
        )

    def _claim(self) -> Any:
        import usb.util
        from seabreeze.pyseabreeze.devices import SeaBreezeDevice
        from seabreeze.pyseabreeze.transport import USBTransportHandle

        usb.util.claim_interface(self._usb, 0)  # fails, harmlessly, on a unit that is in use
        with suppress(OSError):
            self._usb.reset()
        for endpoint in (REPLY_ENDPOINTS[self._usb.idProduct], SPECTRUM_ENDPOINT):
            self._drain(endpoint, 20)  # what an earlier run left unread
        _release(self._usb)  # seabreeze sets the configuration, which a claim forbids
        handle = USBTransportHandle(self._usb)
        handle.close = lambda: None  # it would reset the unit, perhaps under its next owner
        device = SeaBreezeDevice(handle)
        device.open()
        return device

    def _describe(self, device: Any) -> Detector:
        self._device = device  # its features hold only weak references to it
        self._spectrometer = spectrometer = device.f.spectrometer
        receive = spectrometer.protocol.receive

        def receive_whole(size: int | None = None, **options: Any) -> bytes:
            # seabreeze ignores the sync byte, and spreads a lone one over every pixel.
            data: bytes = receive(size=size, **options)
            if size == FRAME_BYTES and (len(data) != size or data[-1] != SYNC):
                raise InstrumentError("a spectrum came short or out of step. Check the USB cable")
            return data

        spectrometer.protocol.receive = receive_whole
        self._drain(SPECTRUM_ENDPOINT, 150)  # initialising queues a spectrum of 100 ms
        slots = [""] * len(SLOTS)
        for number in SLOTS:
            with suppress(ValueError):  # a slot that was never written holds no text
                slots[number] = device.f.eeprom.eeprom_read_slot(number).strip()
        return Detector(
            {"USB2000PLUS": "USB2000+", "FLAMES": "Flame-S"}.get(device.model, device.model),
            slots,
            spectrometer.get_maximum_intensity(),
            spectrometer.get_electric_dark_pixel_indices(),
            spectrometer.get_integration_time_micros_limits()[0] // 1000,
        )

    def expose(self, ms: int, lamp: bool) -> None:
        self._spectrometer.set_integration_time_micros(ms * 1000)
        self._spectrometer.protocol.send(LAMP, int(lamp))

    def read(self, scans: int) -> tuple[Floats, float]:
        self._drain(
            SPECTRUM_ENDPOINT, 1
        )  # one unread frame would put every later one a poll behind
        frames = np.array([self._spectrometer.get_intensities() for _ in range(scans)])
        return frames.mean(axis=0), float(frames.max())

    def _drain(self, endpoint: int, ms: int) -> None:
        for _ in range(16):
            try:
                self._usb.read(endpoint, 4608, ms)  # whole packets, of 64 or of 512 bytes
            except OSError as error:
                if error.errno == errno.ETIMEDOUT:
                    return
                if error.errno != errno.EOVERFLOW:  # usual on the first read after power-up
                    raise
        raise InstrumentError("the spectrometer keeps sending unasked. Replug it")


def _find(backend: list[str]) -> list[Any]:
    import usb.core

    chosen = import_module(backend[0]).get_backend(*backend[1:]) if backend else None
    try:
        devices = usb.core.find(find_all=True, idVendor=VENDOR, backend=chosen)
        return [device for device in devices if device.idProduct in REPLY_ENDPOINTS]
    except usb.core.NoBackendError as error:
        raise InstrumentError(
            "libusb is missing. Install it (libusb-1.0-0 on Debian, libusb-1.0.dll on Windows)"
        ) from error


def _release(device: Any) -> None:
    import usb.util

    with suppress(OSError):
        usb.util.dispose_resources(device)


def _why_not(error: Exception) -> str:
    code = getattr(error, "errno", None)
    if code == errno.EACCES:
        return "access to one is denied. Add its udev rule; on Windows, close what is using it"
    if code == errno.EBUSY:
        return "one is in use. Close the program that has it"
    return f"one does not answer ({error}). Replug it"
