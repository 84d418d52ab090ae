"""The journal's summaries: what thinning keeps, which records are events, and making them anew."""

import gzip
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from specvigil.daemon.events import Health
from specvigil.daemon.journal.lookup import JournalLookup
from specvigil.daemon.journal.reader import Span
from specvigil.daemon.web import overview
from specvigil.daemon.web.event_list import Topic, list_events
from specvigil.daemon.web.trends import COLUMNS, trends
from support.web import Past

START = datetime(2026, 6, 1, tzinfo=UTC)
COUNT, PAUSE_AT = 12_000, 5 * overview.BLOCK  # the pause falls between two blocks
PEAK, TROUGH, DOUBTED, REFUSED, BRIEFLY_THICK = 3001, 7777, 4100, 9000, 6000


def at(number):
    return START + timedelta(seconds=number + 3600 * (number >= PAUSE_AT))


def summarise(data_dir):
    summariser = overview.Summariser(data_dir)
    while summariser.step():
        pass
    summariser.close()


def shown(data_dir, span):
    with JournalLookup(data_dir) as journal, overview.opened(data_dir) as db:
        found = trends(db, journal, span.instrument, span.values()[1:])
        found |= list_events(db, journal, span, get_args(Topic), 100)
    return found | {trace["name"]: trace for trace in found["traces"]}


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    folder, sugar = tmp_path_factory.mktemp("long"), np.random.default_rng(0).normal(20, 1, COUNT)
    sugar[[PEAK, TROUGH]] = 40, 5
    with Past(folder) as past:
        for number, value in enumerate(sugar.tolist()):
            status = {DOUBTED: "uncertain", REFUSED: "bad"}.get(number, "good")
            grade = "thick" if number == BRIEFLY_THICK else "thin"
            past.result(at(number), status, sugar=value, grade=grade)
    summarise(folder)
    return folder, sugar


@pytest.mark.parametrize("most_fine", [100, 0], ids=["fine", "coarse"])
def test_thinning_keeps_one_result_that_stands_out_and_the_pause(long, monkeypatch, most_fine):
    monkeypatch.setattr("specvigil.daemon.web.trends.MOST_FINE", most_fine)
    found = shown(long[0], Span("line"))
    sugar, grade = found["sugar"], found["grade"]
    assert found["thinned"] and len(sugar["time"]) < 700
    assert {40, 5} <= set(sugar["value"])
    assert sugar["position"][sugar["status"] != 0].tolist() == [DOUBTED + 1, REFUSED + 1]
    assert grade["position"][grade["value"].index("thick")] == BRIEFLY_THICK + 1
    begins = sugar["position"][(sugar["status"] == 0) & ~sugar["joined"]].tolist()
    column = (at(COUNT) - START).total_seconds() / COLUMNS  # a result a second
    assert any(PAUSE_AT < position <= PAUSE_AT + column for position in begins)
    assert len(begins) <= 4  # a line may also break at each of the two doubts


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, COUNT - 1), st.integers(0, COUNT - 1))
def test_any_span_shows_its_own_extremes_and_nothing_from_outside(long, one, other):
    (folder, values), (first, last) = long, sorted([one, other])
    sugar = shown(folder, Span("line", at(first), at(last)))["sugar"]
    numbers = sugar["position"] - 1
    assert (numbers[0], numbers[-1]) == (first, last)
    valued = numbers != REFUSED
    assert sugar["value"][valued].tolist() == values[numbers[valued]].tolist()
    if inside := [n for n in range(first, last + 1) if n != REFUSED]:
        assert {values[inside].min(), values[inside].max()} <= set(sugar["value"])
    assert len(numbers) == last - first + 1 or last - first >= 1000


def test_each_change_is_one_event_however_often_it_is_repeated(tmp_path):
    with Past(tmp_path) as past:
        for number in range(24):
            for state in ("normal", "unacknowledged", "unacknowledged"):
                past.alarm(at(number), state)
            past.publisher.publish(Health("line", "normal", [], 0, time=at(number)))
        for number, status in enumerate(["good", *["uncertain"] * 5, "bad", "good", "uncertain"]):
            past.result(at(100 + number), status, sugar=float(number))
        past.publisher.audit("someone", "models", "a -> b", "line")
        past.publisher.audit("someone", "dry", "not ours", "other")
    summarise(tmp_path)
    found = shown(tmp_path, Span("line"))
    counts = {topic: count for topic, count in found["totals"].items() if count}
    assert counts == {"alarm": 47, "doubt": 3, "model": 1}
    rises = [event["time"] for event in found["events"] if event["title"] == "sweet rose"]
    assert [*map(datetime.fromisoformat, rises)] == [at(number) for number in range(24)][::-1]
    assert [event["count"] for event in found["events"] if event["opens"]] == [1, 1, 5]


@pytest.mark.parametrize("mishap", ["replaced", "damaged", "deleted"])
def test_the_summaries_are_made_anew_when_they_cannot_be_trusted(tmp_path, long, mishap):
    shutil.copy(long[0] / overview.FILE, tmp_path)
    with Past(tmp_path) as past:
        past.result(START, "uncertain", sugar=1.0)
    if mishap == "damaged":
        (tmp_path / overview.FILE).write_bytes(b"nonsense" * 1000)
    elif mishap == "deleted":
        (tmp_path / overview.FILE).unlink()
    summarise(tmp_path)
    found = shown(tmp_path, Span("line"))
    assert (found["sugar"]["value"].tolist(), found["totals"]["doubt"]) == ([1.0], 1)


def test_what_the_journal_drops_leaves_the_summaries(tmp_path, long):
    shutil.copytree(long[0], tmp_path, dirs_exist_ok=True)
    with Past(tmp_path) as past:
        past.publisher.journal.db.execute("DELETE FROM records WHERE position <= 4500")
        past.result(at(COUNT), "good", sugar=20.0)
    summarise(tmp_path)
    found = shown(tmp_path, Span("line"))
    assert (found["sugar"]["position"][0] > 4500, found["totals"]["doubt"]) == (True, 1)
    with overview.opened(tmp_path) as db:
        assert db.execute("SELECT min(block) FROM summaries").fetchone() == (5 * overview.BLOCK,)


def test_a_journal_of_format_1_is_summarised(tmp_path, monkeypatch):
    monkeypatch.setattr(overview, "BLOCK", 2)
    sample = Path(__file__).parents[1] / "daemon" / "samples" / "journal-1.db.gz"
    (tmp_path / "journal.db").write_bytes(gzip.decompress(sample.read_bytes()))
    summarise(tmp_path)
    with JournalLookup(tmp_path) as journal:
        results = list(journal.records("result", Span()))
    assert results
    for name in {record.instrument for record in results}:
        found = shown(tmp_path, Span(name))
        drawn = {p for t in found["traces"] if t["kind"] == "result" for p in t["position"]}
        assert drawn == {record.position for record in results if record.instrument == name}
