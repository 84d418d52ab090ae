import asyncio
import struct
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from pymodbus.client import ModbusTcpClient
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from specvigil.drivers.driver import InstrumentError
from specvigil.drivers.modbus import Contact, Register
from specvigil.simulators.laboratory import Laboratory
from support.command import eventually
from support.instruments import Supervisor, make_actuator, make_driver, opened, posix
from support.servers import free_port, listening


@pytest.fixture
def laboratory(tmp_path):
    return Laboratory(tmp_path, delay=0.7)


@pytest.mark.parametrize("name", ["modbus", "modbus-rtu"])
def test_readings_come_with_their_units_and_contacts_as_0_or_1(laboratory, name):
    with laboratory.build(name) as device, opened(device) as driver:
        assert driver.units(driver.settings) == {"pressure": "kPa", "temperature": "°C"}
        expected = {"pressure": 101.3, "temperature": 22.85, "stream": 1}
        expected |= {"flow": 1, "fault": 0, "maintenance": 0}
        assert driver.acquire().readings == pytest.approx(expected, abs=0.1)
        laboratory.manifold.cause("no-flow")
        laboratory.manifold.cause("maintenance")
        expected |= {"flow": 0, "maintenance": 1}
        assert driver.acquire().readings == pytest.approx(expected, abs=0.1)
    assert not device.writes


def test_a_server_that_is_not_our_simulator_is_read_alike():
    port = free_port()
    coils = [SimData(0, values=[False, True, True, False], datatype=DataType.BITS)]
    inputs = [SimData(0, values=[True, False], datatype=DataType.BITS)]
    holding = [SimData(10, values=-123, datatype=DataType.INT16)]
    registers = [SimData(4, values=412_346.0, datatype=DataType.FLOAT32)]
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()

    async def serve():
        device = SimDevice(7, simdata=(coils, inputs, holding, registers))
        server = ModbusTcpServer(device, address=("127.0.0.1", port))
        await server.serve_forever(background=True)
        return server

    server = asyncio.run_coroutine_threadsafe(serve(), loop).result()
    eventually(lambda: listening(port))
    keys = {"driver": "modbus", "host": "127.0.0.1", "port": port, "device_id": 7}
    keys["registers"] = {
        "ppm": {"address": 4},
        "celsius": {"address": 10, "table": "holding", "type": "int16", "scale": 0.1},
    }
    keys["contacts"] = {
        "fault": {"address": 0, "invert": True},
        "stream": {"address": 0, "table": "coil", "bits": 3},
    }
    driver = make_driver(keys)
    try:
        driver.open()
        readings = driver.acquire().readings
    finally:
        driver.close()
        asyncio.run_coroutine_threadsafe(server.shutdown(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
    assert readings == pytest.approx({"ppm": 412_346, "celsius": -12.3, "fault": 0, "stream": 6})


@given(
    st.sampled_from(["int32", "uint32", "float32", "float64", "int16", "uint16"]),
    st.integers(0, 2**15 - 1),
    st.booleans(),
)
def test_every_type_and_word_order_is_decoded_as_pymodbus_encodes_it(kind, number, high_first):
    number *= 1 if "16" in kind else 256
    number *= 1 if kind.startswith("u") else -1
    words = ModbusTcpClient.convert_to_registers(
        number, ModbusTcpClient.DATATYPE[kind.upper()], "big" if high_first else "little"
    )
    order = "high-first" if high_first else "low-first"
    register = Register(address=0, type=kind, word_order=order, scale=0.5, offset=3)
    assert register.decode(struct.pack(f">{register.count}H", *words)) == number / 2 + 3


def test_the_mark_for_a_missing_integer_is_no_reading():
    with pytest.raises(ValueError, match="no value"):
        Register(address=0, type="int16").decode(b"\x80\0")
    assert Contact(address=0, bits=2, invert=True).decode([False, True]) == 1


def test_a_reading_that_is_missing_impossible_or_held_is_not_passed_as_measured(laboratory):
    pressure = {"address": 0, "minimum": 50, "max_step": 5}
    with (
        laboratory.build("modbus") as device,
        opened(device, registers={"pressure": pressure}) as driver,
    ):
        assert not driver.acquire().reading_doubts
        device.faults.pending.append("saturation")
        assert "pressure" not in driver.acquire().readings
        assert driver.advice() == "pressure has no value"
        laboratory.manifold.pressure_kpa = -25  # a broken 4-20 mA loop
        assert "pressure" not in driver.acquire().readings
        assert "below its minimum" in driver.advice()
        laboratory.manifold.pressure_kpa = 80
        assert set(driver.acquire().reading_doubts) == {"pressure"}
        assert driver.advice() is None


def test_a_late_rtu_reply_is_never_taken_for_another_register(laboratory):
    with laboratory.build("modbus-rtu") as device:
        registers = {"temperature": {"address": 2}, "pressure": {"address": 0}}
        keys = {"registers": registers, "contacts": {}, "timeout": 0.5}
        rig = Supervisor(make_driver(device.settings() | keys))
        rig.next()
        device.stall = lambda _: (
            eventually(lambda: device.port.accept_newest() or device.port.connections == 2)
            and device.pause(0.05)
        )
        device.faults.pending.append("late")
        assert rig.poll() is None
        assert "temperature = 22.85," in rig.driver.open()
        rig.driver.close()


@posix
def test_a_transmitter_and_valves_share_one_serial_line(tmp_path):
    laboratory = Laboratory(tmp_path, terminals=True)
    with laboratory.build("modbus-rtu") as device, opened(device) as driver:
        valves = make_actuator(device.link_settings() | {"positions": {"a": [0], "b": [1]}})
        valves.open()
        with ThreadPoolExecutor() as pool:
            moved = pool.submit(valves.move, "b")
            while not moved.done():
                assert driver.acquire().readings["temperature"] == pytest.approx(22.85)
        moved.result()
        valves.close()
        assert driver.acquire().readings["stream"] == 2
        with pytest.raises(InstrumentError, match="same"), opened(device, baud=9600):
            pass


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"device_id": 9}, "`device_id`"), ({"registers": {"p": {"address": 4}}}, "count from 0")],
)
def test_a_refusal_names_the_setting(laboratory, keys, message):
    with (
        laboratory.build("modbus") as device,
        pytest.raises(InstrumentError, match=message),
        opened(device, **keys),
    ):
        pass


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "either host"),
        ({"host": "a", "serial_port": "COM3"}, "either host"),
        ({"host": "a:502"}, "alone"),
        ({"host": "a", "baud": 9600}, "no use"),
        ({"serial_port": "COM3", "device_id": 0}, "1 to 247"),
        ({"host": "a", "registers": {"flow": {"address": 0}}}, "both"),
        ({"host": "a", "contacts": {}}, "to read"),
    ],
)
def test_mistakes_in_the_settings_are_named(keys, message):
    with pytest.raises(ValidationError, match=message):
        make_driver({"driver": "modbus", "contacts": {"flow": {"address": 0}}} | keys)
