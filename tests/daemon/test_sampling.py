"""Maintenance, purging, streams and checks, on the simulated manifold."""

import math
import time
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from specvigil.analysis.model import load_model
from specvigil.analysis.prediction import Prediction
from specvigil.common.errors import InputError
from specvigil.daemon.events import Result
from specvigil.daemon.host.deadline import in_background
from specvigil.daemon.loading import load_station
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.carry_over import DoubtUnsettled, FlushCurves, carry_over
from specvigil.daemon.processing.sample_state import SampleState
from specvigil.daemon.records import now
from specvigil.simulators.laboratory import Laboratory
from specvigil.spectra.spectrum import Spectrum
from support.command import eventually
from support.patched import PATCHED, steer
from support.plant import CONTACTS, SETTLE, SPAN, STREAMS, ZERO, Plant

CLOSE = 12_000  # ppm, which is about the model's interval
SWITCHED = [{"name": name, "scans": 2} for name in STREAMS]


@pytest.fixture
def plant(tmp_path):
    with Plant(tmp_path) as plant:
        yield plant


def flush_curve(step, flushes, scans=20):
    times = [flushes * n / scans for n in range(scans + 1)]
    return [(t, step * (1 - math.exp(-t))) for t in times]


@given(
    st.floats(-1e6, 1e6).filter(lambda step: abs(step) > 1), st.floats(0.2, 3), st.integers(1, 40)
)
def test_a_cell_that_is_still_filling_shows_its_carry_over(step, flushes, scans):
    assert carry_over(flush_curve(step, flushes, scans)) > 0.004 * abs(step)


def test_a_flushed_cell_has_no_carry_over_even_if_the_process_wanders():
    assert carry_over(flush_curve(280_000, 8)) < 300
    assert carry_over([(t, v + 5000 * t) for t, v in flush_curve(280_000, 8)]) < 2000
    assert carry_over([(0, 330_000)]) == math.inf


def test_two_quick_scans_are_no_proof_of_a_quick_flush():
    assert carry_over([(0, 330_000), (0.001, 226_000), (0.15, 130_000)]) > 80_000


@pytest.mark.parametrize("models", [("filling", "level"), ("level", "filling")])
def test_one_models_settled_value_does_not_hide_anothers_of_the_same_name(models):
    curves = FlushCurves(SampleState())
    for scan in range(8):
        measurement = Measurement("cell", now(), Spectrum(), started=time.monotonic())
        for model in models:
            value = 1000.0 * scan if model == "filling" else 0.0
            interval = {"methane": (value - 10, value + 10)}
            prediction = Prediction("good", values={"methane": value}, intervals=interval)
            measurement.results.append(Result("cell", prediction, model))
        curves.process(measurement)
        DoubtUnsettled(curves).process(measurement)
        assert [r.prediction.status for r in measurement.results] == ["uncertain", "uncertain"]


def test_a_file_is_judged_by_when_it_was_scanned():
    sample, before = SampleState(), time.monotonic() - 1
    sample.set_maintenance("cleaning", 0)
    during = time.monotonic()
    assert sample.purpose(before, may_be_old=True) == "maintenance"
    time.sleep(0.02)
    sample.set_maintenance(None, 0)
    assert sample.purpose(during, may_be_old=True) == "maintenance"
    assert sample.purpose(before, may_be_old=True) is None
    assert sample.purpose(time.monotonic()) is None


def test_maintenance_holds_the_alarms_and_outlasts_a_crash(plant, mosquitto, subscriber):
    station = plant.set_up({"remind_after": 3}, valves=False, stale_after=2)
    station.write(mqtt={"url": mosquitto.url})
    with station:
        plant.wait_for_alarm("high")
        assert "cell1 is in maintenance" in station.command("maintenance", "on").stdout
        assert station.health("cell1") == "function_check"
        assert not station.latest("cell1")["current"]
        plant.switch("purge")
        station.kill()
        station.start()
        assert "in maintenance" in plant.wait_for_alarm("long-maintenance")["message"]
        eventually(lambda: plant.journalled("nonprocess")[-1]["values"]["methane"] < CLOSE)
        station.command("reference")
        plant.switch("stream1")
        station.ask("maintenance", on=False)
        plant.next_good()
        plant.wait_for_alarm("long-maintenance", active=False)
        aside = eventually(lambda: subscriber.on("specvigil/lab/cell1/nonprocess/maintenance/gas"))
    assert aside[0]["purpose"] == "maintenance"
    assert "seq" not in aside[0]
    assert plant.worst_error(("good", "uncertain")) < CLOSE
    assert "stale" not in plant.alarms_raised()
    assert [a["active"] for a in plant.journalled("alarm") if a["name"] == "high"].count(False) == 1
    audited = [e["detail"] for e in plant.journalled("audit") if e["action"] == "maintenance"]
    assert audited == ["on", "off"]


