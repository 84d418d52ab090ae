import multiprocessing
import subprocess
import sys
import threading

import numpy as np
import pytest

from specvigil.drivers.driver import InstrumentError, SampleError
from specvigil.simulators import ocean
from specvigil.simulators.device import SocketPort
from specvigil.simulators.faults import Condition
from specvigil.simulators.usb2000_serial import SerialUsb2000
from specvigil.simulators.usb2000_usb import UsbUsb2000
from support.command import eventually
from support.instruments import make_driver, opened, posix

LIT = (ocean.AXIS > 550) & (ocean.AXIS < 850)


@pytest.fixture
def unit():
    with SerialUsb2000(SocketPort(), ocean.Optics(), speed=1000) as simulator:
        yield simulator


def usb_unit(serial_number="SIM00001", full_scale=4095, **options):
    return UsbUsb2000(ocean.Optics(0, serial_number, full_scale), speed=1000, **options)


def assert_true_counts(spectrum, unit, ms):
    truth = unit.optics.full_scale * unit.optics.light("reference", Condition(), ms)
    np.testing.assert_allclose(spectrum.x, ocean.AXIS)
    # Uncorrected, the detector's droop is 3 % and its baseline 4 %.
    assert np.mean(spectrum.y[LIT] / truth[LIT]) == pytest.approx(1, abs=0.004)


def test_counts_are_linear_and_free_of_the_electric_dark(unit):
    unit.view = "reference"
    with opened(unit, average=15) as driver:
        assert driver.found == "USB2000 SIM00001, 339.5 to 1028.2 nm, 100 ms"
        assert_true_counts(driver.acquire(), unit, 100)


@pytest.mark.parametrize(
    ("full_scale", "firmware", "model"),
    [(4095, 2, "USB2000"), (65535, 2, "USB2000+"), (65535, 3, "Flame-S")],
)
def test_each_usb_model_gives_fresh_true_counts_despite_leftovers(full_scale, firmware, model):
    with usb_unit(full_scale=full_scale, firmware=firmware) as unit:
        unit.view = "reference"
        for queue in unit.queues.values():
            queue.append((0, b"left by an earlier run"))
        with opened(unit, integration_ms=70, average=3, lamp=True, lamp_wait=0) as driver:
            assert driver.found.startswith(f"{model} SIM00001")
            assert_true_counts(driver.acquire(), unit, 70)
            assert unit.optics.lamp


def test_a_usb2000_plus_at_12_mbit_with_full_slots_is_read_and_only_black_pixels_are_dark():
    with usb_unit(full_scale=65535) as unit:
        unit.view, unit.high_speed = "reference", False
        unit.optics.slots[3], unit.optics.slots[6] = "-1.60000000e-05", "1.0000000000000"
        with opened(unit) as driver:
            assert driver.advice() is None
            assert_true_counts(driver.acquire(), unit, 100)
            assert max(driver._detector.dark_pixels) == 17


def test_a_time_too_short_for_rs232_is_refused_before_any_unit_is_opened():
    with pytest.raises(ValueError, match="greater than or equal to 5"):
        make_driver({"driver": "usb2000-serial", "port": "COM3", "integration_ms": 1})


def test_the_frame_exposed_before_a_change_of_time_is_dropped(unit):
    unit.view = "reference"
    with opened(unit, integration_ms=40) as driver:
        before = driver.acquire()
    with opened(unit, integration_ms=100) as driver:
        after = driver.acquire()
    assert_true_counts(before, unit, 40)
    assert_true_counts(after, unit, 100)
    assert before.exposure != after.exposure  # which is what invalidates dark and reference


def test_a_time_over_255_ms_does_not_wrap(unit):
    with opened(unit, integration_ms=300):
        assert unit.optics.ms == 300


def test_zero_coefficients_are_refused_by_name_and_give_no_infinity(unit):
    unit.optics.slots[6:] = ["0"] * 9
    with pytest.raises(InstrumentError, match="non-linearity"), opened(unit, nonlinearity=True):
        pass
    with opened(unit) as driver:
        assert "non-linearity" in driver.advice()
        assert np.isfinite(driver.acquire().y).all()


@pytest.mark.parametrize(
    ("slot", "text", "keys", "message"),
    [(2, "", {}, "wavelength coefficients"), (0, "B2", {"serial_number": "A1"}, "B2, not A1")],
)
def test_a_wrong_or_uncalibrated_unit_is_refused(unit, slot, text, keys, message):
    unit.optics.slots[slot] = text
    with pytest.raises(InstrumentError, match=message), opened(unit, **keys):
        pass


@pytest.mark.parametrize(("ending", "last"), [(b"\r\n", False), (b"\0", True), (b"", False)])
def test_either_reading_of_the_data_sheet_works(unit, ending, last):
    unit.slot_ending, unit.checksum_last = ending, last
    with opened(unit) as driver:
        np.testing.assert_allclose(driver.acquire().x, ocean.AXIS)


def test_one_flipped_bit_fails_the_checksum(unit):
    unit.faults.spoil = lambda data, fault: (
        data[:2000] + bytes([data[2000] ^ 1]) + data[2001:] if fault else data
    )
    with opened(unit) as driver:
        unit.faults.pending.append("garbage")
        with pytest.raises(InstrumentError, match="failed its checks"):
            driver.acquire()


