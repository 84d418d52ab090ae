"""A stated time is used or refused, and never dropped."""

import sys
import time
from datetime import UTC, date, datetime, timedelta

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specvigil.common.errors import InputError
from specvigil.spectra.options import ReadOptions
from specvigil.spectra.read import read_rows, read_spectra
from specvigil.spectra.times import parse_time, parse_times

AFTERNOON = datetime(2026, 3, 1, 14, 30).astimezone()


@pytest.fixture
def berlin(monkeypatch):
    if sys.platform == "win32":
        pytest.skip("a process cannot change its zone")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return tmp_path / "t.csv"

    return write


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-01T14:30", "2026/3/1 14:30", "2026.3.1 14:30:00", "2026年3月1日 14时30分",
        "2026年3月1日 星期日 下午2:30", "2026/3/1 下午 2:30:00", "２０２６／３／１ １４：３０",
        "01.03.2026 14:30", "1.3.26 14:30", "1.3.2026 14.30", "1 Mar 2026 2:30 PM",
        "March 1, 2026 2:30 p.m.", "01-Mar-26 14:30", "Sun Mar  1 14:30:00 2026", "20260301143000",
        "20260301T143000", "46082.6041667", "2026-03-01 2:30\u202fPM",
    ],
)  # fmt: skip
def test_spellings(text):
    assert parse_time(text) == AFTERNOON


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-01T06:30Z", "2026/3/1 14:30 +08:00", "2026/3/1 14:30 GMT+8", "1772346600",
        "2026-03-01 07:30 CET", "2026-03-01 01:30 UTC-5", "1772346600000",
    ],
)  # fmt: skip
def test_zones(text):
    assert parse_time(text) == datetime(2026, 3, 1, 6, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/03/2026 14:30", "day-first .2026-03-01. or month-first .2026-01-03"),
        ("26/03/01 14:30", "year-first"),
        ("14:30", "no whole date"),
        ("March 2026", "no whole date"),
        ("2026-02-30 10:00", "not a date"),
        ("2026-13-01 10:00", "not a date"),
        ("31/31/2026", "not a date"),
        ("2026-03-01 14:30 IST", "zone"),
        ("1900-01-01 00:00", "year 1900"),
        ("12", "not a date"),
        ("", "not a date"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_time(text)


def test_a_date_alone_is_midnight_unless_a_clock_is_needed():
    assert parse_time("2026/3/1") == datetime(2026, 3, 1).astimezone()
    with pytest.raises(InputError, match="no time of day"):
        parse_time("2026/3/1", need_clock=True)


def test_one_date_settles_its_column():
    assert parse_times(["1/3/2026 14:30", "", "13/3/2026 9:00"])[:2] == [AFTERNOON, None]
    assert parse_times(["3/1/26 2:30 PM", "3/13/26 9:00 AM"])[0] == AFTERNOON
    with pytest.raises(InputError, match="unlike"):
        parse_times(["13/3/2026", "3/13/2026"])


@pytest.mark.parametrize("minutes", [20, 60])
@pytest.mark.parametrize("direction", [1, -1])
def test_the_repeated_hour_follows_the_rows(berlin, minutes, direction):
    start = datetime(2026, 10, 24, 22, tzinfo=UTC)
    times = [start + timedelta(minutes=minutes * i) for i in range(14)][::direction]
    assert parse_times([f"{t.astimezone():%Y/%m/%d %H:%M}" for t in times]) == times


def test_a_lone_time_in_a_changed_hour_is_refused(berlin):
    with pytest.raises(InputError, match="came twice"):
        parse_time("2026-10-25 02:30")
    with pytest.raises(InputError, match="never came"):
        parse_time("2026-03-29 02:30")


@given(
    st.datetimes(datetime(2001, 1, 1), datetime(2060, 1, 1)),
    st.sampled_from(["%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%y-%m-%d %H:%M", "%d %b %Y %H:%M"]),
)
def test_a_time_is_right_or_refused(moment, form):
    try:
        found = parse_time(moment.strftime(form) + " +00:00")
    except InputError as error:
        assert "could be" in str(error)
    else:
        assert found == moment.replace(second=0, microsecond=0, tzinfo=UTC)


@given(st.text("0123456789/-.:, TZ+年月日时APMar", max_size=30))
def test_any_text_is_a_time_or_an_input_error(text):
    try:
        assert parse_time(text).utcoffset() is not None
    except InputError as error:
        assert str(error)


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("time", "2026/3/1 14:30"),
        ("Date,Time", "2026/3/1,2:30 PM"),
        ("日期,时间", "2026年3月1日,14:30:00"),
        ("date,time", "2026/3/1,2026/3/1 14:30"),
        ("Timestamp", "01.03.2026 14:30"),
        ("time (day first)", "01/03/2026 14:30"),
        ("date (mm/dd/yyyy),time", "03/01/2026,14:30"),
        ("time (UTC)", f"{AFTERNOON.astimezone(UTC):%Y-%m-%d %H:%M}"),
    ],
)
def test_a_table_gives_its_times(table, heading, cells):
    assert read_spectra(table(f"id,{heading},400,402\na,{cells},1,2\n"))[0].time == AFTERNOON


def test_an_open_order_is_refused_until_it_is_given(table):
    path = table("id,time,400,402\na,01/03/2026 14:30,1,2\n")
    with pytest.raises(InputError, match=r"column 'time'.*could be.*time \(day first\)"):
        read_spectra(path)
    assert read_spectra(path, ReadOptions(date_order="day-first"))[0].time == AFTERNOON


def test_a_duration_stays_a_reading(table):
    [spectrum] = read_spectra(table("id,time,400,402\na,12.5,1,2\n"))
    assert (spectrum.time, spectrum.readings) == (None, {"time": 12.5})


def test_midnight_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    times = [datetime(2026, 12, 1, 23), datetime(2026, 12, 2), date(2026, 12, 3)]
    for row in [["id", "time", 400, 402], *(["a", t, 1, 2] for t in times)]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    found = [s.time.replace(tzinfo=None) for s in read_spectra(tmp_path / "t.xlsx")]
    assert found == [*times[:2], datetime(2026, 12, 3)]


def test_bad_rows_are_reported_and_the_rest_are_read(table):
    when = "2026/3/1 14:30"
    path = table(
        f'id,time,400,402\na,{when},1,2\nb,{when},1\nc,{when},x,2\nd,soon,1,2\n"e,{when},1,2\n'
        f"f,{when},3,4\ng,{when},5,6"
    )
    rows = read_rows(path)
    assert [s.id for s in rows.spectra] == ["a", "f"] and rows.unfinished
    assert list(rows.problems) == [3, 4, 5, 6]
    assert all(f"t.csv: row {line}" in message for line, message in rows.problems.items())
    assert [s.id for s in read_rows(path, finished=True).spectra] == ["a", "f", "g"]
    assert read_rows(table("id,time,400,402\n")).spectra == []
