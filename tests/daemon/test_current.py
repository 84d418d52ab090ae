"""No old value passes for the present, and no edit is an all-clear."""

import itertools
import json
import os
import shutil
import time
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from specvigil.analysis.model import load_model
from specvigil.analysis.training import train
from specvigil.config.station import InstrumentSettings
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.monitoring.drift import Drift
from specvigil.daemon.processing.pace import LONGEST_PAUSE, Pace
from specvigil.daemon.records import now
from specvigil.spectra.spectrum import Spectrum
from support.command import eventually
from support.mixtures import mixtures
from support.servers import Subscriber
from support.station import Station
from support.syrup import write_table
from support.web import WebStation

HIGH = {"name": "high", "instrument": "line", "value": "sugar", "kind": "high", "limit": 40}
NUMBERS = itertools.count(1)


def folder(tmp_path, model, **settings):
    (tmp_path / "in").mkdir(exist_ok=True)
    instrument = {"name": "line", "driver": "xds", "path": "in", "settle": 0.05, "interval": 0.05}
    return instrument | {"unit": "nm", "signal": "absorbance", "models": [model]} | settings


def scan(station, sugar, seconds_old=0, seed=None, **columns):
    """Export one spectrum, and wait until it has its result."""
    number, before = next(NUMBERS), station.counts()["results"]
    stated = [(now() - timedelta(seconds=seconds_old)).isoformat()]
    file = station.path.with_name(f"{number}.csv")
    columns = {name: [cell] for name, cell in columns.items()}
    write_table(file, [sugar], seed=seed or number, time=stated, **columns)
    file.rename(file.parent / "in" / file.name)
    eventually(lambda: station.counts()["results"] > before)
    station.ask("note", action="wait", detail="for the recorder", keep={})


def retained(mosquitto):
    with Subscriber(mosquitto.port) as late:
        late.client.publish("specvigil/end", "1")
        eventually(lambda: late.on("specvigil/end"))
    return {topic.removeprefix("specvigil/lab/line/") for topic, _ in late.messages}


def paced(ages):
    pace = Pace(InstrumentSettings(name="line", driver="xds", interval=0.1), True, {})
    measurements = [Measurement("line", now() - timedelta(seconds=age), Spectrum()) for age in ages]
    for measurement in measurements:
        pace.process(measurement)
    return pace, measurements


def test_patience_follows_the_pace_that_a_folder_has_shown():
    assert paced([1, 0])[0].patience() > 60
    assert paced([3, 2.5, 2, 1.5, 1, 0.5, 0])[0].patience(failed=True) == 5
    hourly = paced([3600 * hours for hours in range(6, -1, -1)])[0]
    assert hourly.patience() == pytest.approx(3 * 3600, abs=1)
    after_an_outage = paced([9e5, *range(100, -1, -10)])[0]
    assert after_an_outage.patience() == LONGEST_PAUSE


@given(st.lists(st.floats(-1e5, 1e7), min_size=1, max_size=30))
def test_no_file_is_current_for_longer_than_its_age_allows(ages):
    pace, measurements = paced(ages)
    last = measurements[-1]
    if not last.is_history:
        assert max(0, ages[-1]) + last.current_until - time.monotonic() <= pace.patience() + 1


def currency(monkeypatch, backlog, live):
    """Which of some live spectra, ten seconds apart and of these ages, are current."""
    clock = [now()]
    monkeypatch.setattr("specvigil.daemon.processing.pace.now", lambda: clock[0])
    pace, found = Pace(InstrumentSettings(name="line", driver="xds"), True, {}), []
    for wait, age in [*((0.01, age) for age in backlog), *((10, age) for age in live)]:
        clock[0] += timedelta(seconds=wait)
        measurement = Measurement("line", clock[0] - timedelta(seconds=age), Spectrum())
        pace.process(measurement)
        found.append(not measurement.is_history)
    return found


def test_a_clock_that_is_minutes_slow_gives_current_values_soon_after_a_start(monkeypatch):
    assert all(currency(monkeypatch, range(2000, 599, -10), [600, 601, 599.5] * 30)[-90:])
    assert not any(currency(monkeypatch, range(2000, 599, -10), []))
    assert not any(currency(monkeypatch, [], [3600] * 30))


