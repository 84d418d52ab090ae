from types import SimpleNamespace

import pytest
from paho.mqtt.publish import single

from specvigil.drivers import sensors
from support.command import eventually
from support.instruments import make_driver


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(sensors, "time", clock)
    return clock


@pytest.fixture
def driver(mosquitto):
    keys = {
        "kpa": {"topic": "kpa", "unit": "kPa", "max_step": 5},
        "patient": {"topic": "kpa", "max_age": 60},
    }
    driver = make_driver({"driver": "sensors", "mqtt": {"url": mosquitto.url}, "sensors": keys})
    driver.open()

    def send(value):
        single("kpa", value, qos=1, hostname="127.0.0.1", port=mosquitto.port)
        eventually(lambda: (s := driver.acquire()) and s.readings.get("patient") == value)
        return driver.acquire()

    driver.send = send
    yield driver
    driver.close()


def test_a_held_reading_alone_is_doubted_until_the_new_level_lasts(driver):
    assert driver.units(driver.settings) == {"kpa": "kPa"}
    spectra = [driver.send(value) for value in (100, 80, 81, 82)]
    assert [spectrum.readings["kpa"] for spectrum in spectra] == [100, 100, 100, 82]
    assert [list(spectrum.reading_doubts) for spectrum in spectra] == [[], ["kpa"], ["kpa"], []]


def test_a_sensor_that_falls_behind_its_own_pace_is_doubted_and_then_dropped(clock, driver):
    for clock.now in (0, 2, 4):
        driver.send(100 + clock.now)
    clock.now = 9.9
    assert not driver.acquire().reading_doubts
    clock.now = 10.1
    assert driver.acquire().reading_doubts == {"kpa": "it has been silent for over 6 s"}
    clock.now = 65
    assert driver.acquire() is None
