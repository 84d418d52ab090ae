import pytest

from specvigil.common.errors import InputError
from specvigil.daemon.loading import load_station
from support.command import specvigil
from support.station import Station


def mistakes(folder, **tables):
    with pytest.raises(InputError) as refusal:
        load_station(Station(folder, **tables).path, secrets=True)
    return str(refusal.value)


def test_every_mistake_is_reported_at_once(tmp_path, syrup):
    (tmp_path / "junk.model").write_text("not a model")
    station = Station(
        tmp_path,
        station={"name": "rig 1,a=b\n"},
        instrument=[
            syrup.instrument(intervall=1),
            syrup.instrument(name="b", driver="xsd"),
            syrup.instrument(name="c", interval="fast", models=["absent.model"]),
            syrup.instrument(name="d", models=["junk.model"]),
            syrup.instrument(name="d"),
        ],
        alarm=[{"name": "a", "instrument": "nowhere", "value": "x", "kind": "high", "limit": 1}],
        mqtt={"url": "127.0.0.1"},
        influx={"url": "http://127.0.0.1:8086"},
    )
    message = station.command("check", status=2).stderr
    for words in (
        "station.toml",
        "[station] name",
        "Did you mean 'interval'?",
        "no driver 'xsd'",
        "'c' interval",
        "absent.model",
        "junk.model",
        "'d' stands 2 times",
        "no instrument 'nowhere'",
        "mqtt://HOST:1883",
        "[influx] bucket: missing",
    ):
        assert words in message


def test_a_sound_station_passes_and_is_probed(tmp_path, syrup):
    station = Station(tmp_path, instrument=[syrup.instrument()])
    assert "line: found 80 spectra" in station.command("check", "--probe").stdout
    assert not station.data_dir.exists()
    station.write(instrument=[syrup.instrument(unit="1/cm")])
    assert "sugar is bad" in station.command("check", "--probe", status=2).stderr


def test_the_probe_tries_the_servers(tmp_path, syrup, mosquitto, influx):
    servers = {"mqtt": {"url": mosquitto.url}, "influx": {"url": influx.url, "bucket": "absent"}}
    done = Station(tmp_path, instrument=[syrup.instrument()], **servers).command(
        "check", "--probe", status=2
    )
    assert "mqtt: answers" in done.stdout
    assert "Create the bucket" in done.stderr


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"value": "suger", "kind": "high", "limit": 1}, "no live model gives 'suger'"),
        ({"value": "sugar", "kind": "class", "classes": ["x"]}, "is a number"),
        ({"value": "grade", "kind": "class", "classes": ["runny"]}, "among thick, thin"),
        ({"value": "sugar", "kind": "high"}, "takes a limit"),
        ({"value": "sugar", "kind": "high", "limit": 9, "deadband": 100}, "whole range"),
        ({"value": "sugar", "kind": "low", "limit": 1, "name": "stale"}, "built-in"),
    ],
)
def test_an_alarm_that_could_never_be_raised_is_refused(tmp_path, syrup, rule, words):
    instrument = syrup.instrument(models=[syrup.model, syrup.grader])
    alarm = {"name": "a", "instrument": "line"} | rule
    assert words in mistakes(tmp_path, instrument=[instrument], alarm=[alarm])


@pytest.mark.parametrize(
    "login",
    [
        {"url": "mqtt://me:hunter2@127.0.0.1"},
        {"url": "mqtt://127.0.0.1", "username": "me", "password": "hunter2"},
        {"url": "mqtt://127.0.0.1", "username": "me", "password_env": "hunter2"},
    ],
)
def test_a_secret_in_the_file_is_refused_and_not_repeated(tmp_path, syrup, login):
    message = mistakes(tmp_path, instrument=[syrup.instrument()], mqtt=login)
    assert "[mqtt]" in message
    assert "hunter2" not in message


def test_what_would_only_fail_later_is_refused_now(tmp_path, syrup):
    (tmp_path / "token").write_text("“hunter2”", encoding="utf-8")
    influx = {"url": "http://127.0.0.1", "bucket": "b", "token_file": "token"}
    instrument = syrup.instrument(path="~nobody-at-all/x.csv")
    message = mistakes(
        tmp_path, instrument=[instrument], influx=influx, mqtt={"url": "mqtt://127.0..1"}
    )
    assert all(words in message for words in ("x.csv", "without quotes", "not a host"))
    assert "hunter2" not in message


@pytest.mark.parametrize(("schedule", "words"), [("0 6 * * 1", "by name"), ("0 0 31 4 *", "never")])
def test_a_schedule_that_would_surprise_is_refused(tmp_path, syrup, schedule, words):
    instrument = syrup.instrument(schedule=schedule)
    del instrument["interval"]
    assert words in mistakes(tmp_path, instrument=[instrument])


def test_a_model_that_the_signal_cannot_feed_is_refused(tmp_path, syrup):
    assert "needs absorbance" in mistakes(tmp_path, instrument=[syrup.instrument(signal="counts")])


def test_a_file_saved_by_notepad_reads_the_same(tmp_path, syrup):
    station = Station(tmp_path, instrument=[syrup.instrument()])
    clean = load_station(station.path).settings
    station.path.write_bytes(b"\xef\xbb\xbf" + station.path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_station(station.path).settings == clean


@pytest.mark.parametrize("text", [b"[station", b"\xff\xfe[\x00", b"", b"instrument = 3"])
def test_a_broken_file_is_named(tmp_path, text):
    (tmp_path / "s.toml").write_bytes(text)
    with pytest.raises(InputError, match=r"s\.toml"):
        load_station(tmp_path / "s.toml")


@pytest.mark.parametrize("command", ["run", "export"])
def test_an_absent_file_is_named(tmp_path, command):
    assert "s.toml" in specvigil(command, tmp_path / "s.toml", status=2).stderr
