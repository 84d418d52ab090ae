"""Changing models without stopping."""

import json
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest

from specvigil.analysis.model import load_model
from specvigil.analysis.training import train
from support.command import eventually, json_lines
from support.mixtures import mixtures
from support.station import Station
from support.syrup import replay, write_table


@pytest.fixture
def model(tmp_path, syrup):
    return shutil.copy(syrup.model, tmp_path)


def test_swap_and_rollback_under_load_lose_nothing(tmp_path, syrup, model, mosquitto, subscriber):
    old, new = (load_model(path).version for path in (syrup.model, syrup.other))
    instrument = syrup.instrument(models=[model], loop=True, interval=0.002)
    with Station(tmp_path, instrument=[instrument], mqtt={"url": mosquitto.url}) as station:
        station.command("swap", "sugar", syrup.other)
        eventually(lambda: station.latest("line")["model_version"] == new)
        assert "different kind" in station.command("swap", "sugar", syrup.grader, status=2).stderr
        station.command("rollback", "sugar")
        eventually(lambda: station.latest("line")["model_version"] == old)
        assert (
            f"has no earlier one. Name one of these, oldest first: {new}"
            in station.command("rollback", "sugar", status=2).stderr
        )
    results = station.export()
    assert [r["id"] for r in results] == [f"s{n % 80}" for n in range(len(results))]
    eventually(lambda: subscriber.on("specvigil/lab/line/result/sugar") == results)
    changes = [e["detail"] for e in station.export("--kind", "audit") if e["action"] == "models"]
    assert changes[1:] == [f"sugar {old} -> sugar {new}", f"sugar {new} -> sugar {old}"]


def test_a_swap_changes_only_the_model_and_only_to_one_that_works(tmp_path, syrup, model):
    rule = {"name": "any", "instrument": "line", "value": "sugar", "kind": "high", "limit": -1.0}
    instrument = syrup.instrument(models=[model], loop=True, interval=0.02)
    train(mixtures(), ["sugar"], "pls").save(foreign := tmp_path / "foreign.model")
    with Station(tmp_path, instrument=[instrument], alarm=[rule]) as station:
        eventually(lambda: station.alarm("any")["active"])
        before = station.latest("line")["model_version"]
        assert "the model needs 1000" in station.command("swap", "sugar", foreign, status=2).stderr
        assert load_model(model).version == before

        station.write(instrument=[instrument], alarm=[rule | {"limit": 900.0}])
        station.command("swap", "sugar", syrup.other)
        station.write(instrument=[instrument | {"intervall": 1}])
        station.command("rollback", "sugar")
        eventually(lambda: station.latest("line")["model_version"] == before)
        assert station.alarm("any")["active"]

        station.write(instrument=[instrument], alarm=[rule | {"limit": 900.0}])
        station.command("reload")
        eventually(lambda: not station.alarm("any")["active"])
    [entry] = [e for e in station.export("--kind", "audit") if e["action"] == "reload"]
    assert entry["detail"].endswith("toml; alarm line.any.limit from -1.0 to 900.0")


def test_replay_passes_over_results_whose_spectra_were_not_kept(tmp_path, syrup):
    with Station(tmp_path, instrument=[syrup.instrument()]) as station:
        eventually(lambda: station.counts()["results"] == 80)
    with closing(sqlite3.connect(station.data_dir / "journal.db")) as db, db:
        db.execute("UPDATE records SET spectrum = NULL WHERE spectrum <= 30")
    assert "differs from 50 live values" in station.command("replay", syrup.model).stdout


def test_a_bad_reload_leaves_the_station_running(tmp_path, syrup, model):
    instrument = syrup.instrument(models=[model], loop=True, interval=0.02)
    with Station(tmp_path, instrument=[instrument]) as station:
        (tmp_path / "sugar.model").write_bytes(b"half a file")
        station.process.send_signal(signal.SIGHUP)
        assert "sugar.model" in eventually(lambda: station.alarm("reload"))["message"]
        seq = station.latest("line")["seq"]
        eventually(lambda: station.latest("line")["seq"] > seq)

        station.command("rollback", "sugar")
        assert load_model(model).version == station.latest("line")["model_version"]
        station.write(instrument=[instrument | {"name": "second"}])
        station.command("reload")
        eventually(lambda: station.latest("second"))
        assert list(station.status()["instruments"]) == ["second"]
        assert not station.alarm("stale", instrument="line")
        assert not station.alarm("reload")["active"]

        station.write(mqtt={"url": "mqtt://127.0.0.1:1"})
        assert "needs a restart" in station.command("reload", status=2).stderr


