import os
import time
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from specvigil.analysis.prediction import Prediction
from specvigil.common.errors import InputError
from specvigil.config.station import AlarmRule
from specvigil.daemon.events import Result
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.monitoring.alarms import AlarmBook
from specvigil.daemon.monitoring.drift import Drift
from specvigil.daemon.monitoring.process_alarms import ProcessAlarms
from specvigil.daemon.monitoring.rules import Condition
from specvigil.daemon.present import Present
from specvigil.daemon.publisher import Publisher
from specvigil.daemon.records import local_time
from support.command import eventually
from support.servers import Subscriber
from support.station import Station
from support.syrup import replay, write_table

KEY = ("line", "a", None)


def at(seconds):
    return datetime.fromtimestamp(1.7e9 + seconds, UTC)


def raised(values, **rule):
    """For each value, one a second, whether the alarm stands. A tuple holds an uncertain value."""
    condition = Condition(AlarmRule(name="a", instrument="line", value="v", **rule))
    pairs = [(value[0], False) if isinstance(value, tuple) else (value, True) for value in values]
    return "".join("!" if condition.update(at(t), *pair) else "." for t, pair in enumerate(pairs))


def test_deadband():
    assert raised([9, 11, 9, 8.1, 7.9, 9], kind="high", limit=10, deadband=2) == ".!!!.."
    assert raised([11, 9, 11, 12.1], kind="low", limit=10, deadband=2) == ".!!."


def test_a_standing_alarm_quotes_the_latest_value_with_its_unit_and_time():
    rule = AlarmRule(name="a", instrument="i", value="v", kind="high", limit=10, deadband=2)
    condition, when = Condition(rule.model_copy(update={"unit": "%"})), local_time(at(0))
    assert condition.update(at(0), 30.123, True, (28, 32)) == f"v was 30.1 % at {when}, above 10 %"
    assert condition.update(at(0), 2, False).startswith(f"v was 2 % at {when}, but uncertain")
    assert condition.update(at(0), 9, True) == f"v was 9 % at {when}, within the deadband"


def test_delay_starts_again_only_after_a_good_value():
    assert raised([11, 11, 9, 11, 11, 11], kind="high", limit=10, delay=2) == ".....!"
    assert raised([11, (9,), 11], kind="high", limit=10, delay=2) == "..!"


def test_class():
    values = ["dry", ("wet",), ("dry",), "dry"]
    assert raised(values, kind="class", classes=["wet"]) == ".!!."


def test_rate_counts_both_ways_over_its_window():
    assert raised([0, 0, 0, 3, 3, 3, 0, 0, 0], kind="rate", limit=60, window=2) == "...!!.!!."
    assert raised([0, 0.9, 1.8, 2.7], kind="rate", limit=60, window=2) == "...."


@given(
    st.sampled_from(["high", "low", "rate"]),
    st.lists(st.tuples(st.floats(-100, 100), st.floats(-20, 20), st.booleans()), max_size=40),
)
def test_no_uncertain_value_clears_whatever_the_clock_does(kind, stream):
    rule = AlarmRule(name="a", instrument="i", value="v", kind=kind, limit=5, deadband=1, window=3)
    condition, standing = Condition(rule), False
    for moment, value, good in stream:
        before, standing = standing, bool(condition.update(at(moment), value, good))
        assert good or standing or not before
        assert standing or kind != "high" or value <= 5


@pytest.fixture(scope="module")
def publisher(tmp_path_factory):
    return Publisher(Journal(tmp_path_factory.mktemp("alarms")), Present("lab"))


