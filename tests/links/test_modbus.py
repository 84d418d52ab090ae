"""The Modbus server of a running daemon, as mbpoll sees it."""

import math

import pytest

from support.command import eventually
from support.modbus import Plc
from support.servers import free_port
from support.station import Station
from support.syrup import replay, write_table

SUGAR = {"address": 100, "instrument": "line", "value": "sugar"}
GRADE = {"address": 104, "instrument": "line", "value": "grade", "classes": ["thin", "thick"]}


def steady(folder, syrup, **settings):
    """An instrument that measures the same thick syrup over and over."""
    table = write_table(folder / "steady.csv", [42.0])
    usual = {"models": [syrup.model, syrup.grader], "loop": True, "interval": 0.1}
    return replay(table, **usual | settings)


def modbus(port, **settings):
    return {"kind": "modbus", "port": port, "values": [SUGAR, GRADE]} | settings


def test_a_plc_reads_values_health_and_alarms(tmp_path, syrup):
    port, swapped = free_port(), free_port()
    high = {"name": "sweet", "instrument": "line", "value": "sugar", "kind": "high", "limit": 40}
    outputs = [
        modbus(
            port,
            health=[{"address": 10, "instrument": "line"}],
            alarms=[{"address": 12, "alarm": "sweet"}],
        ),
        modbus(swapped, name="other", word_order="low-first", values=[SUGAR | {"unit": "ppm"}]),
    ]
    instrument = steady(tmp_path, syrup, value_units={"sugar": "%"})
    with Station(tmp_path, instrument=[instrument], alarm=[high], output=outputs) as station:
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
