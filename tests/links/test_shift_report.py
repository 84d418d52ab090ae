"""The shift report, on a journal whose true figures are known."""

import csv
import io
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from specvigil.analysis.prediction import Prediction
from specvigil.daemon.events import AlarmChange, Audit, CheckResult, Health, Result
from specvigil.daemon.history.shift import summarise
from specvigil.daemon.journal.reader import JournalReader, Span
from specvigil.daemon.journal.writer import Journal
from support.station import Station

START = datetime(2024, 3, 1, 6, tzinfo=UTC)
SPAN = ["--since", "2024-03-01T06:00Z", "--until", "2024-03-01T07:00Z"]
NAME = "=methane<script>"


def at(minute):
    return START + timedelta(minutes=minute)


def result(minute, value, status="good", **more):
    prediction = Prediction(status, values={NAME: value, "grade": "lean"}, units={NAME: "ppm"})
    return Result("cell1", prediction, "gas", "v1", time=at(minute), **more)


def alarm(minute, name, active, acknowledged=False):
    fields = (f"at minute {minute}", "normal", active, acknowledged, False, None)
    return AlarmChange("cell1", name, None, "high", *fields, time=at(minute))


def events():
    """Good until minute 30, doubted until 36, on span gas until 42, then good; down after 48."""
    for minute in (step / 6 for step in range(-60, 48 * 6)):
        checking = 36 <= minute < 42
        yield Health("cell1", "function_check" if checking else "normal", [], 0, time=at(minute))
        if checking:
            yield result(minute, 5000.0, purpose="span")
        elif 30 <= minute < 36:
            yield result(minute, 900.0, "uncertain")
        else:
            yield result(minute, 700.0 if minute < 0 else 100.0 if minute < 30 else 160.0)
    yield from (alarm(-20, "over", True), alarm(-10, "over", False), alarm(-5, "old", True))
    yield from (alarm(5, "high", True), alarm(6, "high", True), alarm(7, "high", True, True))
    yield from (alarm(9, "high", False, True), alarm(20, "high", True))
    check = ("bottle", "span", "gas", "v1", NAME, "failed", 4000.0, 100.0, 5000.0, "ppm", "high")
    yield CheckResult("cell1", *check, time=at(42))
    yield Audit("cell1", "operator", "acknowledge", "high", time=at(7))


def write_journal(folder, events):
    folder.mkdir()
    journal = Journal(folder)
    for event in events:
        journal.add(*event.series, event.time, event.body("lab"))
    journal.commit()
    journal.close()
    return folder


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    station = Station(tmp_path_factory.mktemp("shift"))
    write_journal(station.data_dir, events())
    return station


def test_a_stream_is_available_between_its_turns_and_not_in_an_outage(tmp_path):
    turns = [minute for minute in range(0, 60, 2) if not 20 < minute < 40]
    results = (result(turn + scan / 60, 1.0, point="inlet") for turn in turns for scan in range(5))
    with JournalReader(write_journal(tmp_path / "state", results)) as reader:
        shift = summarise(reader, Span(None, at(0), at(60)))
    assert shift.values[0].availability == pytest.approx(100 * 43 / 60, abs=0.5)


def test_the_table_has_the_true_figures(station):
    text = station.command("shift-report", *SPAN).stdout
    rows = list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))

    def section(name, *columns):
        return [[row[column] for column in columns] for row in rows if row["section"] == name]

    methane = rows[0]
    assert methane["name"] == f"'{NAME}"
    assert [float(methane[key]) for key in ("mean", "lowest", "highest")] == [110, 100, 160]
    assert methane["highest_time"].startswith("2024-03-01T06:42:00")
    assert [methane[key] for key in ("good", "uncertain", "bad")] == ["216", "36", "0"]
    assert float(methane["availability_pct"]) == pytest.approx(60, abs=0.6)
    assert section("class", "class", "good") == [["lean", "216"]]
    health = {name: float(share) for name, share in section("health", "name", "time_pct")}
    assert health == pytest.approx({"normal": 70, "function_check": 10, "not running": 20}, abs=1)
    spells = section("alarm", "name", "rose", "acknowledged", "cleared")
    assert [[name, *(time[11:16] for time in times)] for name, *times in spells] == [
        ["old", "", "", ""],
        ["high", "06:05", "06:07", "06:09"],
        ["high", "06:20", "", ""],
    ]
    assert section("check", "outcome", "measured") == [["failed", "5000.0"]]
    assert section("action", "who", "action") == [["operator", "acknowledge"]]


def test_the_page_holds_the_figures_and_keeps_names_as_text(station, tmp_path):
    station.command("shift-report", *SPAN, "--output", tmp_path / "shift.html")
    page = (tmp_path / "shift.html").read_text("utf-8")
    assert all(words in page for words in ("110 ppm", "lean 100%", "still standing", "5,000 ppm"))
    assert NAME not in page


def test_an_empty_span_says_so_and_a_wrong_one_is_refused(station, tmp_path):
    station.command("shift-report", "--output", tmp_path / "shift.html")
    assert "Nothing of the process" in (tmp_path / "shift.html").read_text("utf-8")
    assert "--since" in station.command("shift-report", "--since", "2999-01-01", status=2).stderr
    assert "web page" in station.command("shift-report", "--output", "a.csv", status=2).stderr


def test_the_daemon_can_make_it_without_scikit_learn():
    code = "import sys, specvigil.daemon.history.shift_report; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
