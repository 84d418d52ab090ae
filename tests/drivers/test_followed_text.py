"""A followed text file is a set of spectra: each whole one is taken once."""

import os
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from specvigil.drivers.folders import listing, taken
from specvigil.simulators.exports import da_record, opus_file
from support.folders import Follower, append, own_clock, write  # noqa: F401

AXIS = range(400, 460, 2)
HEADER = "id," + ",".join(map(str, AXIS)) + "\n"


def following(path, journal=None, **keys):
    return Follower(path, "folder", journal, unit="nm", signal="absorbance", **keys)


def values(number):
    return [f"{value:.6f}" for value in np.random.default_rng(number).random(len(AXIS))]


def row(number):
    return f"r{number}," + ",".join(values(number)) + "\n"


def table(*numbers):
    return HEADER + "".join(map(row, numbers))


def export(number, channels=None):
    pairs = list(zip(AXIS, values(number), strict=True))[:channels]
    return "".join(f"{nm}\t{value}\n" for nm, value in pairs)


def test_new_rows_are_found_wherever_they_stand(tmp_path):
    follower = following(tmp_path)
    write(tmp_path / "a.csv", table(3, 2, 1))
    assert follower.poll() == ["r3", "r2", "r1"]
    write(tmp_path / "a.csv", table(5, 4, 3, 2, 1))
    assert follower.poll() == ["r5", "r4"]
    follower.restart()
    write(tmp_path / "a.csv", table(1, 6, 2, 7, 3, 4, 5))
    assert follower.poll() == ["r6", "r7"]


def test_a_newest_first_table_is_taken_oldest_first_at_its_own_times(tmp_path):
    text = "id,time,400,500\nb,1/3/2026 14:31,1,2\na,1/3/2026 14:30,3,4\n"
    write(tmp_path / "a.csv", text)
    undecided = following(tmp_path)
    assert undecided.poll(20) == []
    assert len(undecided.errors) == 1
    follower = following(tmp_path, date_order="day-first")
    assert follower.poll() == ["a", "b"]
    assert follower.spectra[0].time == datetime(2026, 3, 1, 14, 30).astimezone()


def test_a_bad_row_is_reported_once_and_the_rest_flow(tmp_path):
    follower = following(tmp_path)
    short = row(3)[:40] + "\n"
    write(tmp_path / "a.csv", table(1) + short)
    for number in (4, 5, 6):
        follower.poll(1)
        append(tmp_path / "a.csv", row(number).encode())
    follower.poll(1)
    write(tmp_path / "a.csv", table(7, 1) + short + row(4))
    follower.poll(20)
    assert [spectrum.id for spectrum in follower.spectra] == ["r1", "r4", "r5", "r6", "r7"]
    assert len(follower.errors) == 1
    assert "a.csv" in follower.errors[0]


def test_a_table_that_never_rests_and_cannot_be_used_is_reported(tmp_path):
    follower = Follower(tmp_path, "folder")
    write(tmp_path / "a.csv", HEADER)
    for number in range(15):
        append(tmp_path / "a.csv", row(number).encode())
        follower.poll(1)
    assert ["Add `unit`" in error for error in follower.errors] == [True]


@given(st.lists(st.tuples(st.integers(1, 700), st.sampled_from([1, 3, 20, 9000]), st.booleans())))
def test_wherever_and_however_long_a_tables_writer_pauses_its_whole_rows_are_taken(
    tmp_path_factory, steps
):
    path = tmp_path_factory.mktemp("in")
    follower, text, written = following(path), table(*range(6)), 0
    for size, seconds, restart in [*steps[:10], (len(text), 2, False)]:
        written += size
        write(path / "a.csv", text[:written])
        follower.poll(seconds)
        if seconds > 1:
            assert len(follower.spectra) >= text[:written].count("\n") - 1
        if restart:
            follower.restart()
    assert [list(s.y) for s in follower.spectra] == [list(map(float, values(n))) for n in range(6)]


