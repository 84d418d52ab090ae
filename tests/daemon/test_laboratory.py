"""Laboratory checks at a running station, from the values to the corrected result."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specvigil.analysis.model import load_model
from specvigil.analysis.prediction import Prediction
from specvigil.analysis.training import train
from specvigil.common.errors import InputError
from specvigil.daemon.events import Result
from specvigil.daemon.history.laboratory import pairs as kept
from specvigil.daemon.history.laboratory.samples import read_samples, typed_sample
from specvigil.daemon.journal import format
from specvigil.daemon.journal.reader import JournalReader, Span
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.present import Present
from specvigil.daemon.publisher import Publisher
from specvigil.spectra.table import read_table
from support.browser import page  # noqa: F401
from support.command import eventually, json_lines
from support.paper import assert_whole_on_paper
from support.station import Station
from support.syrup import replay, write_table

LEVELS = np.random.default_rng(5).uniform(5, 45, 40)
ALARM = "laboratory-check"


@pytest.fixture(scope="module")
def trained(syrup, tmp_path_factory):
    path = tmp_path_factory.mktemp("laboratory") / "sugar.model"
    zeros = write_table(path.with_name("zeros.csv"), [0.0] * 3, seed=9)
    stated = {"unit": "nm", "signal": "absorbance", "target_units": {"sugar": "%"}}
    train([syrup.table, zeros], ["sugar", "grade"], "pls", **stated).save(path)
    return path


@pytest.fixture
def model(trained, tmp_path):
    return shutil.copy(trained, tmp_path / "sugar.model")


class Line(Station):
    """It measures each sample once, as `seen` would look, while the sample holds `true`."""

    def __init__(self, folder, model, true, seen, settings=None, columns=None, **tables):
        self.true = dict(zip((f"s{row}" for row in range(len(true))), true, strict=True))
        table = write_table(folder / "run.csv", list(seen), seed=4, **(columns or {}))
        super().__init__(folder, instrument=[replay(table, models=[model]) | (settings or {})])
        self.write(**tables)

    def start(self):
        before = len(self.export()) if self.data_dir.exists() else 0
        super().start()
        eventually(lambda: self.counts()["results"] == before + len(self.true))
        return self

    def enter(self, rows, *words):
        path = self.path.with_name("laboratory.csv")
        path.write_text("id,sugar\n" + "".join(f"s{n},{self.true[f's{n}']}\n" for n in rows))
        return self.report("--file", path, *words)

    def report(self, *words):
        return json_lines("laboratory", self.path, *words)[0]

    def alarmed(self):
        return self.alarm(ALARM).get("active", False)


@pytest.fixture
def delivered(mosquitto, subscriber, influx, database):
    """The servers' settings, and a check that the last version's true values reach both."""

    def check(line, model, rows):
        version = load_model(model).version
        with line:  # it plays the samples again
            topic, query = "specvigil/lab/line/result/sugar", "SELECT * FROM result"
            count = 2 * len(line.true)
            eventually(lambda: len({each["seq"] for each in subscriber.on(topic)}) == count)
            eventually(lambda: len(influx.query(query, database)) == count)
        by_mqtt = [
            r | r["values"] | {"sugar_status": r["statuses"]["sugar"]} for r in subscriber.on(topic)
        ]
        for results in (by_mqtt, influx.query(query, database)):
            found = {r["id"]: r for r in results if r["model_version"] == version}
            for name in (f"s{row}" for row in rows):
                assert found[name]["sugar"] == pytest.approx(line.true[name], abs=0.15)
                if line.true[name]:  # noise may take a zero just out of the calibrated range
                    assert found[name]["sugar_status"] == "good"

    check.servers = {
        "mqtt": {"url": f"mqtt://127.0.0.1:{mosquitto.port}"},
        "influx": {"url": influx.url, "bucket": database},
    }
    return check


def test_samples_are_found_by_their_ids_alone(tmp_path):
    ids = ["砂岩 1", 'a "b"', "007", "7", "a'); --", None]
    publisher = Publisher(Journal(tmp_path), Present("lab"))
    for id in ids:
        publisher.publish_result(Result("line", Prediction("good"), "sugar", id=id), None, None)
    publisher.release()
    publisher.journal.db.execute("UPDATE records SET body = '{' WHERE position = 6")
    publisher.journal.close()
    with JournalReader(tmp_path) as reader:
        for id in ids[:-1]:
            found = reader.records_of_samples("result", Span("line"), [id, "absent"])
            assert [record.body["id"] for record in found] == [id]


def test_a_second_drift_gets_its_whole_correction(tmp_path, model, delivered):
    true = LEVELS[:24]
    with Line(tmp_path, model, true, true + np.repeat([2, 4], 12), **delivered.servers) as line:
        assert line.enter(range(12), "--accept")["offset"] == pytest.approx(-2, abs=0.06)
        found = line.enter(range(12, 24), "--accept")
        assert (found["slope"], found["offset"]) == (1, pytest.approx(-2, abs=0.06))
    delivered(line, model, range(12, 24))


@pytest.mark.parametrize(("sound", "shifted"), [(29, 6), (20, 12)])
def test_a_shift_is_alarmed_and_corrected(tmp_path, model, delivered, sound, shifted):
    true = LEVELS[: sound + shifted]
    seen = true + np.repeat([0, 3], [sound, shifted])
    with Line(tmp_path, model, true, seen, **delivered.servers) as line:
        line.enter(range(sound))
        assert not line.alarmed()
        found = line.enter(range(sound, len(true)))
        assert (found["slope"], found["offset"]) == (1, pytest.approx(-3, abs=0.06))
        assert (found["since"], found["left_out"], found["unit"]) == (f"s{sound}", [], "%")
        assert "sugar is out of control" in line.alarm(ALARM)["message"]
        text = line.command("laboratory", "--accept").stdout
        assert "% high" in text and f"out of control: s{sound} (analyser" in text
        eventually(lambda: not line.alarmed())
        assert "no correction is needed" in line.report()["advice"]
        corrected = load_model(model).version
        line.command("rollback", "sugar")
        eventually(line.alarmed)
        line.command("rollback", "sugar", "--to", corrected)
    delivered(line, model, range(sound, len(true)))


def test_one_level_waits_for_a_zero_and_is_then_a_span(tmp_path, model, delivered):
    true = np.array([33.0] * 6 + [0, 50])
    with Line(tmp_path, model, true, true * 1.05, **delivered.servers) as line:
        assert "second level, or a zero" in line.enter(range(6))["advice"]
        assert "none to accept" in line.command("laboratory", "--accept", status=2).stderr
        found = line.enter([6], "--accept")
        assert (found["slope"], found["offset"]) == (pytest.approx(1 / 1.05, abs=0.002), 0)
    delivered(line, model, range(8))


def test_a_bias_is_not_scaled_by_the_cell(tmp_path, model, delivered):
    true, kpa = LEVELS[:8], np.linspace(78, 84, 8)
    cell = {"cell": {"pressure": "kpa", "calibration_kpa": 100, "range_kpa": [70, 110]}}
    seen = true * kpa / 100 + 3
    with Line(tmp_path, model, true, seen, cell, {"kpa": kpa}, **delivered.servers) as line:
        found = line.enter(range(8), "--accept")
        assert found["offset"] == pytest.approx(-found["bias"], abs=0.06)
        assert line.report()["bias"] == pytest.approx(0, abs=0.03)
    delivered(line, model, range(8))


def drop_spectra(station):
    db = format.connect(station.data_dir / format.FILE, "rw")
    db.execute("DELETE FROM spectra")
    return db


def test_every_value_is_kept_and_outlasts_its_spectrum(tmp_path, model, syrup):
    true = np.array([*LEVELS[:6], 80, 500])
    with Line(tmp_path, model, true, true + 2) as line:
        assert [r["statuses"]["sugar"] for r in line.export()[-2:]] == ["uncertain", "bad"]
    (tmp_path / "all.csv").write_text("id,sugar\nnone,1\ns7,500\n")
    assert "not entered" in line.command("laboratory", "--file", tmp_path / "all.csv").stderr
    found = line.enter(range(8))
    assert (found["pairs"], found["doubtful"]) == (6, ["s6", "s7"])
    rows = line.export("--kind", "laboratory")
    assert [bool(row["doubt"]) for row in rows] == [False] * 6 + [True] * 2

    drop_spectra(line).close()
    line.command("laboratory", "--accept")
    assert (line.report()["pairs"], round(line.report()["bias"], 1)) == (6, 0)
    line.command("swap", "sugar", retrained(syrup, tmp_path))
    assert (line.report()["pairs"], round(line.report()["bias"])) == (6, 2)


@pytest.mark.parametrize(("unit", "pairs"), [("ppm", 6), ("g/L", 0)])
def test_pairs_follow_a_model_into_another_unit(tmp_path, model, syrup, unit, pairs):
    with Line(tmp_path, model, LEVELS[:6], LEVELS[:6]) as line:
        line.enter(range(6))
    table = read_table(syrup.table).describe("nm", "absorbance")
    table.columns["sugar"] = [str(1e4 * each) for each in table.numbers("sugar").tolist()]
    train(table, ["sugar"], "pls", target_units={"sugar": unit}).save(model)
    found = line.report()
    assert found["pairs"] == pairs
    assert abs(found.get("bias", 0)) < 2000


def retrained(syrup, folder):
    table = read_table(syrup.table).describe("nm", "absorbance").take(range(70))
    train(table, ["sugar", "grade"], "pls", target_units={"sugar": "%"}).save(folder / "new.model")
    return folder / "new.model"


def test_pairs_of_the_first_release_follow_corrections_without_spectra(tmp_path, model):
    with Line(tmp_path, model, LEVELS[:5], LEVELS[:5] + 2) as line:
        line.enter(range(5))
    db = drop_spectra(line)
    db.execute("DELETE FROM state WHERE key LIKE '%/laboratory-%'")
    db.execute(
        "UPDATE state SET value = json_remove(CAST(value AS TEXT), '$.unit', '$.doubt', "
        "'$.half_width', '$.factor') WHERE key LIKE '%/laboratory/%'"
    )
    db.close()
    assert line.report("--accept")["offset"] == pytest.approx(-2, abs=0.1)
    assert (line.report()["pairs"], round(line.report()["bias"], 1)) == (5, 0)


def test_kept_spectra_make_room_for_newer_ones(tmp_path, model, monkeypatch):
    with Line(tmp_path, model, LEVELS[:5], LEVELS[:5]) as line:
        pass
    with JournalReader(line.data_dir) as reader:
        spectra = {str(number): each for number, each in reader.measurements(Span())}
    monkeypatch.setattr(kept, "MOST_KEPT", 2200)
    change = kept.keep_spectra({}, "line", spectra, {"1", "2", "3", "4"})
    numbers = {key[-1] for key, value in change.items() if value and "spectrum" in key}
    assert "4" in numbers and not numbers & {"1", "5"}
    assert not any(
        kept.keep_spectra({k: v for k, v in change.items() if v}, "line", {}, set()).values()
    )


def test_the_daemon_takes_values_and_classes(tmp_path, model):
    with Line(tmp_path, model, LEVELS[:6], [10, 12, 14, 40, 42, 44]) as line:
        time = line.export()[0]["time"]
        answer = line.ask("laboratory", time=time, values={"Sugar": "100000 ppm", "grade": "THIN"})
        assert "laboratory 10 %" in answer and "grade (pairs: 1): 1 agree" in answer
        with pytest.raises(InputError, match="decimal point"):
            line.ask("laboratory", sample="s1", values={"sugar": "1,5"})
        for sample in ("s3", "s4", "s5"):
            assert not line.alarmed()
            line.ask("laboratory", sample=sample, values={"grade": "thin"})
        assert "3 of the last 4" in line.alarm(ALARM)["message"]
        _, grade = json_lines("laboratory", line.path)
        assert grade["table"]["thin"] == {"thick": 3, "thin": 1}
        line.command("laboratory", "--forget", "s4")
        assert not line.alarmed()


def test_a_zero_gas_in_maintenance_is_paired_only_as_a_bottle(tmp_path, model):
    table = write_table(tmp_path / "zero.csv", [0.0] * 3)
    with Station(
        tmp_path, instrument=[replay(table, models=[model], interval=0.2, loop=True)]
    ) as s:
        s.ask("maintenance", on=True)
        [*_, zero] = eventually(lambda: s.status()["instruments"]["line"]["nonprocess"])
        words = ["--time", zero["time"], "--value", "sugar=0", "--within", "0.001"]
        assert "no value for it" in s.command("laboratory", *words, status=2).stderr
        assert (
            json.loads(s.command("laboratory", *words, "--bottle", "--format", "json").stdout)[
                "pairs"
            ]
            == 1
        )


def test_the_chart_has_dates_a_table_and_the_station(page, tmp_path, model):  # noqa: F811
    true = np.array([*LEVELS[:12], 80])
    # Stated times, so that the axis has the same ticks whenever the test runs.
    days = {"time": [f"2026-03-{day:02} 12:00" for day in range(2, 15)]}
    followed = {"driver": "folder", "path": tmp_path, "pattern": "run.csv", "settle": 0.05}
    with Line(tmp_path, model, true, true + 2, followed, days) as line:
        line.ask("laboratory", sample="s0", values={"grade": "<img src=x>"})
        line.enter(reversed(range(13)), "--chart", tmp_path / "chart.html")
    page.goto((tmp_path / "chart.html").as_uri())
    page.wait_for_selector(".scatterlayer .point")
    text = page.locator("body").inner_text()
    for words in ("lab, line: sugar", "% high", "in doubt: ", "<img src=x>", "Agreement"):
        assert words in text
    assert page.locator(".scatterlayer .point").count() == 26
    assert (
        page.evaluate("document.querySelector('.js-plotly-plot')._fullLayout.xaxis.type") == "date"
    )
    assert_whole_on_paper(page, tmp_path / "chart.pdf")
    assert text.index("s11") < text.index("s10")


def test_a_table_in_another_unit_is_converted_or_refused(trained, tmp_path):
    model, path = load_model(trained), tmp_path / "values.csv"
    path.write_text("id;Sugar (g/kg);Grade\na;125,5;Thick\nb;;\n")
    [sample] = read_samples(path, model, model.units)
    assert sample.values == {"sugar": pytest.approx(12.55), "grade": "thick"}
    path.write_text("id,sugar (g/L)\na,125\n")
    with pytest.raises(InputError, match="g/L cannot be converted to %"):
        read_samples(path, model, model.units)


@given(st.floats(-1e9, 1e9), st.text(max_size=8))
def test_a_typed_number_is_read_whole_or_refused(trained, number, text):
    model = load_model(trained)

    def read(typed):
        return typed_sample({"sugar": typed}, None, "a", None, model, model.units).values["sugar"]

    assert read(f" {number!r} %") == number
    try:
        assert read(text) == pytest.approx(float(text.strip().removesuffix("%")))
    except InputError as error:
        assert "sugar" in str(error)