def test_an_old_scan_is_history_from_the_first_start(tmp_path, syrup):
    instrument = folder(tmp_path, syrup.model, stale_after=2)
    with Station(tmp_path, instrument=[instrument], alarm=[HIGH]) as station:
        scan(station, 55, seconds_old=90 * 86400)
        stale = eventually(lambda: station.alarm("stale", active=True))
        assert "the last spectrum to arrive is from" in stale["message"]
        scan(station, 56, seconds_old=89 * 86400)
        assert station.alarm("stale")["active"]
        assert not (station.latest("line") or station.alarm("high")["active"])
        eventually(lambda: station.health("line") == "failure")
    assert [result["status"] for result in station.export()] == ["good", "good"]


def test_the_stale_alarm_names_a_clock_that_was_set_back(tmp_path, syrup):
    with Station(tmp_path, instrument=[folder(tmp_path, syrup.model, stale_after=2)]) as station:
        scan(station, 30)
        scan(station, 30, seconds_old=3600)
        eventually(lambda: "check the clock" in station.alarm("stale").get("message", ""))


def test_a_quick_instrument_that_dies_is_stale_within_seconds(tmp_path, syrup):
    with Station(tmp_path, instrument=[folder(tmp_path, syrup.model)]) as station:
        for seconds_old in (3, 2.5, 2, 1.5, 1, 0.5, 0):
            scan(station, 30, seconds_old)
        assert station.latest("line")["current"]
        eventually(lambda: station.alarm("stale", active=True))
        assert not station.latest("line")["current"]
        assert "[good, not current]" in station.command("status").stdout


def test_a_late_file_touches_neither_a_delay_nor_a_rate(tmp_path, syrup):
    rate = HIGH | {"name": "jump", "kind": "rate", "limit": 10}
    tables = {"alarm": [HIGH | {"delay": 600}, rate]}
    with Station(tmp_path, instrument=[folder(tmp_path, syrup.model)], **tables) as station:
        scan(station, 20)
        scan(station, 55, seconds_old=3600)
        assert not station.alarm("jump")["active"]
        scan(station, 55)
        assert (station.alarm("jump")["active"], station.alarm("high")["active"]) == (True, False)
        scan(station, 56, seconds_old=-3600)
        assert not station.alarm("high")["active"]


@pytest.mark.parametrize("then", ["restart", "restart in maintenance", "more maintenance"])
def test_a_late_file_from_any_earlier_maintenance_is_not_of_the_process(tmp_path, syrup, then):
    with Station(tmp_path, instrument=[folder(tmp_path, syrup.model)]) as station:
        times = [now()]
        station.ask("maintenance", on=True)
        times.append(now())
        if then != "restart in maintenance":
            station.ask("maintenance", on=False)
        if then == "more maintenance":
            station.ask("maintenance", on=True)
        else:
            station.kill()
            station.start()
        station.ask("maintenance", on=False)
        stated = [each.isoformat() for each in (*times, now())]
        write_table(tmp_path / "late.csv", [20, 55, 21], time=stated).rename(tmp_path / "in/a.csv")
        eventually(lambda: station.latest("line").get("id") == "s2")
    assert [result["id"] for result in station.export()] == ["s0", "s2"]


def test_a_frozen_detector_is_doubted_and_a_lasting_doubt_raises_an_alarm(tmp_path, syrup):
    instrument = folder(tmp_path, syrup.model, uncertain_after=0.2)
    with Station(tmp_path, instrument=[instrument]) as station:
        for _ in range(5):
            scan(station, 30, seed=7)
        assert (
            "frozen" in eventually(lambda: station.alarm("lasting-doubt", active=True))["message"]
        )
        scan(station, 30)
        eventually(lambda: station.alarm("lasting-doubt", active=False))
    statuses = [result["status"] for result in station.export()]
    assert statuses == ["good", "good", "uncertain", "uncertain", "uncertain", "good"]


def test_a_silent_sensor_that_results_depend_on_raises_an_alarm(
    tmp_path, syrup, mosquitto, subscriber
):
    sensors = {"kpa": {"topic": "kpa", "max_age": 0.5}, "c": {"topic": "c"}}
    plant = {"name": "plant", "driver": "sensors", "interval": 0.05, "sensors": sensors}
    line = syrup.instrument(loop=True, interval=0.05)
    line["cell"] = {"pressure": "kpa", "calibration_kpa": 100}
    with WebStation(tmp_path, instrument=[plant, line], mqtt={"url": mosquitto.url}) as station:

        def silent(*topics):
            for topic in topics:
                subscriber.client.publish(topic, "100")
            return station.alarm("sensor-silent").get("active")

        eventually(lambda: silent("c"))
        assert "depend on kpa" in "".join(station.request("/healthz").json()["faults"])
        eventually(lambda: not silent("c", "kpa"))