@pytest.mark.parametrize(
    ("heading", "encoding", "decimal"),
    [("", "ascii", "."), ("Operator\t7\nScans\t16\nnm\tAbs\n", "utf-16", ",")],
)
def test_an_export_cut_at_any_place_gives_nothing_until_it_is_whole(
    tmp_path, heading, encoding, decimal
):
    def content(number):
        return heading + export(number).replace(".", decimal)

    follower = following(tmp_path)
    write(tmp_path / "first.txt", content(0).encode(encoding))
    assert len(follower.poll()) == 1
    follower.restart()
    text = content(1)
    for size in [*range(60), *range(len(text) - 30, len(text) - 1)]:
        write(tmp_path / "second.txt", text[:size].encode(encoding))
        assert follower.poll(3600) == [], size
    assert all("second.txt" in error for error in follower.errors)
    write(tmp_path / "second.txt", text[:-1].encode(encoding))  # some leave out the last line end
    follower.poll()
    assert [list(s.y) for s in follower.spectra[1:]] == [list(map(float, values(1)))]


@pytest.mark.parametrize("names", [["b", "c", "d", "e"], ["b"] * 4], ids=["kept", "overwritten"])
def test_a_lasting_shorter_range_is_reported_and_then_followed(tmp_path, names):
    follower = following(tmp_path)
    write(tmp_path / "a.txt", export(0))
    follower.poll()
    for number, name in enumerate(names, 1):
        write(tmp_path / f"{name}.txt", export(number, 20))
        follower.poll(20)
    first_values = [spectrum.y[0] for spectrum in follower.spectra[1:]]
    kept = range(1, 5) if len(set(names)) > 1 else (3, 4)
    assert first_values == [float(values(number)[0]) for number in kept]
    assert "20 of the usual 30 channels" in follower.errors[0]
    assert "now have 20 channels" in follower.errors[-1]
    follower.restart()
    write(tmp_path / "f.txt", export(9, 20))
    assert follower.poll() == ["f"]


def test_a_writer_that_always_pauses_at_one_place_teaches_no_short_axis(tmp_path):
    follower = following(tmp_path)
    for number in range(6):
        write(tmp_path / f"{number}.txt", export(number, 20))
        follower.poll(20)
        write(tmp_path / f"{number}.txt", export(number))
        follower.poll()
    # Nothing can tell that the very first one is not whole.
    assert [len(spectrum.x) for spectrum in follower.spectra] == [20] + [30] * 6


def test_a_renamed_or_copied_file_is_not_taken_again_even_long_after(tmp_path):
    follower = following(tmp_path)
    write(tmp_path / "a.txt", export(1))
    write(tmp_path / "a.csv", table(2, 3))
    assert len(follower.poll()) == 3
    (tmp_path / "a.txt").rename(tmp_path / "checked.txt")
    (tmp_path / "a.csv").rename(tmp_path / "checked.csv")
    assert follower.poll() == follower.poll(2 * taken.FORGET) == []
    follower.poll(2 * taken.FORGET)
    assert set(follower.journal) == {"checked.txt", "checked.csv"}
    follower.restart()
    write(tmp_path / "copy.csv", table(3, 4, 2))
    assert follower.poll() == ["r4"]


def test_equal_values_are_separate_measurements_at_other_times_or_in_other_rows(tmp_path):
    follower = following(tmp_path)
    for second in range(3):
        time = datetime(2026, 7, 1, 12, 0, second, tzinfo=UTC)
        write(tmp_path / f"gas.{second}", opus_file("gas", time, np.ones(4501)))
    follower.keys |= {"unit": None}
    follower.restart()
    assert follower.poll() == ["gas"] * 3
    follower = following(tmp_path, pattern="*.csv")
    write(tmp_path / "a.csv", table(1, 1))
    assert follower.poll() == ["r1", "r1"]
    write(tmp_path / "a.csv", table(1, 1, 1))
    assert follower.poll() == ["r1"]


actions = st.tuples(
    st.sampled_from(["add", "add", "shuffle", "trim", "rename", "copy", "remove", "restart"]),
    st.randoms(use_true_random=False),
    st.sampled_from([0, 1, 2, 20]),
    st.sampled_from([0, 1, 3, 1000]),
)