def test_a_background_without_maintenance_leaves_the_high_alarm_standing(plant):
    with plant.set_up(valves=False, stale_after=2) as station:
        plant.wait_for_alarm("high")
        plant.switch("purge")
        eventually(lambda: "purge gas" in "".join(station.latest("cell1")["reasons"]))
        assert station.alarm("high")["active"]
        time.sleep(SETTLE)
        station.ask("reference")
        before = len(plant.journalled())
        time.sleep(2 * SETTLE)  # nobody has yet turned the valve back
        assert station.health("cell1") == "function_check"
        plant.switch("stream1")
        plant.next_good()
        assert station.alarm("high")["active"]
    assert all(abs(r["values"]["methane"] - 330_000) < CLOSE for r in plant.journalled()[before:])
    assert plant.worst_error() < 0.1 * 330_000
    assert [a["active"] for a in plant.journalled("alarm") if a["name"] == "high"].count(False) == 1
    assert "stale" not in plant.alarms_raised()


def test_a_sample_that_is_truly_diluted_is_good_once_it_is_level(plant):
    with plant.set_up(valves=False):
        plant.wait_for_alarm("high")
        stream = plant.manifold.streams["stream1"]
        stream.amounts = {gas: amount / 4 for gas, amount in stream.amounts.items()}
        plant.wait_for_alarm("high", active=False)
        eventually(lambda: abs(plant.next_good()["values"]["methane"] - 82_500) < 1000)


def test_a_nightly_reference_and_check_raise_no_alarm(plant, tmp_path):
    nightly = {"schedule": "* * * * *"}
    keys = {"reference": nightly | {"position": "purge"}, "check": [SPAN | nightly]}
    station = plant.set_up(stale_after=2, uncertain_after=600, **keys)
    with station.start(command=PATCHED, cwd=tmp_path):
        steer(tmp_path / "clock", 118 - now().second)
        [check] = eventually(lambda: plant.journalled("check"), 120)
        plant.next_good()
    assert check["outcome"] == "passed"
    done = [(entry["who"], entry["action"]) for entry in plant.journalled("audit")]
    assert done[-2:] == [("schedule", "reference"), ("schedule", "check")]
    assert plant.alarms_raised() == {"high"}
    assert plant.worst_error(("good", "uncertain")) < CLOSE


def test_the_plants_contacts_void_results_and_begin_maintenance(plant):
    with plant.set_up(CONTACTS, valves=False) as station:
        plant.next_good()
        for trouble, alarm in (("no-flow", "no-flow"), ("fault", "sample-fault")):
            plant.manifold.cause(trouble)
            plant.wait_for_alarm(alarm)
            assert (station.latest("cell1")["status"], station.latest("cell1")["values"]) == (
                "bad",
                {},
            )
            plant.manifold.cause("mend")
            plant.wait_for_alarm(alarm, active=False)
            assert plant.journalled("nonprocess")[-1]["purpose"] == "purge"
        plant.manifold.cause("maintenance")
        eventually(lambda: station.status()["instruments"]["cell1"]["maintenance"])
        assert "still in maintenance" in station.ask("maintenance", on=False, instrument="cell1")
        plant.manifold.cause("mend")
        plant.next_good()
        plant.transmitter.faults.pending.extend(["disconnect"] * 1000)
        eventually(lambda: "no reading of flow" in "".join(station.latest("cell1")["reasons"]))


def test_a_stream_whose_flow_returns_is_flushed_for_its_own_time(plant):
    stream = {"name": "stream1", "settle": 2, "scans": 100}
    with plant.set_up(CONTACTS | {"settle": 0.1}, stream=[stream]):
        plant.manifold.cause("no-flow")
        plant.wait_for_alarm("no-flow", point="stream1")
        plant.manifold.cause("mend")
        plant.next_good("stream1")
    results = plant.journalled()
    last = max(index for index, result in enumerate(results) if result["status"] == "bad")
    stopped, resumed = (datetime.fromisoformat(each["time"]) for each in results[last : last + 2])
    assert (resumed - stopped).total_seconds() >= stream["settle"]


