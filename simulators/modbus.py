"""The manifold's Modbus I/O: its valves, its contacts, and the cell's transmitter.

Coils 0 to 5 are the valves, in the order of VALVES, and discrete inputs 0 to 5 their switches.
Inputs 6 to 8 are flow, fault and maintenance. Registers 0 and 2 start the pressure in kPa and the
temperature in °C, as 32-bit floats, and register 4 holds the stream's number.
"""

import struct
from collections import deque

import numpy as np

from specvigil.simulators.device import Device, Port, SocketPort
from specvigil.simulators.faults import Faults
from specvigil.simulators.manifold import VALVES, Manifold

DEVICE_ID = 1
READ_COILS, READ_INPUTS, READ_HOLDING, READ_REGISTERS, WRITE_COIL = 1, 2, 3, 4, 5
NO_FUNCTION, NO_ADDRESS, NO_DEVICE = 1, 2, 11
LEAST_FLOW = 0.5  # at which the flow switch closes
PRESSURE_NOISE_KPA = 0.01


def _crc(data: bytes) -> bytes:
    crc = 0xFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ 0xA001 if crc & 1 else crc >> 1
    return crc.to_bytes(2, "little")


class ModbusDevice(Device):
    """Answers over TCP or RTU. Faults strike the reading of the pressure, and writes to coils."""

    def __init__(
        self,
        port: Port,
        manifold: Manifold,
        rtu: bool = False,
        faults: Faults | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(port, faults)
        self.manifold, self.rtu = manifold, rtu
        self.measured: deque[float] = deque(maxlen=100)  # pressures
        self.writes: deque[tuple[str, bool]] = deque(maxlen=100)  # valves, and their new states
        self._random = np.random.default_rng(seed)
        self._fault: str | None = None

    def link_settings(self) -> dict[str, object]:
        """The keys that reach this device."""
        if isinstance(self.port, SocketPort) and not self.rtu:
            return {"driver": "modbus", "host": "127.0.0.1", "port": self.port.number}
        return {"driver": "modbus", "serial_port": self.port.name, "parity": "none"}

    def hears(self) -> bool:
        return self.port.baud() in (None, 19200)

    def step(self) -> None:
        self._fault = None
        if self.rtu:
            frame = self.read(8)  # every request that it knows has this length
            if frame[6:] != _crc(frame[:6]):
                self.power_up()
            elif frame[0] == DEVICE_ID:
                answer = frame[:1] + self._answer(frame[1:6])
                self.reply(answer + _crc(answer), self._fault)
        else:
            transaction, _, length, device = struct.unpack(">3HB", self.read(7))
            request = self.read(length - 1)
            answer = self._answer(request) if device == DEVICE_ID else _refusal(request, NO_DEVICE)
            header = struct.pack(">3HB", transaction, 0, len(answer) + 1, device)
            self.reply(header + answer, self._fault)

    def _answer(self, request: bytes) -> bytes:
        if len(request) != 5 or not READ_COILS <= request[0] <= WRITE_COIL:
            return _refusal(request, NO_FUNCTION)
        function, address, count = struct.unpack(">B2H", request)
        if function == WRITE_COIL:
            if address >= len(VALVES):
                return _refusal(request, NO_ADDRESS)
            valve, on = VALVES[address], count == 0xFF00
            self._fault = self.faults.next().fault
            self.writes.append((valve, on))
            self.manifold.switch(valve, on)
            return request
        if function in (READ_HOLDING, READ_REGISTERS):
            data = self._registers(measure=address == 0)[2 * address : 2 * (address + count)]
            mapped = len(data) == 2 * count
        else:
            bits = self._bits(function)[address : address + count]
            data = np.packbits(np.array(bits, bool), bitorder="little").tobytes()
            mapped = len(bits) == count
        return bytes([function, len(data)]) + data if mapped else _refusal(request, NO_ADDRESS)

    def _bits(self, function: int) -> list[bool]:
        manifold = self.manifold
        if function == READ_COILS:
            return [valve in manifold.energised for valve in VALVES]
        switches = [valve in manifold.open_valves for valve in VALVES]
        flowing = manifold.flow() >= LEAST_FLOW
        return [*switches, flowing, manifold.has("fault"), manifold.has("maintenance")]

    def _registers(self, measure: bool) -> bytes:
        manifold = self.manifold
        pressure = manifold.pressure_kpa
        if measure:
            condition = self.faults.next()
            self._fault = condition.fault
            pressure += condition.shift + self._random.normal(0, PRESSURE_NOISE_KPA)
            pressure = float(np.float32(np.nan if self._fault == "saturation" else pressure))
            self.measured.append(pressure)
        return struct.pack(">2fH", pressure, manifold.temperature_c, manifold.stream_number())


def _refusal(request: bytes, code: int) -> bytes:
    return bytes([request[0] | 0x80, code])


class SimulatedTransmitter(ModbusDevice):
    """The device as an instrument, with its readings and contacts."""

    def settings(self) -> dict[str, object]:
        registers = {
            "pressure": {"address": 0, "unit": "kPa"},
            "temperature": {"address": 2, "unit": "°C"},
            "stream": {"address": 4, "type": "uint16"},
        }
        names = ("flow", "fault", "maintenance")
        contacts = {name: {"address": at} for at, name in enumerate(names, len(VALVES))}
        return self.link_settings() | {"registers": registers, "contacts": contacts}


class SimulatedValves(ModbusDevice):
    """The device as an actuator, with a position for each valve."""

    table = "actuator"

    def settings(self) -> dict[str, object]:
        positions = {valve: [address] for address, valve in enumerate(VALVES)}
        return self.link_settings() | {"positions": positions, "feedback": positions}
