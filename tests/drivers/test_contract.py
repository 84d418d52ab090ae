"""What every driver promises, under every fault: the right spectrum or none, and then recovery."""

import multiprocessing
import threading

import numpy as np
import pytest
from paho.mqtt.publish import single

from specvigil.drivers.driver import InstrumentError
from specvigil.drivers.registry import BUILT_IN
from specvigil.simulators.faults import SUDDEN
from specvigil.simulators.laboratory import NAMES, Laboratory
from support.command import eventually
from support.instruments import (
    FOLDERS,
    TIMEOUT,
    Supervisor,
    is_void,
    main_reading,
    make_driver,
    posix,
    quick_keys,
    serial_numbers_in,
)

WIRES = [(name, False) for name in NAMES] + [
    pytest.param((name, True), marks=posix) for name in ("usb2000-serial", "balance", "modbus-rtu")
]


class Rig(Supervisor):
    def __init__(self, name, simulator):
        super().__init__(make_driver(simulator.settings() | quick_keys(name)))
        self.name, self.simulator = name, simulator

    def measure(self):
        if self.name in FOLDERS:
            count = len(self.simulator.measured)
            while len(self.simulator.measured) == count:
                self.simulator.export()
        reading = main_reading(self.name)
        spectrum = self.next()
        while is_void(spectrum) or (reading and reading not in spectrum.readings):
            spectrum = self.next()
        delivered = spectrum.readings[reading] if reading else spectrum
        latest = len(getattr(self.simulator, "optics", self.simulator).measured) - 1
        assert serial_numbers_in(self.name, self.simulator, [delivered]) == [latest]
        return spectrum


@pytest.fixture(params=WIRES, ids=lambda wire: f"{wire[0]}{'-terminal' * wire[1]}")
def rig(request, tmp_path):
    name, terminals = request.param
    laboratory = Laboratory(tmp_path, speed=100, terminals=terminals, delay=2.5 * TIMEOUT)
    masses = iter(range(923, 10_000))
    laboratory.rock.mass_g = lambda: next(masses)
    simulator = laboratory.build(name)
    if name in FOLDERS:
        simulator.step = lambda: simulator.pause(60)  # the test says when to export
    threads, children = set(threading.enumerate()), set(multiprocessing.active_children())
    with simulator:
        rig = Rig(name, simulator)
        yield rig
        rig.driver.close()
    assert set(multiprocessing.active_children()) <= children
    assert all(thread.daemon for thread in set(threading.enumerate()) - threads)


def test_every_built_in_instrument_is_in_this_suite():
    assert set(BUILT_IN) - set(NAMES) == {"folder", "replay", "sensors"}  # with no simulator


def test_replay_gives_each_spectrum_once_through_reopenings_and_a_missing_file(tmp_path):
    table = tmp_path / "a.csv"
    table.write_text("id,400,500\na,1,2\nb,3,4\n")
    keys = {"driver": "replay", "path": table, "unit": "nm", "signal": "counts"}
    rig = Supervisor(make_driver(keys))
    rig.driver.close()
    assert rig.next().id == "a"
    rig.driver.close()
    rig.is_open = False
    table.rename(tmp_path / "away")
    assert rig.poll() is None
    assert "Check `path`" in str(rig.errors[0])
    (tmp_path / "away").rename(table)
    assert (rig.next().id, rig.poll()) == ("b", None)


def test_sensors_recover_from_garbage_and_a_lost_broker_with_no_old_reading(mosquitto):
    keys = {"mqtt": {"url": mosquitto.url}, "sensors": {"kpa": {"topic": "kpa"}}}
    rig = Supervisor(make_driver({"driver": "sensors", **keys}))

    def publish(payload):
        rig.poll()
        assert rig.is_open
        single("kpa", payload, qos=1, hostname="127.0.0.1", port=mosquitto.port)

    rig.driver.close()
    publish("101.3")
    assert rig.next().readings == {"kpa": 101.3}
    publish(b"10\xff")
    eventually(lambda: rig.poll() is None)
    publish("99")
    assert rig.next().readings == {"kpa": 99}
    mosquitto.stop()
    eventually(lambda: rig.poll() is None and rig.errors)
    mosquitto.start()
    assert rig.poll() is None
    publish("98")
    assert rig.next().readings == {"kpa": 98}
    rig.driver.close()
    rig.driver.close()


def test_a_driver_describes_its_spectra_and_can_be_closed_and_opened_at_any_time(rig):
    rig.driver.close()
    first, second = rig.measure(), rig.measure()
    if len(first.x):
        assert first.unit in ("nm", "1/cm")
        assert first.signal in ("absorbance", "counts")
        assert first.y.dtype == np.float64
        assert first.signal != "counts" or first.exposure == second.exposure != ""
    assert first.time is None or first.time.tzinfo
    rig.driver.close()
    rig.driver.close()
    rig.is_open = False
    assert rig.measure().exposure == first.exposure
    assert 0 < rig.driver.deadline < 3600


def test_a_driver_recovers_from_each_fault_and_gives_no_wrong_spectrum(rig):
    rig.measure()
    for fault in SUDDEN:
        errors = len(rig.errors)
        rig.simulator.faults.pending.append(fault)
        struck = rig.measure()
        assert not rig.simulator.faults.pending
        if fault == "saturation":  # where the wire cannot tell, the verdict does
            if rig.name.startswith(("usb2000", "balance")):
                assert struck.doubts or len(rig.errors) > errors
        elif rig.name not in FOLDERS and fault != "late":  # a slow machine may wait it out
            assert len(rig.errors) > errors, fault
        assert not rig.measure().doubts


def test_ageing_and_drift_reach_the_daemon_as_they_are(rig):
    rig.measure()
    rig.simulator.faults.rates = {"ageing": 0.1, "drift": 0.5}
    for _ in range(3):
        rig.measure()


@pytest.mark.parametrize("name", NAMES)
def test_an_absent_instrument_is_an_error_that_says_what_to_check(name, tmp_path):
    with Laboratory(tmp_path).build(name) as simulator:
        keys = simulator.settings()
    driver = make_driver(keys | ({"path": tmp_path / "absent"} if name in FOLDERS else {}))
    with pytest.raises(InstrumentError, match=r"[Cc]heck"):
        driver.open()
    driver.close()