@settings(max_examples=100)
@given(st.lists(actions, max_size=25))
def test_through_any_edits_and_kills_each_row_that_stays_is_taken_exactly_once(
    tmp_path_factory, actions
):
    path = tmp_path_factory.mktemp("in")
    follower, files, count = following(path), {}, 0
    for step, (action, random, seconds, most) in enumerate(actions):
        name = random.choice([*files, f"{step}.csv"])
        rows = files.setdefault(name, [])
        if action == "add":
            for _ in range(random.choice([1, 2, 40])):
                rows.insert(random.randint(0, len(rows)), count := count + 1)
        elif action == "shuffle":
            rows.reverse()
        elif action == "trim":
            del rows[: len(rows) // 2]
        write(path / name, table(*rows))
        if action in ("rename", "copy"):
            files[f"{step}-again.csv"] = rows.copy()
            write(path / f"{step}-again.csv", table(*rows))
        if action in ("rename", "remove"):
            (path / name).unlink()
            del files[name]
        if action == "restart":
            follower.restart()
        follower.poll(seconds, most)
    follower.poll()
    follower.poll()
    ids = [spectrum.id for spectrum in follower.spectra]
    assert len(ids) == len(set(ids))
    assert {f"r{number}" for rows in files.values() for number in rows} <= set(ids)
    follower.restart()
    assert follower.poll() == follower.errors == []


def test_the_saved_state_is_small_for_each_row_and_bounded_for_an_overwritten_file(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(taken, "MOST_GONE", 500)
    follower = following(tmp_path)
    for first in range(0, 10_000, 2000):
        rows = "".join(f"{number},1\n" for number in range(first, first + 2000))
        write(tmp_path / "a.csv", f"id,400,500\n{rows.replace(',', ',0.5,')}")
        assert len(follower.poll()) == 2000
        follower.poll(taken.FORGET / 50)
    follower.poll(taken.FORGET / 50)
    assert max(len(spectrum.bookmark[1]) for spectrum in follower.spectra) < 700
    assert sum(map(len, follower.journal.values())) < 21 * 2600
    follower.restart()
    write(tmp_path / "b.csv", (tmp_path / "a.csv").read_text())
    assert follower.poll() == []


# What release 0.1.0 journalled after it had taken all of OLD_FILES and two records of a .da file.
OLD_MARKS = {
    "a.da": '[2, "65519bb6e2af0069", "3531acd0d50852a9", 1782907202.0, "34048 5000000000"]',
    "dated.csv": '[2, "91ead7708e26ae51", "d8018c0efa3f2702", null, "80 5000000000"]',
    "log.csv": '[3, "fddd035dcb5d92ae", "1371360966781554", null, "57 5000000000"]',
    "scan.txt": '[1, "51d07d51b2b80c0b", "51d07d51b2b80c0b", null, "24 5000000000"]',
    "unnamed.csv": '[2, "f88b009006accf76", "9b12acc24165febd", null, "36 5000000000"]',
}
OLD_FILES = {
    "log.csv": "id,400,500,600\na,0.1,0.2,0.3\nb,0.2,0.2,0.3\nc,0.3,0.2,0.3\n",
    "unnamed.csv": "400,500,600\n1.1,0.2,0.3\n1.2,0.2,0.3\n",
    "dated.csv": "id,time,400,500,600\nd,2026/3/21 14:30,2.1,0.2,0.3\n"
    "f,2026/3/21 14:31,2.2,0.2,0.3\n",
    "scan.txt": "400\t3.1\n500\t0.2\n600\t0.3\n",
}
NEW_ROWS = {
    "log.csv": "new,7,0.2,0.3\n",
    "unnamed.csv": "8,0.2,0.3\n",
    "dated.csv": "e,2026/3/21 14:32,9,0.2,0.3\n",
}


def da_file(*numbers):
    noon = datetime(2026, 7, 1, 12)
    return b"".join(
        da_record(n, f"s{n}", noon + timedelta(seconds=n), np.full(4200, n / 8)) for n in numbers
    )


@pytest.mark.parametrize("edit", ["none", "appended", "new first", "after the upgrade"])
def test_an_upgrade_neither_repeats_nor_loses_a_row(tmp_path, edit):
    for name, content in (OLD_FILES | {"a.da": da_file(1, 2)}).items():
        write(tmp_path / name, content)
        os.utime(tmp_path / name, (5, 5))
    follower = following(tmp_path, dict(OLD_MARKS))
    if edit == "after the upgrade":
        assert follower.poll() == []
        follower.restart()
        (tmp_path / "scan.txt").rename(tmp_path / "renamed.txt")
    if edit != "none":
        write(tmp_path / "a.da", da_file(1, 2, 3))
        for name, new in NEW_ROWS.items():
            header, *rows = OLD_FILES[name].splitlines(keepends=True)
            if edit == "after the upgrade":
                rows.reverse()
            rows.insert(len(rows) if edit == "appended" else 0, new)
            write(tmp_path / name, header + "".join(rows))
    for _ in range(6):  # with a kill after each spectrum
        follower.poll(most=1)
        follower.restart()
    assert [s.y[0] for s in follower.spectra] == ([] if edit == "none" else [3 / 8, 7, 8, 9])
    assert not any(value.startswith("[") for value in follower.journal.values())
    assert follower.errors == []


def test_in_a_large_folder_new_and_growing_files_are_seen_at_once_and_old_ones_in_turn(
    tmp_path, monkeypatch
):
    for number in range(1000):
        write(tmp_path / f"{number}.csv", HEADER)
    follower = following(tmp_path)
    follower.poll()
    looks, version_of = [], listing.version_of
    monkeypatch.setattr(listing, "TURN_SHARE", 0)
    monkeypatch.setattr(listing, "version_of", lambda path: looks.append(path) or version_of(path))
    follower.poll(1)
    assert len(looks) < 2 * 250
    write(tmp_path / "999.csv", table(1))
    write(tmp_path / "new.csv", table(2))
    assert follower.poll() == ["r1", "r2"]
    write(tmp_path / "3.csv", table(3))
    assert [found for _ in range(7) for found in follower.poll()] == ["r3"]


def test_a_share_whose_folders_keep_their_dates_is_still_followed(tmp_path):
    (tmp_path / "day").mkdir()
    os.utime(tmp_path / "day", (5, 5))
    follower = following(tmp_path, subfolders=True)
    follower.poll(20)
    write(tmp_path / "day" / "a.csv", table(1))
    os.utime(tmp_path / "day", (5, 5))
    assert follower.poll(20) + follower.poll() == ["r1"]
    (tmp_path / "day").rename(tmp_path / "archive")
    append(tmp_path / "archive" / "a.csv", row(2).encode())
    assert follower.poll() == ["r2"]


def test_an_unreadable_subfolder_is_named_and_stops_nothing_else(tmp_path, monkeypatch):
    for number, name in enumerate(["locked", "open"]):
        (tmp_path / name).mkdir()
        write(tmp_path / name / "a.csv", table(number))
    listdir = os.listdir

    def refusing(path):  # permissions do not bind root, as whom tests may run
        if path.endswith("locked/"):
            raise PermissionError(13, "Permission denied")
        return listdir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "listdir", refusing)
        follower = following(tmp_path, subfolders=True)
        assert follower.poll() == ["r1"]
        assert "locked: Permission denied" in follower.driver.advice()
    assert follower.poll() == ["r0"]
    assert follower.driver.advice() is None


def test_a_file_that_holds_no_spectra_is_named_and_gives_none(tmp_path):
    write(tmp_path / "notes.txt", "Lamp changed\nby the night shift\non Monday\n")
    write(tmp_path / "photo.jpg", b"\xff\xd8")
    follower = following(tmp_path)
    assert follower.poll(20) == []
    assert ["notes.txt" in error for error in follower.errors] == [True]
