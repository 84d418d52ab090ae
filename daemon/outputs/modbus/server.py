"""The Modbus output. It is the outputs' only use of pymodbus."""

import logging
from collections.abc import Iterator, Mapping, Sequence

from pymodbus import ModbusDeviceIdentification
from pymodbus.constants import ExcCodes
from pymodbus.exceptions import NoSuchIdException
from pymodbus.pdu import ModbusControlBlock
from pymodbus.server import ModbusBaseServer, ModbusSerialServer, ModbusTcpServer
from pymodbus.simulator import SimData, SimDevice
from pymodbus.simulator.simcore import SimCore

from specvigil.common.errors import InputError
from specvigil.daemon.catalogue import Entry
from specvigil.daemon.outputs.event_loop import EventLoop
from specvigil.daemon.outputs.modbus.coils import Coils
from specvigil.daemon.outputs.modbus.registers import Registers
from specvigil.daemon.outputs.modbus.settings import ModbusSettings, unknown_name
from specvigil.daemon.outputs.output import (
    InstrumentNames,
    LiveOutput,
    UnavailableError,
    cannot_listen,
)

# A client's mistake is answered to the client. The library would also log it at every poll.
logging.getLogger("pymodbus.logging").setLevel(logging.CRITICAL)

READ_COILS, READ_REGISTERS, WRITE_COILS = 1, (3, 4), (5, 15)  # function codes
LONGEST_SILENCE = 600  # seconds, so that clients that have lost power do not use up the connections


class _Store(SimCore):
    """Answers pymodbus from the present, where its own store would hold copies."""

    def __init__(self, registers: Registers, coils: Coils, device_id: int | None) -> None:
        identity = ModbusDeviceIdentification(info_name={"VendorName": "specvigil"})
        self.device = SimDevice(0, SimData(0), mcb=ModbusControlBlock(identity=identity))
        super().__init__(self.device)
        self._registers, self._coils, self._device_id = registers, coils, device_id

    def _refuse_others(self, device_id: int) -> None:
        if self._device_id not in (None, device_id):
            raise NoSuchIdException(f"device {device_id} is another on the line")

    async def async_getValues(
        self, device_id: int, func_code: int, address: int, count: int = 1
    ) -> list[int] | list[bool] | ExcCodes:
        self._refuse_others(device_id)
        if func_code in READ_REGISTERS:
            return self._registers.read(address, count) or ExcCodes.ILLEGAL_ADDRESS
        if func_code in WRITE_COILS:
            return self._coils.written(address, count)
        if func_code != READ_COILS:
            return ExcCodes.ILLEGAL_FUNCTION
        if not self._coils.has(address, count):
            return ExcCodes.ILLEGAL_ADDRESS
        return self._coils.read(address, count)

    async def async_setValues(
        self, device_id: int, func_code: int, address: int, values: Sequence[int] | Sequence[bool]
    ) -> ExcCodes | None:
        self._refuse_others(device_id)
        if func_code not in WRITE_COILS:
            return ExcCodes.ILLEGAL_FUNCTION
        if not self._coils.has(address, len(values)):
            return ExcCodes.ILLEGAL_ADDRESS
        self._coils.write(address, [bool(value) for value in values])
        return None


class ModbusOutput(LiveOutput[ModbusSettings]):
    """Serves values, health and alarms as registers, over TCP or RTU."""

    schema = ModbusSettings
    _loop: EventLoop | None = None
    _server: ModbusBaseServer | None = None

    @classmethod
    def check(cls, settings: ModbusSettings, catalogue: Sequence[Entry]) -> Iterator[str]:
        for group in settings.values:
            try:
                group.find(catalogue)
            except InputError as error:
                yield f"the value at address {group.address}: {error}"

    @classmethod
    def check_names(
        cls, settings: ModbusSettings, names: Mapping[str, InstrumentNames]
    ) -> Iterator[str]:
        for entry in (*settings.health, *settings.alarms, *settings.coils):
            if mistake := unknown_name(entry, names):
                yield f"the entry at address {entry.address}: {mistake}"

    @classmethod
    def listening_ports(cls, settings: ModbusSettings) -> list[int]:
        return [] if settings.serial_port else [settings.port]

    def open(self) -> None:
        self._loop = EventLoop("modbus server")
        self._loop.run(self._listen())

    async def _listen(self) -> None:
        settings = self.settings
        store = _Store(
            Registers(settings, self.present),
            Coils(settings.coils, self.present, lambda *sent: self.send_command(*sent)),
            settings.device_id if settings.serial_port else None,
        )
        if settings.serial_port:
            self._server = ModbusSerialServer(
                store.device,
                port=settings.serial_port,
                baudrate=settings.baud,
                parity=settings.parity[0].upper(),
                stopbits=settings.stop_bits,
                ignore_missing_devices=True,
                trace_packet=self._own_replies_only,
            )
            problem = UnavailableError(
                f"cannot open {settings.serial_port}. Check serial_port and parity, "
                "and that no other program has the port"
            )
        else:
            address = (settings.host, settings.port)
            self._server = ModbusTcpServer(
                store.device, address=address, max_silence=LONGEST_SILENCE
            )
            problem = cannot_listen(settings.host, settings.port)
        self._server.context = store
        try:
            await self._server.serve_forever(background=True)
        except Exception as error:  # termios raises errors of its own through pyserial
            raise problem from error

    def _own_replies_only(self, sending: bool, frame: bytes) -> bytes:
        """Drop the replies that pymodbus makes to faulty requests for other devices."""
        return b"" if sending and frame[0] != self.settings.device_id else frame

    def update(self) -> None:
        if self.settings.serial_port and self._loop and not self._loop.run(self._has_line()):
            raise UnavailableError(f"{self.settings.serial_port} has gone. Check its adapter")

    async def _has_line(self) -> bool:
        return bool(self._server and self._server.active_connections)

    def close(self) -> None:
        loop, server, self._loop, self._server = self._loop, self._server, None, None
        if loop:
            loop.close(server.shutdown() if server else None)
