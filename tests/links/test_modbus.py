"""The Modbus server of a running daemon, as mbpoll sees it."""

import csv
import math
import struct
import time

import pytest

from specvigil.analysis.prediction import Prediction
from specvigil.common.quantities import Quantity
from specvigil.daemon.catalogue import Entry
from specvigil.daemon.events import Health, Result
from specvigil.daemon.outputs.modbus.registers import Registers
from specvigil.daemon.outputs.modbus.settings import ModbusSettings
from specvigil.daemon.present import STUCK, Latest, Present
from specvigil.daemon.records import Record
from support.command import eventually
from support.modbus import Plc, null_modem
from support.servers import free_port
from support.station import Station
from support.syrup import steady

SUGAR = {"address": 100, "instrument": "line", "value": "sugar"}
SWEET = {"name": "sweet", "instrument": "line", "value": "sugar", "kind": "high", "limit": 40}
GRADE = {"address": 104, "instrument": "line", "value": "grade", "classes": ["thin", "thick"]}


def modbus(port, **settings):
    return {"kind": "modbus", "port": port, "values": [SUGAR, GRADE]} | settings


def test_a_plc_reads_values_health_and_alarms(tmp_path, syrup):
    port, swapped = free_port(), free_port()
    outputs = [
        modbus(
            port,
            health=[{"address": 10, "instrument": "line"}],
            alarms=[{"address": 12, "alarm": "sweet"}],
        ),
        modbus(swapped, name="other", word_order="low-first", values=[SUGAR | {"unit": "ppm"}]),
    ]
    instrument = steady(tmp_path, syrup, value_units={"sugar": "%"})
    with Station(tmp_path, instrument=[instrument], alarm=[SWEET], output=outputs) as station:
        plc = Plc(port)
        eventually(lambda: plc.registers(102) == [0])
        sugar = next(r["values"]["sugar"] for r in station.export() if r["model"] == "sugar")
        assert plc.number(100) == pytest.approx(sugar, rel=1e-5)
        assert Plc(port, device_id=17).number(104) == 1
        assert Plc(swapped).number(100, high_word_first=False) == pytest.approx(sugar * 1e4, 1e-5)
        eventually(lambda: plc.registers(10, 4) == [0, 0, 3, 1])
        assert plc.registers(10, 4, table=4) == [0, 0, 3, 1]
        beat = plc.registers(0)
        eventually(lambda: plc.registers(0) != beat)

        assert plc.registers(13, 2) == [1, 65535]
        assert "Illegal data address" in plc.run("-t", 3, "-r", 50).stderr
        assert not plc.write_coil(0, True)
        assert "Illegal function" in plc.run("-t", 4, "-r", 100, write=[7]).stderr


def test_a_value_that_is_not_current_is_nan_and_keeps_its_age(tmp_path, syrup):
    port = free_port()
    instrument = steady(tmp_path, syrup, loop=False, stale_after=0.5)
    with Station(tmp_path, instrument=[instrument], output=[modbus(port)]):
        plc = Plc(port)
        eventually(lambda: plc.registers(102) == [2] and 1 <= plc.registers(103)[0] < 100)
        assert math.isnan(plc.number(100))


def test_coils_are_commands_and_a_plc_may_write_them_at_every_cycle(tmp_path, syrup):
    def in_maintenance():
        return station.status()["instruments"]["line"]["maintenance"]

    port = free_port()
    coils = [
        {"address": 0, "action": "maintenance", "instrument": "line"},
        {"address": 1, "action": "acknowledge"},
    ]
    output = modbus(port, coils=coils, health=[{"address": 10, "instrument": "line"}])
    instrument = steady(tmp_path, syrup)
    with Station(tmp_path, instrument=[instrument], alarm=[SWEET], output=[output]) as station:
        plc = Plc(port)
        eventually(lambda: plc.registers(102) == [0] and station.alarm("sweet", active=True))
        assert plc.write_coil(1, True)
        eventually(lambda: station.alarm("sweet", state="acknowledged"))

        assert plc.write_coil(0, True)
        eventually(lambda: plc.registers(10, 2) == [2, 1])
        assert math.isnan(plc.number(100))
        assert plc.registers(0, 2, table=0) == [1, 1]
        assert plc.write_coil(0, False)
        eventually(lambda: not in_maintenance())

        station.ask("maintenance", on=True)
        assert plc.write_coil(0, False) and plc.write_coil(1, True)
        station.ask("reload")  # which is carried out after anything that the coils have sent
        assert in_maintenance()
    by_plc = [a["action"] for a in station.export("--kind", "audit") if a["who"] == "modbus"]
    assert by_plc == ["acknowledge", "maintenance", "maintenance"]


