import pytest

from specvigil.drivers.driver import InstrumentError
from specvigil.simulators.laboratory import Laboratory
from support.command import eventually
from support.instruments import Supervisor, make_driver, opened


@pytest.fixture
def analyser(tmp_path):
    with Laboratory(tmp_path, delay=600).build("visa") as simulator:
        yield simulator


def test_the_sweep_is_set_and_comes_back_in_nm_and_milliwatts(analyser):
    with opened(analyser, start_nm=1630.5, stop_nm=1680, sweep_points=101) as driver:
        assert "AQ6370D" in driver.found
        spectrum = driver.acquire()
    assert (spectrum.x[0], spectrum.x[-1], len(spectrum.x)) == pytest.approx((1630.5, 1680, 101))
    assert spectrum.y == pytest.approx(analyser.measured[-1], rel=1e-6)


def test_a_late_trace_that_arrives_after_reopening_is_not_the_next_one(analyser):
    analyser.stall = lambda _: eventually(
        lambda: analyser.port.accept_newest() or analyser.port.connections == 2
    )
    analyser.faults.pending.append("late")
    rig = Supervisor(make_driver(analyser.settings() | {"timeout": 0.5}))
    assert rig.next().y == pytest.approx(analyser.measured[-1], rel=1e-6)
    assert len(analyser.measured) > 1
    assert not [error for error in rig.errors if "anonymous" in str(error)]
    assert analyser.password == b" "
    rig.driver.close()


def test_commands_can_be_set_for_another_analyser(analyser):
    commands = {"login": ['OPEN "anonymous"', ""], "start": ":SENS:WAV:STAR {}e-9", "abort": ""}
    with opened(analyser, start_nm=1650, commands=commands) as driver:
        assert driver.acquire().x[0] == pytest.approx(1650)


def test_linear_levels_are_not_taken_for_dbm(analyser):
    with (
        opened(analyser, commands={"y": ":TRAC:X? TRA"}) as driver,
        pytest.raises(InstrumentError, match="not in dBm"),
    ):
        driver.acquire()


def test_a_sweep_that_never_ends_does_not_give_the_old_trace(analyser):
    with (
        opened(analyser, sweep_timeout=0.1, commands={"sweep": ["*CLS"]}) as driver,
        pytest.raises(InstrumentError, match="sweep_timeout"),
    ):
        driver.acquire()


def test_closing_one_analyser_leaves_another_open(analyser, tmp_path):
    with opened(analyser) as driver:
        with Laboratory(tmp_path).build("visa") as other, opened(other):
            pass
        assert len(driver.acquire().y) == 1001