@given(st.lists(st.sampled_from(["raise", "clear", "ack", "shelve", "unshelve", "restart"])))
def test_states(publisher, actions):
    publisher.journal.state.clear()
    book = AlarmBook(publisher)
    alarm, condition, unseen = book.declare(KEY, "high"), False, False
    for action in actions:
        if action in ("raise", "clear"):
            unseen |= action == "raise" and not condition
            condition = action == "raise"
            book.set(KEY, "high", "too high" if condition else None)
        elif action == "ack":
            book.acknowledge(alarm)
            unseen = False
        elif action == "restart":
            book = AlarmBook(publisher)
            assert list(book) == [alarm]
            [alarm] = book
        elif action == "shelve":
            book.shelve(alarm, 60)
        else:
            book.unshelve(alarm)
        assert alarm.active == condition
        assert alarm.event().alarming == (condition and alarm.state != "shelved")
        assert not (unseen and alarm.state in ("normal", "acknowledged"))


@pytest.mark.parametrize("held_by", [(2.0, "uncertain"), (9.0, "good")])
@pytest.mark.parametrize("restarted", [False, True])
def test_a_cleared_alarm_does_not_say_that_it_stands(publisher, held_by, restarted):
    def judge(second, value, status):
        prediction = Prediction(status, values={"v": value}, statuses={"v": status})
        alarms.apply(Result("tank", prediction, time=at(second)))

    rule = AlarmRule(name="full", instrument="tank", value="v", kind="high", limit=10, deadband=2)
    book = AlarmBook(publisher)
    alarms = ProcessAlarms("tank", book)
    alarms.follow([rule], [None])
    judge(0, 30.0, "good")
    judge(1, *held_by)
    if restarted:
        alarms = ProcessAlarms("tank", book)
        alarms.follow([rule], [None])
    judge(2, 1.0, "good")
    [alarm] = book.find("full", "tank", None)
    cause = f"v was 30 at {local_time(at(0))}, above 10"
    ending = f"active until v was 1 at {local_time(at(2))}"
    assert (alarm.active, alarm.message) == (False, ending if restarted else cause)


def test_a_shelf_ends_even_if_the_clock_goes_back(publisher, monkeypatch):
    publisher.journal.state.clear()
    book = AlarmBook(publisher)
    book.set(KEY, "high", "too high")
    [alarm] = book
    book.acknowledge(alarm)
    with pytest.raises(InputError, match="minutes"):
        book.shelve(alarm, 1e6)
    book.shelve(alarm, 0.01)
    monkeypatch.setattr(time, "time", lambda: 0)
    eventually(lambda: book.end_shelving() or alarm.state == "unacknowledged")


@pytest.mark.parametrize("usual", [0.4, 0.89])
def test_drift_is_found_before_the_limit_and_one_odd_sample_is_not_drift(usual):
    drift = Drift()
    for share in [usual] * 100 + [500]:
        drift.update(share)
    assert drift.finding(raised=False) is None
    for step in range(1000):
        drift.update(usual + step / 2000)
        if drift.finding(raised=False):
            break
    assert 0.8 < usual + step / 2000 < 1


def test_an_alarm_reaches_both_servers_and_outlasts_a_crash(
    tmp_path, syrup, mosquitto, influx, database
):
    table = write_table(tmp_path / "run.csv", [20, 50, 50])
    rule = {"name": "sweet", "instrument": "line", "value": "sugar", "kind": "high", "limit": 40}
    station = Station(
        tmp_path,
        instrument=[replay(table, models=[syrup.model])],
        alarm=[rule],
        mqtt={"url": mosquitto.url},
        influx={"url": influx.url, "bucket": database},
    )
    with station:
        eventually(lambda: station.alarm("sweet").get("state") == "unacknowledged")
        assert "sweet (line) high, unacknowledged" in station.command("status").stdout
        assert "is acknowledged" in station.command("acknowledge", "sweet").stdout
        station.kill()

        # A constant spectrum reads low, and must not pass for an all-clear.
        lines = table.read_text().splitlines()
        table.write_text(f"{lines[0]}\nflat,0,thin{',0.0' * 61}\n")
        station.start()
        assert eventually(lambda: station.latest("line"))["status"] != "good"
        assert station.alarm("sweet")["state"] == "acknowledged"
        with Subscriber(mosquitto.port) as late:
            assert eventually(lambda: late.on("specvigil/lab/line/alarm/sweet"))[-1]["active"]
        assert "is shelved" in station.command("shelve", "sweet", "--minutes", 5).stdout
        assert "no such alarm" in station.command("acknowledge", "sour", status=2).stderr
        station.ask("shelve", alarm="sweet", minutes=0)
        station.stop()

        write_table(table, [20])
        station.start()
        eventually(lambda: station.alarm("sweet").get("state") == "returned")
    states = influx.query("SELECT state FROM alarm WHERE \"name\" = 'sweet'", database)
    assert {"normal", "acknowledged", "shelved", "returned"} < {row["state"] for row in states}
    actions = [entry["action"] for entry in station.export("--kind", "audit")]
    assert actions == ["models", "acknowledge", "shelve", "unshelve"]


