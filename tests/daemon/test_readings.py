"""Sensors, and what their readings do to spectra."""

from datetime import timedelta
from functools import partial

import pytest

from specvigil.analysis.model import load_model
from specvigil.config.station import Cell
from specvigil.daemon.events import Result
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.attached_readings import RecentReadings
from specvigil.daemon.processing.cell import CellCorrection
from specvigil.daemon.records import now
from specvigil.drivers.driver import InstrumentError
from specvigil.drivers.sensors import Sensors, SensorsSettings
from specvigil.spectra.spectrum import Spectrum
from specvigil.spectra.table import read_table
from support.command import eventually
from support.station import Station
from support.syrup import AXIS, spectra

CELL = {"pressure": "kpa", "calibration_kpa": 100, "temperature": "c", "calibration_c": 26.85}


def corrected(syrup, units=None, **readings):
    spectrum = Spectrum(AXIS, spectra([30])[0], "nm", "absorbance", readings=readings)
    measurement = Measurement("line", now(), spectrum, reading_units=units or {})
    prediction = load_model(syrup.model).estimate(spectrum)
    measurement.results.append(Result("line", prediction, "sugar"))
    CellCorrection(Cell(**CELL)).process(measurement)
    return prediction


def test_cell_conditions_correct_by_the_gas_law(syrup):
    sugar = partial(corrected, syrup)
    plain = sugar(kpa=100.0, c=26.85)
    moved = sugar(kpa=105.0, c=32.85)
    assert (plain.status, moved.status) == ("good", "good")
    assert moved.values["sugar"] == pytest.approx(plain.values["sugar"] / 1.05 * 1.02)
    assert moved.intervals["sugar"][0] == pytest.approx(plain.intervals["sugar"][0] / 1.05 * 1.02)
    assert sugar(kpa=150.0, c=26.85).reasons == ["kpa is 150 kPa, outside 90 to 110"]
    assert sugar(c=26.85).status == sugar(kpa=0.0, c=26.85).status == "uncertain"


def test_a_pressure_in_bar_is_converted_if_it_says_so_and_refused_if_not(syrup):
    stated = corrected(syrup, {"kpa": "bar", "c": "K"}, kpa=1.0, c=300.0)
    assert stated.values == pytest.approx(corrected(syrup, kpa=100.0, c=26.85).values)
    unstated = corrected(syrup, kpa=1.0, c=26.85)
    assert (stated.status, unstated.status, unstated.values) == ("good", "bad", {})


def add(recent, source, time, lasts, **readings):
    recent.add(Measurement(source, time, Spectrum(readings=readings)), lasts)


def at(recent, time, sources=None):
    return {reading.name: reading.value for reading in recent.at(time, sources)}


def test_a_spectrum_gets_the_readings_of_its_own_time():
    recent, start = RecentReadings(), now()
    for second in range(100):
        add(recent, "balance", start + timedelta(seconds=second), 3, g=second)
    assert at(recent, start + timedelta(seconds=40.2)) == {"g": 40}
    assert at(recent, start + timedelta(seconds=103)) == {}
    add(recent, "other", start, 3, g=7)
    assert at(recent, start + timedelta(seconds=99)) == {"balance.g": 99}
    assert at(recent, start, ["other"]) == {"g": 7}


def test_a_silent_sensor_gives_nothing_and_no_other_stands_in():
    recent, start = RecentReadings(), now()
    recent.expect("cell", ["c"])
    add(recent, "room", start, 60, c=20)
    assert at(recent, start) == {"room.c": 20}
    recent.end("room", start + timedelta(seconds=1))
    assert at(recent, start + timedelta(seconds=2)) == {}


def test_sensors_filter_steps_and_never_give_old_or_garbled_values(mosquitto, subscriber):
    sensors = {"mm": {"topic": "crack", "max_step": 5}, "c": {"topic": "air", "key": "t"}}
    sensors["brief"] = {"topic": "brief", "max_age": 0.01}
    sensors["turn"] = {"topic": "turn"}
    driver = Sensors(SensorsSettings(mqtt={"url": mosquitto.url}, sensors=sensors))
    subscriber.client.publish("crack", "900", qos=1, retain=True).wait_for_publish()
    driver.open()
    turns = iter(range(100))

    def after(topic, payload):
        subscriber.client.publish(topic, payload)
        subscriber.client.publish("turn", turn := next(turns))
        return eventually(
            lambda: (s := driver.acquire()) and s.readings.get("turn") == turn and s.readings
        )

    assert after("air", '{"t": 21.5}') == {"c": 21.5, "turn": 0}
    assert [after("crack", mm)["mm"] for mm in (1, 99, 2, 50, 50, 50)] == [1, 1, 2, 2, 2, 50]
    for garbled in ("1,5", "nan", "", "1_0", b"\xff", "9" * 70_000):
        after("crack", 50)
        assert "mm" not in after("crack", garbled)
    assert "mm: no reading" in driver.advice()
    after("brief", 1)
    eventually(lambda: "brief" not in driver.acquire().readings)
    mosquitto.stop()
    with pytest.raises(InstrumentError, match="lost the connection"):
        eventually(lambda: driver.acquire() and False)
    driver.close()


def test_readings_are_published_attached_and_exported(tmp_path, syrup, mosquitto, subscriber):
    sensors = {"name": "plant", "driver": "sensors", "interval": 0.02}
    sensors["sensors"] = {"kpa": {"topic": "cell/kpa"}}
    cell = {"pressure": "kpa", "calibration_kpa": 100}
    line = syrup.instrument(loop=True, interval=0.02, cell=cell)
    rules = [
        {"name": "over", "instrument": "plant", "value": "kpa", "kind": "high", "limit": 103},
    ]
    tables = {"instrument": [sensors, line], "alarm": rules, "mqtt": {"url": mosquitto.url}}
    with Station(tmp_path, **tables) as station:
        assert eventually(lambda: station.latest("line"))["status"] == "uncertain"
        eventually(
            lambda: (
                subscriber.client.publish("cell/kpa", "104.0") and station.alarm("over")["active"]
            )
        )
        eventually(lambda: station.latest("line")["status"] == "good")
    assert subscriber.on("specvigil/lab/plant/reading")[0]["values"] == {"kpa": 104.0}
    exported = station.command("export", "--kind", "spectra", "--instrument", "line").stdout
    (tmp_path / "back.csv").write_text(exported)
    back, source = read_table(tmp_path / "back.csv"), read_table(syrup.table)
    assert (back.columns["kpa"][0], back.columns["kpa"][-1]) == ("", "104.0")
    assert back.y[0] == pytest.approx(source.y[0], rel=1e-6)
    assert (back.unit, back.signal) == ("nm", "absorbance")