def test_a_restart_between_polls_is_noticed(unit):
    with opened(unit, checksum=False) as driver:
        driver.acquire()
        unit.power_up()
        with pytest.raises(InstrumentError, match="restarted"):
            driver.acquire()


@posix
def test_a_unit_left_at_a_higher_rate_is_found_again(tmp_path):
    from specvigil.simulators.terminal import TerminalPort

    with SerialUsb2000(TerminalPort(tmp_path / "tty"), ocean.Optics(), speed=1000) as unit:
        for baud, code in ((38400, 4), (9600, 2)):
            with opened(unit, baud=baud, timeout=1) as driver:
                assert len(driver.acquire().y) == 2048
                assert unit.registers["K"] == code


def test_an_automatic_time_moves_only_with_an_adopted_reference(unit):
    with opened(unit, integration_ms="auto") as driver:
        first = driver.acquire()
        unit.faults.rates = {"ageing": 0.5}
        driver.acquire()
        unit.faults.rates = {}
        assert driver.acquire().exposure == first.exposure
        unit.view = "reference"
        reference = driver.measure_reference("reference")
        assert 0.5 * 4095 < reference.y.max() < 0.97 * 4095
        assert driver.acquire().exposure == first.exposure != reference.exposure
        driver.adopt_reference("reference")
        last = driver.acquire()
        assert last.exposure == reference.exposure
    unit.view = "sample"
    with opened(unit, dict([last.bookmark]), integration_ms="auto") as restarted:
        assert restarted.acquire().exposure == reference.exposure


def test_a_dark_is_taken_with_the_lamp_off_and_the_next_spectrum_with_it_on(unit):
    unit.view, unit.optics.switched_lamp = "reference", True
    with opened(unit, lamp=True, lamp_wait=0) as driver:
        dark, after = driver.measure_reference("dark"), driver.acquire()
    assert abs(dark.y).max() < 25
    assert dark.exposure == after.exposure
    assert_true_counts(after, unit, 100)


def test_useless_darks_and_references_are_refused(unit):
    with opened(unit, integration_ms=200) as driver:
        for view, kind, message in [
            ("reference", "dark", "Block it"),
            ("reference", "reference", "saturates"),
            ("dark", "reference", "no light"),
        ]:
            unit.view = view
            with pytest.raises(SampleError, match=message):
                driver.measure_reference(kind)


def test_reopening_one_usb_unit_leaves_another_alone():
    with usb_unit("A") as a, usb_unit("B") as b:
        bus = ["specvigil.simulators.usb_bus", str(a.number), str(b.number)]
        with (
            pytest.raises(InstrumentError, match="Set `serial_number`"),
            opened(a, usb_backend=bus),
        ):
            pass
        with opened(a, usb_backend=bus, serial_number="A", integration_ms=40) as first:
            resets = a.resets
            with opened(b, usb_backend=bus, serial_number="B") as second:
                assert second.acquire().exposure.startswith("B,")
            assert (a.resets, a.optics.ms) == (resets, 40)
            assert first.acquire().exposure.startswith("A,")
            with pytest.raises(InstrumentError, match="in use"), opened(a):
                pass


def test_a_stuck_usb_read_leaves_no_process_thread_or_claim():
    with usb_unit() as unit:
        threads, children = threading.active_count(), set(multiprocessing.active_children())
        with opened(unit, timeout=1) as driver:
            unit.faults.pending.append("hang")
            with pytest.raises(InstrumentError, match="stuck"):
                driver.acquire()
            assert set(multiprocessing.active_children()) <= children
        eventually(lambda: unit.owner is None and threading.active_count() <= threads)


def test_the_usb_child_dies_with_a_killed_parent():
    with usb_unit() as unit:
        script = (
            "from specvigil.drivers.usb2000 import *\n"
            f"bus = {unit.settings()['usb_backend']}\n"
            "d = Usb2000(Usb2000Settings(usb_backend=bus, timeout=99))\n"
            "print(d.open(), flush=True); input(); d.acquire()"
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
            assert parent.stdout.readline().startswith(b"USB2000")
            unit.faults.pending.append("hang")
            parent.stdin.write(b"\n")
            eventually(lambda: not unit.faults.pending)
            parent.kill()
        eventually(lambda: unit.owner is None)


def test_looking_for_usb_units_sends_nothing_on_the_network(monkeypatch):
    import socket

    from specvigil.drivers.usb2000_child import Unit

    class StreamsOnly(socket.socket):
        def __init__(self, family=-1, type=-1, *rest, **named):
            assert type != socket.SOCK_DGRAM  # before anything could be sent
            super().__init__(family, type, *rest, **named)

        def connect(self, address):
            assert address == ("127.0.0.1", unit.number)
            super().connect(address)

    monkeypatch.setattr(socket, "socket", StreamsOnly)
    with usb_unit() as unit:
        assert Unit().open(unit.settings()["usb_backend"], None, 5).model == "USB2000"


def test_without_the_usb_extra_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "seabreeze", None)
    with pytest.raises(InstrumentError, match=r"specvigil\[usb\]"):
        make_driver({"driver": "usb2000"}).open()
