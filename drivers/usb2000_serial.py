"""An Ocean Optics USB2000 on RS-232, in its binary mode."""

import struct
import time
from contextlib import suppress
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from specvigil.drivers.driver import InstrumentError
from specvigil.drivers.ocean import PIXELS, SLOTS, Detector, Ocean, OceanSettings
from specvigil.drivers.serial_line import BITS_A_BYTE, SerialLine, SerialSettings
from specvigil.spectra.spectrum import Floats

ACK, NAK, STX = b"\x06", b"\x15", b"\x02"
START, END = 0xFFFF, 0xFFFD
FULL_SCALE = 4095
SHORTEST_MS = 5
FRAME_BYTES = 2 * (7 + PIXELS + 2) + 1
BAUD_CODES = {9600: 2, 19200: 3, 38400: 4}  # faster, the unit cannot integrate past 255 ms


class Usb2000SerialSettings(OceanSettings, SerialSettings):
    """The exposure, within what RS-232 allows, and the serial line."""

    baud: Literal[9600, 19200, 38400] = 9600
    integration_ms: Annotated[int, Field(ge=SHORTEST_MS, le=65535)] | Literal["auto"] = 100
    average: int = Field(1, ge=1, le=15)  # summed in the unit, into 16 bits
    checksum: bool = True


class Usb2000Serial(Ocean[Usb2000SerialSettings]):
    """Measures over RS-232."""

    schema = Usb2000SerialSettings
    _line: SerialLine | None = None

    @property
    def deadline(self) -> float:
        frame = 2 * FRAME_BYTES * BITS_A_BYTE / self.settings.baud
        return 60 + 12 * self.settings.timeout + self._longest_call(frame + self.settings.timeout)

    def close(self) -> None:
        if self._line:
            self._line.close()
            self._line = None

    @property
    def line(self) -> SerialLine:
        """The open port."""
        assert self._line
        return self._line

    def _connect(self) -> Detector:
        self._line = SerialLine(self.settings, 9600)
        if self._find_baud() != 9600:
            self._change_baud(9600)  # `y` falls back to it, at a moment that is not documented
        self._command(b"bB")
        self._command(b"y", 0)  # the 16-bit timer: by default, times wrap at 255 ms
        if self.settings.baud != 9600:
            self._change_baud(self.settings.baud)
        for letter in (b"B", b"G", b"P", b"T"):  # no boxcar or compression, all pixels, no trigger
            self._command(letter, 0)
        self._command(b"k", self.settings.checksum)
        slots = [self._slot(number) for number in SLOTS]
        if slots != [self._slot(number) for number in SLOTS]:  # these replies have no checksum
            raise self._garbled("its calibration differs between two readings")
        return Detector("USB2000", slots, FULL_SCALE, range(2, 24), SHORTEST_MS)

    def _find_baud(self) -> int:
        """Find the unit's rate. It starts at 9600 baud, but keeps any that it was given."""
        for baud in dict.fromkeys([9600, self.settings.baud, *BAUD_CODES]):
            self.line.set_baud(baud)
            # An idle unit refuses a space. It answers in order, so a late frame comes before that.
            # The first spaces may only complete a command that was cut short.
            for wait in (0.1, 0.1, 0.1, self.settings.timeout):
                self.line.write(b" ")
                end = time.monotonic() + wait
                reply = self.line.drain(3 * FRAME_BYTES)
                while not reply and time.monotonic() < end:
                    reply = self.line.drain(3 * FRAME_BYTES)
                if reply and not reply.strip(NAK + b" "):
                    return baud
        raise InstrumentError(
            f"no USB2000 answers on {self.line.name} at 9600, 19200 or 38400 baud. Check its "
            "power, that no USB cable is attached, and whether the cable must cross"
        )

    def _change_baud(self, baud: int) -> None:
        self._command(b"K", BAUD_CODES[baud])
        self.line.set_baud(baud)
        time.sleep(0.08)
        self._command(b"K", BAUD_CODES[baud])  # unconfirmed at the new rate, the unit goes back

    def _slot(self, number: int) -> str:
        self.line.write(b"?x" + struct.pack(">H", number))
        if (text := self.line.read(1)) == NAK:
            return ""
        while len(text) < 20 and text[-1] not in b"\r\n\0" and (more := self.line.poll(1)):
            text += more
        # What ends the text is not documented. A refused space proves that all of it has come.
        self.line.write(b" ")
        text += self.line.read(24, until=NAK)
        return text.strip(ACK + NAK).split(b"\0")[0].decode("ascii", "replace").strip()

    def _send_exposure(self, ms: int, lamp: bool) -> None:
        self._command(b"I", ms)
        self._command(b"J", lamp)
        self._sent_ms = ms

    def _read(self, scans: int) -> tuple[Floats, float]:
        self._command(b"?y")
        if self._word() != 0:
            raise InstrumentError(
                "the USB2000 has restarted and lost its settings. Check its power"
            )
        self._command(b"A", scans)
        self.line.write(b"S")
        if (first := self.line.read(1, wait=scans * self._sent_ms / 1000)) != STX:
            raise self._garbled(f"a spectrum began with {first!r}")
        header = self.line.read(14, wait=scans * self._sent_ms / 1000)
        start, _, _, _, taken_ms, _, pixel_mode = struct.unpack(">7H", header)
        if start != START or pixel_mode != 0:
            raise self._garbled("a spectrum's header is wrong")
        sums = np.frombuffer(self.line.read(2 * PIXELS), ">u2")
        expected, ending = [END], [self._word()]
        if self.settings.checksum:
            expected.append(int(sums.sum()) & 0xFFFF)
            with suppress(InstrumentError):
                ending.append(self._word())
            if ending == [END]:
                raise InstrumentError("the USB2000 sent no checksum. Set checksum = false")
        # In either order: the data sheet does not say which comes first.
        if sorted(ending) != sorted(expected) or sums.max() > scans * FULL_SCALE:
            raise self._garbled("a spectrum failed its checks")
        if self._exposed and taken_ms != self._sent_ms:  # past the stale frames
            raise self._garbled(f"a spectrum took {taken_ms} ms, not {self._sent_ms}")
        counts = sums / scans
        return counts, float(counts.max())

    def _command(self, letters: bytes, *words: int) -> None:
        self.line.write(letters + struct.pack(f">{len(words)}H", *words))
        if (reply := self.line.read(1)) != ACK:
            raise self._garbled(f"it answered {reply!r} to the command {letters.decode()}")

    def _word(self) -> int:
        return int.from_bytes(self.line.read(2), "big")

    def _garbled(self, what: str) -> InstrumentError:
        return InstrumentError(
            f"USB2000 on {self.line.name}: {what}. Check the cable, or try a lower `baud`"
        )