def test_gas_that_stood_in_the_cell_is_flushed_out_after_a_restart(plant):
    with plant.set_up(CONTACTS, valves=False) as station:
        plant.manifold.cause("no-flow")
        plant.wait_for_alarm("no-flow")
        station.stop()
        plant.manifold.cause("mend")
        station.start()
        plant.wait_for_alarm("no-flow", active=False)
    assert plant.journalled("nonprocess")[-1]["purpose"] == "purge"


def test_a_failed_check_leaves_no_earlier_value_current(plant):
    span = SPAN | {"values": {"methane": 44}, "tolerance": {"methane": 1.2}, "unit": "%"}
    with plant.set_up(check=[span], on_demand=True) as station:
        station.ask("measure", instrument="cell1")
        eventually(lambda: station.latest("cell1")["current"])
        with pytest.raises(InputError, match="span: failed"):
            station.ask("validate")
        eventually(lambda: station.health("cell1") != "function_check")
        assert not station.latest("cell1")["current"]


def test_each_stream_has_its_own_values_and_alarms(plant):
    with plant.set_up(CONTACTS, stream=SWITCHED) as station:
        for stream in STREAMS:
            plant.next_good(stream)
        high = {stream: station.alarm("high", point=stream)["active"] for stream in STREAMS}
        assert high == {"stream1": True, "stream2": False, "stream3": True}
        cell = station.status()["instruments"]["cell1"]
        assert [result["current"] for result in cell["results"]] == [True] * 3
        assert cell["health"]["missed_polls"] == 0
        [asked] = station.ask("measure", instrument="cell1", point="stream2")
        assert asked["values"]["methane"] == pytest.approx(50_000, abs=CLOSE)
        eventually(lambda: plant.manifold.open_valves == {"stream3"})
    assert plant.manifold.open_valves == {"stream1"}
    assert plant.worst_error(("good", "uncertain")) < CLOSE
    assert plant.alarms_raised() == {"high"}


def test_too_short_a_purge_is_doubted_and_clears_no_alarm(plant):
    streams = [{"name": "stream1"}, {"name": "stream2", "settle": SETTLE / 16}]
    with plant.set_up(stream=streams, interval=0.02):
        eventually(lambda: sum(r["point"] == "stream2" for r in plant.journalled()) >= 3)
    wrong = [
        r for r in plant.journalled() if r["point"] == "stream2" and r["values"]["methane"] > 70_000
    ]
    assert wrong
    assert all("not settled" in "".join(result["reasons"]) for result in wrong)
    assert plant.worst_error() < CLOSE


def test_streams_follow_the_plants_number(plant):
    streams = [{"name": name, "number": number} for number, name in enumerate(STREAMS, 1)]
    with plant.set_up({"stream_number": "stream"}, valves=False, stream=streams):
        for position in ("stream1", "stream2", "span", "stream3"):
            plant.switch(position)
            if position in STREAMS:
                plant.next_good(position)
            else:
                eventually(lambda: plant.journalled("nonprocess")[-1]["values"]["methane"] > 39e4)
    assert plant.worst_error(("good", "uncertain")) < CLOSE


def test_a_valve_that_does_not_confirm_gives_no_value(plant):
    station = plant.set_up(stream=SWITCHED[:2])
    station.tables["actuator"][0]["move_timeout"] = 0.3
    station.write()
    plant.manifold.cause("stuck", "stream2")
    with station:
        assert "stream2" in plant.wait_for_alarm("actuator-failed", point="stream2")["message"]
        plant.next_good("stream1")
        assert {result["point"] for result in plant.journalled()} == {"stream1"}
        plant.manifold.cause("mend")
        plant.next_good("stream2")
        plant.wait_for_alarm("actuator-failed", active=False)
    assert plant.worst_error(("good", "uncertain")) < CLOSE


def test_a_failed_check_adjusts_nothing_until_it_is_accepted(plant, tmp_path):
    plant.manifold.pressure_kpa = 95
    cell = {"pressure": "pressure", "calibration_kpa": 101.325}
    span = SPAN | {"values": {"methane": 44}, "tolerance": {"methane": 1.2}, "unit": "%"}
    version = load_model(plant.model).version
    with plant.set_up(check=[ZERO, span], stale_after=2, cell=cell) as station:
        assert "has run yet" in station.command("validations", status=2).stderr
        outcome = station.command("validate", status=2).stderr
        assert "zero: passed" in outcome
        assert "span: failed" in outcome
        plant.wait_for_alarm("check-failed", point="span")
        eventually(lambda: "span has failed" in "".join(station.latest("cell1").get("reasons", [])))
        assert plant.worst_error(("good", "uncertain")) < CLOSE
        assert load_model(plant.model).version == version

        station.command("validations", "--accept", "--chart", tmp_path / "chart.html")
        assert load_model(plant.model).about["parent"] == version
        assert "span: methane" in (tmp_path / "chart.html").read_text("utf-8")
        assert "has had no zero" in station.command("validations", "--accept", status=2).stderr
        assert "passed" in station.ask("validate", check="span")
        assert plant.next_good()["values"]["methane"] == pytest.approx(363_000, abs=CLOSE)
        plant.wait_for_alarm("check-failed", active=False)
    assert "stale" not in plant.alarms_raised()


