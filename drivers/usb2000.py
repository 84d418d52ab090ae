"""An Ocean Optics USB2000, USB2000+ or Flame-S on USB.

A USB call can stick in native code, where no thread can be stopped. So seabreeze runs in a child
process, which can be killed. That also keeps one unit's troubles from every other unit.
"""

import multiprocessing
from contextlib import suppress
from importlib.util import find_spec
from multiprocessing.process import BaseProcess
from typing import Any

from pydantic import Field

from specvigil.drivers.driver import InstrumentError
from specvigil.drivers.ocean import Detector, Ocean, OceanSettings
from specvigil.drivers.usb2000_child import serve
from specvigil.spectra.spectrum import Floats

START_SECONDS = 30  # to start Python, load seabreeze and look at each unit on the bus
SCAN_SECONDS = 0.05  # to fetch one scan


class Usb2000Settings(OceanSettings):
    """The exposure, and how to reach the unit on USB."""

    timeout: float = Field(3, gt=0)
    # A module with pyusb's get_backend(), then any arguments for it. Unset, pyusb chooses.
    usb_backend: list[str] = Field(default_factory=list)


class Usb2000(Ocean[Usb2000Settings]):
    """Measures over USB, through a child process that holds the unit."""

    schema = Usb2000Settings
    _child: BaseProcess | None = None

    @property
    def deadline(self) -> float:
        fetching = self.settings.average * SCAN_SECONDS
        return START_SECONDS + fetching + self._longest_call(2 * self.settings.timeout)

    def close(self) -> None:
        if child := self._child:
            self._child = None
            self._pipe.close()  # a healthy child then lets go of the unit and ends
            child.join(0.5)
            child.kill()
            child.join(2)
            with suppress(ValueError):  # still alive, inside the kernel
                child.close()

    def _connect(self) -> Detector:
        if not (find_spec("seabreeze") and find_spec("usb")):
            raise InstrumentError('USB needs seabreeze. Run: pip install "specvigil[usb]"')
        self.close()
        context = multiprocessing.get_context("spawn")  # forking a threaded process is unsafe
        self._pipe, far_end = context.Pipe()
        child = context.Process(target=serve, args=(far_end,), daemon=True)
        with far_end:
            child.start()
        self._child = child
        settings = self.settings
        detector: Detector = self._call(
            START_SECONDS, "open", settings.usb_backend, settings.serial_number, settings.timeout
        )
        return detector

    def _send_exposure(self, ms: int, lamp: bool) -> None:
        self._call(0, "expose", ms, lamp)
        self._sent_ms = ms

    def _read(self, scans: int) -> tuple[Floats, float]:
        counts, peak = self._call(scans * (self._sent_ms / 1000 + SCAN_SECONDS), "read", scans)
        return counts, peak

    def _call(self, seconds: float, *request: object) -> Any:
        try:
            self._pipe.send(request)
            # Twice the timeout, so that the child's own, which knows more, comes first.
            if self._pipe.poll(seconds + 2 * self.settings.timeout):
                reply = self._pipe.recv()
            else:
                reply = InstrumentError("a USB call is stuck. Replug the unit if this repeats")
        except (OSError, EOFError):
            reply = InstrumentError("the USB library crashed. Replug the unit if this repeats")
        if isinstance(reply, InstrumentError):
            self.close()
            raise reply
        return reply