def test_stages_and_silence_are_followed_point_by_point(tmp_path, syrup, mosquitto, subscriber):
    low = [10] * 5 + [50] + [10] * 3 + [50] * 6
    sugar = [value for pair in zip(low, [10] * 15, strict=True) for value in pair]
    table = write_table(tmp_path / "run.csv", sugar, point=["Low 1", "mid"] * 15)
    points = {"low": "low*", "mid": "mid*", "top": "top*"}
    instrument = replay(table, models=[syrup.grader], points=points, stale_after=1)
    with Station(tmp_path, instrument=[instrument], mqtt={"url": mosquitto.url}) as station:
        eventually(lambda: station.alarm("stale", point="top").get("active"))
        eventually(lambda: station.health("line") == "failure")
    (event,) = eventually(lambda: subscriber.on("specvigil/lab/line/event/stage/#"))
    results = subscriber.on("specvigil/lab/line/result/grade/low")
    assert (event["point"], event["from"], event["to"]) == ("low", "thin", "thick")
    assert event["time"] == results[9]["time"], results


def test_neither_an_old_file_nor_a_stray_sample_touches_an_alarm(tmp_path, syrup):
    (tmp_path / "in").mkdir()
    instrument = {"name": "line", "driver": "xds", "path": "in", "settle": 0.05, "interval": 0.05}
    instrument |= {"unit": "nm", "signal": "absorbance", "points": {"a": "a"}}
    rule = {"name": "sweet", "instrument": "line", "value": "sugar", "kind": "high", "limit": 40}

    def export(number, sugar, point, days_old=0):
        file = write_table(tmp_path / f"{number}.csv", [sugar], seed=number, point=[point])
        os.utime(file, (time.time() - days_old * 86400,) * 2)
        file.rename(tmp_path / "in" / file.name)
        eventually(lambda: station.counts()["results"] == number)
        return [
            a["point"] for a in station.status()["alarms"] if a["name"] == "sweet" and a["active"]
        ]

    with Station(
        tmp_path, instrument=[instrument | {"models": [syrup.model]}], alarm=[rule]
    ) as station:
        export(1, 50, "a")
        export(2, 20, "a", days_old=30)
        assert export(3, 50, "standard") == ["a"]
        assert station.latest("line")["seq"] == 1
        export(4, 20, "a")
        eventually(lambda: not station.alarm("sweet")["active"])
    assert station.export()[1]["status"] == "good"


def test_what_was_removed_between_runs_leaves_no_retained_topic(tmp_path, syrup, mosquitto):
    rule = {"name": "sweet", "instrument": "line", "value": "sugar", "kind": "high", "limit": -9}
    station = Station(
        tmp_path, instrument=[syrup.instrument()], alarm=[rule], mqtt={"url": mosquitto.url}
    )
    with station:
        eventually(lambda: station.alarm("sweet").get("active"))
    station.write(instrument=[syrup.instrument(models=[syrup.other])], alarm=[])
    with station:
        eventually(lambda: station.latest("line"))
    with Subscriber(mosquitto.port) as late:
        late.client.publish("specvigil/end", "1")
        eventually(lambda: late.on("specvigil/end"))
    topics = {topic.removeprefix("specvigil/lab/line/") for topic, _ in late.messages}
    assert topics & {"latest/other", "latest/sugar", "alarm/sweet"} == {"latest/other"}