def test_a_bottle_that_is_connected_by_hand_needs_maintenance(plant):
    by_hand = {key: value for key, value in SPAN.items() if key != "position"}
    with plant.set_up(valves=False, check=[by_hand]) as station:
        with pytest.raises(InputError, match="maintenance on"):
            station.ask("validate")
        station.ask("maintenance", on=True)
        plant.switch("span")
        assert "span: passed" in station.ask("validate")


def test_maintenance_ends_a_check_and_rests_the_valves(plant):
    with plant.set_up(check=[SPAN | {"settle": 600}]) as station:
        asking = in_background(lambda: station.ask("validate"))
        eventually(lambda: plant.manifold.open_valves == {"span"})
        station.ask("maintenance", on=True)
        with pytest.raises(InputError, match="incomplete: maintenance has begun"):
            asking.result(60)
        assert plant.manifold.open_valves == {"stream1"}


@pytest.mark.parametrize("upset", ["reload", "instrument"])
def test_a_check_that_is_cut_short_returns_to_the_sample(plant, upset):
    with plant.set_up(check=[SPAN | {"settle": 4}]) as station:
        plant.next_good()
        asking = in_background(lambda: station.ask("validate"))
        eventually(lambda: plant.manifold.cell_ppm()["methane"] > 395_000)
        if upset == "reload":
            plant.set_up(check=[SPAN], interval=0.05).ask("reload")
        else:
            plant.ftir.faults.pending.append("disconnect")
        assert isinstance(asking.exception(60), InputError)
        plant.wait_for_alarm("check-incomplete")
        plant.next_good()
    assert plant.worst_error(("good", "uncertain")) < CLOSE


def test_files_scanned_in_maintenance_are_not_of_the_process(plant, tmp_path):
    laboratory = Laboratory(tmp_path, speed=100, interval=0.2)
    laboratory.manifold = plant.manifold
    with laboratory.build("opus-folder") as exporter:
        cell = {"name": "cell1", **exporter.settings(), "interval": 0.1, "models": ["gas.model"]}
        plant.station.write(instrument=[cell | {"sampling": {"settle": 2 * SETTLE}}])
        with plant.station as station:
            plant.next_good()
            station.ask("maintenance", on=True)
            plant.switch("span")
            eventually(lambda: plant.manifold.cell_ppm()["methane"] > 399_000)
            plant.switch("stream1")
            station.ask("maintenance", on=False)
            plant.next_good()
            assert station.ask("measure", id="grab")[0]["id"] == "grab"
    assert max(r["values"]["methane"] for r in plant.journalled("nonprocess")) > 380_000
    assert plant.worst_error(("good", "uncertain")) < CLOSE


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"stream": [{"name": "stream9"}]}, "has no position stream9"),
        ({"stream": SWITCHED, "valves": False}, "nothing can select"),
        (
            {"stream": [{"name": "a", "position": "span"}], "check": [SPAN]},
            "also a purge or bottle",
        ),
        ({"reference": {"position": "stream1"}}, "must rest at the sample"),
        ({"sampling": {"flow": "flwo"}}, "no reading 'flwo'"),
        ({"sampling": {"stream_number": "stream"}, "stream": SWITCHED}, "its own number"),
        ({"check": [SPAN | {"values": {}}]}, "give the bottle's methane"),
        ({"check": [ZERO | {"tolerance": {"argon": 1}}]}, "no live model gives 'argon'"),
        ({"check": [ZERO | {"unit": "kg"}]}, "are in kg"),
        ({"stream": SWITCHED, "points": {"a": "*"}}, "Remove points"),
    ],
)
def test_mistakes_in_the_sampling_system_are_named(plant, keys, message):
    with pytest.raises(InputError, match=message):
        load_station(plant.set_up(**keys).path)


def test_a_probe_opens_the_valves_link_and_moves_nothing(plant):
    printed = (
        plant.set_up(CONTACTS, stream=SWITCHED, check=[SPAN]).command("check", "--probe").stdout
    )
    assert "flow reads 1" in printed
    assert "it rests at stream1" in printed
    assert not plant.valves.writes
