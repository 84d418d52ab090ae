"""A USB2000's RS-232 port, in binary mode."""

from specvigil.simulators.device import Device, Port
from specvigil.simulators.faults import Faults
from specvigil.simulators.ocean import Optics

YES, NO = bytes([6]), bytes([21])
RATES = (2400, 4800, 9600, 19200, 38400, 57600, 115200)
# For each letter: its value at power-up, then the lowest and highest that this simulator takes.
REGISTERS = {
    "A": (1, 1, 15),
    "B": (0, 0, 0),
    "G": (0, 0, 0),
    "I": (100, 5, 65535),
    "J": (0, 0, 1),
    "K": (2, 0, 6),
    "P": (0, 0, 0),
    "T": (0, 0, 0),
    "k": (0, 0, 65535),
    "y": (1, 0, 65535),
}


def _words(*values: int) -> bytes:
    return b"".join(value.to_bytes(2, "big") for value in values)


class SerialUsb2000(Device):
    """Answers a USB2000's one-letter commands."""

    # What the data sheet leaves open, so that a driver can be tried against each reading of it.
    slot_ending = b"\r"
    checksum_last = True

    def __init__(
        self, port: Port, optics: Optics, faults: Faults | None = None, speed: float = 1
    ) -> None:
        super().__init__(port, faults)
        self.optics, self.speed = optics, speed
        self.power_up()

    def settings(self) -> dict[str, object]:
        return {"driver": "usb2000-serial", "port": self.port.name}

    def power_up(self) -> None:
        super().power_up()
        self.registers = {letter: limits[0] for letter, limits in REGISTERS.items()}
        self.optics.power_up()

    def hears(self) -> bool:
        return self.port.baud() in (None, RATES[self.registers["K"]])

    def step(self) -> None:
        letter = chr(self.read(1)[0])
        if letter == "S":
            self._scan()
        elif letter == "?":
            self.reply(self._query(chr(self.read(1)[0])))
        elif letter == "b":
            self.reply(YES if self.read(1) == b"B" else NO)
        elif letter == "v":
            self.reply(YES + _words(1000))
        elif letter in REGISTERS:
            self._set(letter, self._word())
        else:
            self.reply(NO)

    def _word(self) -> int:
        return int.from_bytes(self.read(2), "big")

    def _query(self, letter: str) -> bytes:
        if letter == "x":
            slot, slots = self._word(), self.optics.slots
            return YES + slots[slot].encode() + self.slot_ending if slot < len(slots) else NO
        return YES + _words(self.registers[letter]) if letter in "BAIKTJy" else NO

    def _set(self, letter: str, value: int) -> None:
        registers = self.registers
        if not REGISTERS[letter][1] <= value <= REGISTERS[letter][2]:
            self.reply(NO)
            return
        before, registers[letter] = registers[letter], value
        self.reply(YES)
        if letter == "K":  # it must be repeated at the new rate
            confirmed = self.read(3) == b"K" + _words(value)
            registers["K"] = value if confirmed else before
            self.reply(YES if confirmed else NO)
        if letter == "y":
            registers.update(K=2, T=0, J=0)
        self.optics.ms = registers["I"] % 256 if registers["y"] else registers["I"]
        self.optics.lamp = bool(registers["J"])

    def _scan(self) -> None:
        condition, scans = self.faults.next(), self.registers["A"]
        self.pause(scans * self.optics.ms / 1000 / self.speed)
        pixels = self.optics.scan(self.view, condition, scans).astype(">u2")
        ending = [0xFFFD]
        if self.registers["k"]:
            ending.insert(1 if self.checksum_last else 0, sum(pixels.tolist()) % 65536)
        header = _words(0xFFFF, 0, 0, 0, self.registers["I"], 0, 0)
        self.reply(b"\x02" + header + pixels.tobytes() + _words(*ending), condition.fault)