def test_a_reload_keeps_a_dead_point_stale_and_a_renamed_alarm_standing(tmp_path, syrup):
    instrument = folder(tmp_path, syrup.model, stale_after=1)
    with Station(tmp_path, instrument=[instrument], alarm=[HIGH]) as station:
        scan(station, 55, point="outlet")
        eventually(lambda: station.alarm("stale", point="outlet", active=True))
        station.write(alarm=[HIGH | {"name": "sugar-high"}])
        station.command("reload")
        for _ in range(2):
            scan(station, 20, point="inlet")
            assert station.alarm("stale", point="outlet")["active"]
            assert station.alarm("sugar-high", point="outlet")["active"]
            assert not (station.alarm("high") or station.alarm("stale", point=None))
            station.kill()
            station.start()


def test_retained_topics_follow_the_points(tmp_path, syrup, mosquitto):
    instrument = folder(tmp_path, syrup.model)

    def latest():
        return {topic for topic in retained(mosquitto) if topic.startswith("latest")}

    with Station(tmp_path, instrument=[instrument], mqtt={"url": mosquitto.url}) as station:
        scan(station, 10)
        station.write(instrument=[instrument | {"points": {"low": "s*"}}])
        station.command("reload")
        scan(station, 30)
        eventually(lambda: latest() == {"latest/sugar/low"})
        station.write(instrument=[instrument])
        station.command("reload")
        scan(station, 50)
        eventually(lambda: latest() == {"latest/sugar"})
    with station:
        last = station.latest("line")
        assert (last["values"]["sugar"], last["current"]) == (pytest.approx(50, abs=1), False)


def test_the_drift_alarm_quotes_the_true_size():
    drift = Drift()
    for share in [0.4] * 50 + [330] * 500:
        drift.update(share)
    assert "averages 330 times its limit" in drift.finding(raised=False)


def test_a_job_between_polls_brings_on_no_poll(tmp_path, syrup):
    with Station(tmp_path, instrument=[syrup.instrument(interval=3600)]) as station:
        eventually(lambda: station.latest("line"))
        station.ask("dry")
        station.ask("dry")
    assert len(station.export()) == 1


def test_malformed_commands_and_a_bare_zone_rule_do_not_end_the_daemon(tmp_path, syrup):
    instrument = syrup.instrument(schedule="0 3 * * *")
    del instrument["interval"]
    with Station(tmp_path, instrument=[instrument]).start(
        env=os.environ | {"TZ": "UTC0"}
    ) as station:
        for number, content in enumerate(["[1]", '{"name": {}}', '{"name": "shelve"}', "{"]):
            request = station.data_dir / "commands" / f"{number}.draft"
            request.write_text(content)
            request.rename(request.with_suffix(".ask"))
            eventually(request.with_suffix(".answer").exists)
            assert json.loads(request.with_suffix(".answer").read_text())["error"]
        assert station.status()["moving"]


def test_a_swap_is_tried_whatever_the_files_times_and_outlasts_its_own_death(tmp_path, syrup):
    model = shutil.copy(syrup.model, tmp_path)
    train(mixtures(), ["sugar"], "pls").save(foreign := tmp_path / "foreign.model")
    station = Station(tmp_path, instrument=[folder(tmp_path, model)])
    with station:
        scan(station, 30, seconds_old=-8 * 3600)
    with station:
        for _ in range(6):
            scan(station, 30)
        assert "gives no value" in station.command("swap", "sugar", foreign, status=2).stderr
        station.ask("expect-models")  # all that a swap does before it writes the file
        load_model(syrup.other).save(model)
        audit = ("--kind", "audit")
        version = load_model(syrup.other).version
        eventually(lambda: any(version in entry["detail"] for entry in station.export(*audit)))


@pytest.mark.parametrize(
    ("settings", "mistake"),
    [
        ({"driver": "usb2000-serial", "port": "COM1", "points": {"a": "a"}}, "does not name its"),
        ({"shadow_models": ["sugar.model"]}, "'sugar' stands 2 times"),
    ],
)
def test_check_refuses_what_could_not_run(tmp_path, syrup, settings, mistake):
    shutil.copy(syrup.model, tmp_path)
    instrument = syrup.instrument() if "driver" not in settings else {"name": "line"}
    station = Station(tmp_path, instrument=[instrument | settings])
    assert mistake in station.command("check", status=2).stderr
