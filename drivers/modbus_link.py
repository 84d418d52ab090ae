"""A Modbus client, over TCP or RTU. It is the drivers' only use of pymodbus."""

import logging
import struct
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal, Self
from weakref import WeakValueDictionary

from pydantic import Field, model_validator
from pymodbus.client import ModbusSerialClient, ModbusTcpClient
from pymodbus.pdu import ModbusPdu, PDUexception

from specvigil.common.server import Host
from specvigil.common.settings import Settings
from specvigil.drivers.driver import InstrumentError

# Every failure is raised, so the library's own lines would repeat it at each attempt.
logging.getLogger("pymodbus.logging").setLevel(logging.CRITICAL)

Address = Annotated[int, Field(ge=0, le=65535)]  # as on the wire, counted from 0
RegisterTable = Literal["input", "holding"]
BitTable = Literal["discrete", "coil"]

LATE_REPLY_PAUSE = 0.2  # seconds for a reply that is queued behind a late one to arrive
REFUSALS = {
    1: "it has no such table. Check `table`",
    2: "it has no such address. Addresses count from 0 here, and from 1 in most manuals",
    4: "it reports a failure of its own",
    6: "it is busy",
    10: "the gateway has no path to it. Check `device_id`",
    11: "nothing answers to that number. Check `device_id`",
}


class LinkSettings(Settings):
    """The way to a Modbus device: `host` for TCP, or `serial_port` for RTU."""

    host: Host | None = None
    port: int = Field(502, ge=1, le=65535)
    serial_port: str | None = Field(None, min_length=1)  # a device, or socket://host:port
    baud: int = Field(19200, ge=300)
    parity: Literal["none", "even", "odd"] = "even"
    stop_bits: Literal[1, 2] = 1
    device_id: int = Field(1, ge=0, le=255)
    timeout: float = Field(3, gt=0)

    @model_validator(mode="after")
    def _one_wire(self) -> Self:
        if (self.host is None) == (self.serial_port is None):
            raise ValueError("give either host, for Modbus TCP, or serial_port, for Modbus RTU")
        other_wire = {"baud", "parity", "stop_bits"} if self.host else {"port"}
        if unused := sorted(other_wire & self.model_fields_set):
            raise ValueError(f"{unused[0]} has no use with {self.wire_key}. Remove it")
        if self.serial_port and not 1 <= self.device_id <= 247:
            raise ValueError("on a serial line, device_id is from 1 to 247")
        return self

    @property
    def wire_key(self) -> str:
        """The setting that says where the device is."""
        return "host" if self.host else "serial_port"

    @property
    def place(self) -> str:
        """The device, in words for a message."""
        wire = self.serial_port or f"{self.host}:{self.port}"
        return f"Modbus device {self.device_id} at {wire}"

    def longest_time(self, requests: int) -> float:
        """The seconds that some requests can take at most, with their waits for a shared line."""
        return 10 + (requests + 2) * 4 * self.timeout


class _Connection:
    """One socket or serial port. The devices on a serial line take turns on it."""

    def __init__(self, settings: LinkSettings) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.in_step: set[int] = set()  # the devices that owe no late reply
        self.framing = (settings.baud, settings.parity, settings.stop_bits)
        self.client: ModbusTcpClient | ModbusSerialClient
        if settings.host:
            self.client = ModbusTcpClient(
                settings.host, port=settings.port, timeout=settings.timeout, retries=0
            )
        else:
            self.client = ModbusSerialClient(
                str(settings.serial_port),
                baudrate=settings.baud,
                parity=settings.parity[0].upper(),
                stopbits=settings.stop_bits,
                timeout=settings.timeout,
                retries=0,
            )


_serial_lines: WeakValueDictionary[str, _Connection] = WeakValueDictionary()
_serial_lines_lock = threading.Lock()


def _connection_to(settings: LinkSettings) -> _Connection:
    connection = _Connection(settings)
    with _serial_lines_lock:
        if settings.serial_port:
            shared = _serial_lines.get(settings.serial_port)
            if shared is None or not shared.users:
                _serial_lines[settings.serial_port] = connection
            elif shared.framing == connection.framing:
                connection = shared
            else:
                raise InstrumentError(
                    f"{settings.serial_port} is in use with another `baud`, `parity` or "
                    "`stop_bits`. Give every device on the line the same"
                )
        connection.users += 1
    return connection


class ModbusLink:
    """Reads and writes one device. Every failure is an InstrumentError that says what to check."""

    def __init__(self, settings: LinkSettings) -> None:
        self._settings = settings
        self._connection = _connection_to(settings)

    def close(self) -> None:
        """Let go of the socket, or of the serial port if no other device uses it."""
        with _serial_lines_lock:
            self._connection.users -= 1
            if not self._connection.users:
                self._connection.client.close()

    def read_registers(self, table: RegisterTable, address: int, count: int) -> bytes:
        """Read `count` registers, and give them in order, each with its high byte first."""
        client = self._connection.client
        read = client.read_input_registers if table == "input" else client.read_holding_registers
        what = f"{table} register {address}"
        registers = self._ask(what, partial(read, address, count=count)).registers
        if len(registers) != count:
            raise self._no_answer(what)
        return struct.pack(f">{count}H", *registers)

    def read_bits(self, table: BitTable, address: int, count: int = 1) -> list[bool]:
        """Read `count` discrete inputs or coils, from `address` upwards."""
        client = self._connection.client
        read = client.read_coils if table == "coil" else client.read_discrete_inputs
        what = f"coil {address}" if table == "coil" else f"discrete input {address}"
        bits = self._ask(what, partial(read, address, count=count)).bits
        if len(bits) < count:
            raise self._no_answer(what)
        return list(bits[:count])

    def write_coil(self, address: int, on: bool) -> None:
        """Switch one coil."""
        self._ask(f"coil {address}", partial(self._connection.client.write_coil, address, on))

    def _ask(self, what: str, request: Callable[..., ModbusPdu]) -> ModbusPdu:
        settings, connection = self._settings, self._connection
        with connection.lock:
            try:
                if not connection.client.connect():
                    raise InstrumentError(
                        f"cannot reach {settings.place}. Check `{settings.wire_key}`, the cable, "
                        "and that no other program has the port"
                    )
                if isinstance(connection.client, ModbusSerialClient):
                    # An RTU reply does not say what it answers, so the first may be a late one.
                    if settings.device_id not in connection.in_step:
                        request(device_id=settings.device_id)
                        time.sleep(LATE_REPLY_PAUSE)
                        connection.in_step.add(settings.device_id)
                    if port := connection.client.socket:
                        port.reset_input_buffer()
                reply = request(device_id=settings.device_id)
            except InstrumentError:
                raise
            except Exception as error:  # termios raises errors of its own through pyserial
                connection.in_step.discard(settings.device_id)
                connection.client.close()
                raise self._no_answer(what) from error
        if isinstance(reply, PDUexception):
            why = REFUSALS.get(reply.exception_code, f"exception {reply.exception_code}")
            raise InstrumentError(f"{settings.place} refused {what}: {why}")
        return reply

    def _no_answer(self, what: str) -> InstrumentError:
        keys = "`device_id`" if self._settings.host else "`device_id`, `baud` and `parity`"
        return InstrumentError(
            f"{self._settings.place} gave no valid answer for {what}. "
            f"Check its power, its cable, and {keys}"
        )