def test_on_a_serial_line_it_answers_to_its_own_number_alone(tmp_path, syrup):
    line = {"serial_port": tmp_path / "server", "parity": "none", "device_id": 7}
    output = {"kind": "modbus", "values": [SUGAR]} | line
    with Station(tmp_path, instrument=[steady(tmp_path, syrup)], output=[output]) as station:
        plc = Plc(tmp_path / "plc", device_id=7)
        for _ in range(2):  # the adapter is missing at the start, and is later pulled out
            eventually(lambda: station.alarm("modbus", active=True))
            with null_modem(tmp_path / "server", tmp_path / "plc"):
                eventually(lambda: plc.registers(102) == [0])
                assert plc.number(100) == pytest.approx(42, abs=0.5)
                assert "timed out" in Plc(tmp_path / "plc", device_id=8).run("-t", 3).stderr
                eventually(lambda: station.alarm("modbus", active=False))


def test_the_heartbeat_stops_with_the_recorder_and_nothing_then_reads_as_well():
    present = Present("lab")
    settings = ModbusSettings(
        health=[{"address": 1, "instrument": "line"}], alarms=[{"address": 3}]
    )
    present.show(Latest(Health("line", "normal", [], 0), Record(0, 0, "health", "line", "", b"")))
    registers = Registers(settings, present)
    assert registers.read(1, 4) == [0, 0, 0, 0]
    present.moved_at -= STUCK
    stopped = registers.read(0, 5)
    time.sleep(0.25)
    assert registers.read(0, 5) == stopped
    assert stopped[1:] == [1, 0, 3, 0]


def test_a_reading_that_is_a_word_is_bad_and_spoils_no_other_register():
    readings = {"pressure": 200.0, "weather": "rain"}
    result = Result("gauge", Prediction("good", values=readings))
    result.prediction.statuses |= dict.fromkeys(readings, "good")
    present = Present("lab")
    present.catalogue = [Entry("gauge", None, Quantity(name)) for name in readings]
    present.measuring.add("gauge")
    present.show(Latest(result, Record(0, 0, *result.series, b""), math.inf))
    values = [
        {"address": 100, "instrument": "gauge", "value": "pressure"},
        {"address": 104, "instrument": "gauge", "value": "weather"},
    ]
    words = Registers(ModbusSettings(values=values), present).read(100, 8)
    pressure, good, _, weather, bad, _ = struct.unpack(">fHHfHH", struct.pack(">8H", *words))
    assert (pressure, good, bad) == (200, 0, 2)
    assert math.isnan(weather)


def test_check_lists_the_mistakes_in_the_map(tmp_path, syrup):
    values = [SUGAR | {"unit": "kPa"}, GRADE | {"classes": ["thin"]}]
    values.append(SUGAR | {"address": 108, "value": "salt"})
    alarms = [{"address": 10, "alarm": "swete"}, {"address": 12, "instrument": "lime"}]
    coils = [{"address": 0, "action": "check", "instrument": "line", "check": "span"}]
    outputs = [
        modbus(5020, values=values, alarms=alarms, coils=coils),
        modbus(5021, name="crowded", values=[SUGAR, GRADE | {"address": 103}]),
        modbus(5022, name="beat", values=[SUGAR | {"address": 0}]),
    ]
    instrument = steady(tmp_path, syrup)
    station = Station(tmp_path, instrument=[instrument], alarm=[SWEET], output=outputs)
    said = station.command("check", status=2).stderr
    for words in (
        "cannot be converted to kPa",
        "number every class of 'grade'",
        "no live model gives 'salt'",
        "no alarm 'swete'",
        "no instrument 'lime'",
        "no check 'span'",
        "register 103 is taken by the entry at address 100. The next free address is 104",
        "register 0 is taken by the heartbeat",
    ):
        assert words in said


def test_the_map_lists_each_address(tmp_path, syrup):
    coils = [{"address": 5, "action": "maintenance", "instrument": "line"}]
    output = modbus(5020, alarms=[{"address": 20}], coils=coils)
    instrument = steady(tmp_path, syrup, value_units={"sugar": "%"})
    station = Station(tmp_path, instrument=[instrument], output=[output])
    rows = list(csv.DictReader(station.command("modbus-map").stdout.splitlines()))
    assert [int(row["address"]) for row in rows] == [0, 20, 21, 100, 102, 103, 104, 106, 107, 5]
    assert rows[3]["meaning"].startswith("%;")
    assert rows[6]["meaning"].startswith("0 thin, 1 thick")
