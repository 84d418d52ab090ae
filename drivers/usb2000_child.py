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
LAMP, READ_SLOT = 0x03, 0x05
LAST_BLACK_PIXEL = {0x1002: 23, 0x101E: 17}  # by the data sheets; seabreeze counts lit ones too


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
    """End this process when the daemon ends, even in a stuck read, so that the unit is freed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


class Unit:
    """The spectrometer, as the child process holds it."""

    def open(self, backend: list[str], serial_number: str | None, timeout: float) -> Detector:
        """Claim the unit with this serial number, or the only one, and describe it."""
        found = _find(backend)
        if len(found) > 1 and not serial_number:
            raise InstrumentError(
                f"{len(found)} spectrometers are attached. Set `serial_number`, from the label"
            )
        seen = []
        for candidate in found:
            self._usb = candidate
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
        from seabreeze.pyseabreeze.features.eeprom import SeaBreezeEEPromFeatureOOI
        from seabreeze.pyseabreeze.transport import USBTransportHandle

        SeaBreezeEEPromFeatureOOI._func_eeprom_read_slot = staticmethod(_read_slot)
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
            if size == FRAME_BYTES:
                # Spectra come on endpoint 2 at either speed. At 12 Mbit/s seabreeze reads another.
                options["mode"] = "high_speed"
            # seabreeze ignores the sync byte, and spreads a lone one over every pixel.
            data: bytes = receive(size=size, **options)
            if size == FRAME_BYTES and (len(data) != size or data[-1] != SYNC):
                raise InstrumentError("a spectrum came short or out of step. Check the USB cable")
            return data

        spectrometer.protocol.receive = receive_whole
        self._drain(SPECTRUM_ENDPOINT, 150)  # initialising queues a spectrum of 100 ms
        last_black = LAST_BLACK_PIXEL[self._usb.idProduct]
        return Detector(
            {"USB2000PLUS": "USB2000+", "FLAMES": "Flame-S"}.get(device.model, device.model),
            [_read_slot(spectrometer.protocol, number) for number in SLOTS],
            spectrometer.get_maximum_intensity(),
            [i for i in spectrometer.get_electric_dark_pixel_indices() if i <= last_black],
            spectrometer.get_integration_time_micros_limits()[0] // 1000,
        )

    def expose(self, ms: int, lamp: bool) -> None:
        """Set the integration time and the lamp line."""
        self._spectrometer.set_integration_time_micros(ms * 1000)
        self._spectrometer.protocol.send(LAMP, int(lamp))

    def read(self, scans: int) -> tuple[Floats, float]:
        """Give the mean of some scans, and the highest count among them."""
        self._drain(SPECTRUM_ENDPOINT, 1)  # an unread frame would put later ones a poll behind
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


def _read_slot(protocol: Any, number: int, **_: object) -> str:
    """Read a calibration slot. seabreeze's own reader fails on one whose text fills it."""
    protocol.send(READ_SLOT, number)
    reply: bytes = protocol.receive(size=17, mode="low_speed")
    if reply[:2] != bytes([READ_SLOT, number]):
        raise InstrumentError("the calibration came out of step. Check the USB cable")
    text = reply[2:].partition(b"\0")[0]
    return text.decode().strip() if text.isascii() else ""  # one never written holds no text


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
