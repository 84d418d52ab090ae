import pytest

from specvigil.drivers.driver import InstrumentError, SampleError
from specvigil.simulators.balance import SimulatedBalance
from specvigil.simulators.device import SocketPort
from support.command import eventually
from support.instruments import make_driver, opened, posix


@pytest.fixture(params=["mt-sics", "sbi"])
def balance(request):
    with SimulatedBalance(SocketPort(), lambda: 945.665, request.param) as simulator:
        yield simulator


def test_water_content_is_relative_to_the_dry_mass_and_nothing_is_tared(balance):
    for _ in range(2):
        with opened(balance) as driver:
            readings = driver.acquire().readings
    assert readings == pytest.approx({"mass_g": 945.665, "water_pct": 2.5}, abs=0.02)
    assert set(balance.commands) <= {b"I4", b"SI", b"\x1bx1_", b"\x1bP"}


def test_the_unit_is_read_and_never_assumed(balance):
    with opened(balance) as driver:
        balance.unit, balance.per_gram = "kg", 0.001
        assert driver.acquire().readings["mass_g"] == pytest.approx(946)
        balance.unit = "pcs"
        with pytest.raises(SampleError, match="pcs"):
            driver.acquire()


def test_a_late_weight_that_arrives_after_reopening_is_not_the_next_one(balance):
    masses = iter([1000, 2000])
    balance.mass_g = lambda: next(masses)
    balance.stall = lambda _: eventually(
        lambda: balance.port.accept_newest() or balance.port.connections == 2
    )
    balance.faults.pending.append("late")
    with opened(balance) as driver, pytest.raises(InstrumentError, match="did not answer"):
        driver._line._timeout = 0.1
        driver.acquire()
    with opened(balance) as driver:
        assert driver.acquire().readings["mass_g"] == pytest.approx(2000, abs=0.1)


def test_a_moving_weight_is_in_doubt(balance):
    with opened(balance) as driver:
        assert not driver.acquire().doubts
        balance.stable = False
        assert driver.acquire().doubts


def test_an_empty_pan_is_no_water_content(balance):
    balance.mass_g = lambda: -0.5
    with opened(balance) as driver, pytest.raises(SampleError, match=r"reads -0\.\d+ g"):
        driver.acquire()


def test_a_line_in_two_parts_is_whole_or_an_error_and_never_its_first_part(balance):
    def halting(data, fault=None):
        cut = data.index(b".") + 2
        balance.port.send(data[:cut])
        balance.pause(pause)
        balance.port.send(data[cut:])

    with opened(balance) as driver:
        balance.reply, pause = halting, 0.2
        assert driver.acquire().readings["mass_g"] == balance.measured[-1]
        driver._line._timeout, pause = 0.2, 600
        with pytest.raises(InstrumentError):
            driver.acquire()


@pytest.mark.parametrize(
    ("line", "grams"),
    [
        (b"+   12.345 g  ", 12.345),
        (b"G     -    0,500 kg ", -500),
        (b"+  123.5[6]g  ", 123.56),
        (b"N     +   123.[6]g  ", 123.6),
        (b"2.345 g  ", None),
        (b"3.5[6]g  ", None),
        (b"   ", None),
    ],
)
def test_sbi_lines_of_16_and_22_bytes_are_read_and_a_tail_is_not(line, grams):
    with (
        SimulatedBalance(SocketPort(), float, "sbi") as balance,
        opened(balance, dry_mass_g=None) as driver,
    ):
        balance.faults.spoil = lambda *_: line + b"\r\n"
        if grams:
            assert driver.acquire().readings == {"mass_g": grams}
        else:
            with pytest.raises(InstrumentError):
                driver.acquire()


@pytest.mark.parametrize("word", ["APP.ERR", "DIS.ERR", "PRT.ERR", "ERR 101", ""])
@pytest.mark.parametrize("label", ["", "Stat  "])
def test_an_sbi_status_is_reported_as_the_balances_and_not_as_the_lines(label, word):
    with SimulatedBalance(SocketPort(), float, "sbi") as balance, opened(balance) as driver:
        balance.faults.spoil = lambda *_: f"{label}{word:^14}\r\n".encode()
        with pytest.raises(SampleError, match=word or "no weight"):
            driver.acquire()


def test_a_weight_outside_the_fine_range_ends_in_a_space():
    with SimulatedBalance(SocketPort(), float) as balance, opened(balance) as driver:
        balance.faults.spoil = lambda *_: b"S S     922.6  g\r\n"
        assert driver.acquire().readings["mass_g"] == 922.6


@posix
def test_probing_names_the_port_the_baud_rate_or_the_other_program(tmp_path):
    from specvigil.simulators.terminal import TerminalPort

    with SimulatedBalance(TerminalPort(tmp_path / "tty"), float) as balance:

        def fails(message, **keys):
            driver = make_driver(balance.settings() | keys)
            with pytest.raises(InstrumentError, match=message):
                driver.open()
            driver.close()

        fails("no such port", port=str(tmp_path / "absent"))
        fails("`baud`", baud=19200, timeout=0.2)
        with opened(balance):
            fails("another program")


def test_a_mass_that_is_held_through_a_jump_is_doubted(balance):
    with opened(balance, max_step=5) as driver:
        assert driver.units(driver.settings) == {"mass_g": "g", "water_pct": "%"}
        before = driver.acquire()
        balance.mass_g = lambda: 990
        first, second, third = (driver.acquire() for _ in range(3))
    assert first.readings == second.readings == before.readings
    assert set(first.reading_doubts) == set(second.reading_doubts) == {"mass_g", "water_pct"}
    assert third.readings["mass_g"] == pytest.approx(990, abs=0.1)
    assert not before.reading_doubts
    assert not third.reading_doubts