def test_a_shadow_has_its_own_topics_and_replay_compares(tmp_path, syrup, mosquitto, subscriber):
    rule = {"name": "any", "instrument": "line", "value": "sugar", "kind": "high", "limit": 1e3}
    instrument = syrup.instrument(shadow_models=[syrup.other])
    tables = {"instrument": [instrument], "alarm": [rule], "mqtt": {"url": mosquitto.url}}
    with Station(tmp_path, **tables) as station:
        eventually(lambda: len(subscriber.on("specvigil/lab/line/shadow/other")) == 80)
    shadows, live = subscriber.on("specvigil/lab/line/shadow/#"), station.export()
    assert all(result["shadow"] for result in shadows)
    assert [result["seq"] for result in live] == list(range(1, 81))
    assert subscriber.on("specvigil/+/+/result/#") == live

    replayed = json_lines("replay", station.path, syrup.other)
    for again, shadow, then in zip(replayed, shadows, live, strict=True):
        assert again["values"] == pytest.approx(shadow["values"], abs=1e-4)
        assert again["live"] == then["values"]
    assert "sugar: differs from 80 live values" in station.command("replay", syrup.other).stdout


def test_laboratory_values_correct_a_bias(tmp_path, model):
    sugar = [15, 20, 30, 40, 25]
    table = write_table(tmp_path / "run.csv", sugar, seed=0)
    instrument = replay(table, models=[model])
    with Station(tmp_path, instrument=[instrument]) as station:
        eventually(lambda: station.counts()["results"] == 5)
        last = station.latest("line")
        station.command("laboratory", "--time", last["time"], "--value", "Sugar=270")
        station.command("laboratory", "--time", last["time"], "--value", "sugar=27")
        for words, cause in (
            (["--time", "01/02/2027 10:00", "--value", "sugar=1"], "day"),
            (["--time", "2020-01-01T10:00", "--value", "sugar=1"], "no value for it"),
            (["--sample", "s1", "--value", "sugar=1,5"], "decimal point"),
            (["--time", "2099-01-01T10:00", "--value", "sugar=1"], "yet to come"),
            (["--forget", "s9"], "no pair has the label"),
        ):
            assert cause in station.command("laboratory", *words, status=2).stderr
    (tmp_path / "lab.csv").write_text("id;sugar\ns0;17,0\ns1;22,0\ns2;32,0\ns3;42,0\n")
    words = ["--file", tmp_path / "lab.csv", "--chart", tmp_path / "c.html", "--format", "json"]
    check = json.loads(station.command("laboratory", *words, "--accept").stdout)
    assert (check["pairs"], check["bias"]) == (5, pytest.approx(-2, abs=0.1))
    assert (tmp_path / "c.html").stat().st_size
    assert load_model(model).about["parent"] == last["model_version"]
    values = [result["values"]["sugar"] for result in json_lines("predict", model, table)]
    assert values == pytest.approx([s + 2 for s in sugar], abs=0.3)

    def report(*words):
        found = json.loads(station.command("laboratory", "--format", "json", *words).stdout)
        return found["pairs"], round(found["bias"])

    assert report() == (5, 0)
    station.command("rollback", "sugar")
    assert load_model(model).version == last["model_version"]
    assert report() == (5, -2)
    assert report("--forget", "s2") == (4, -2)
    kept = station.export("--kind", "laboratory")
    assert [(pair["id"], pair["laboratory"]) for pair in kept] == [
        ("s0", 17), ("s1", 22), ("s3", 42), ("s4", 27),
    ]  # fmt: skip
    assert "sugar of s2 (analyser" in station.export("--kind", "audit")[-1]["detail"]
