import os
import shutil
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specvigil.drivers.folders import exports, taken
from specvigil.simulators.exports import da_record, opus_file
from specvigil.spectra.read import read_spectra
from support.folders import Follower, append, own_clock  # noqa: F401

NOON = datetime(2026, 7, 1, 12)


def records(*numbers):
    return b"".join(
        da_record(n, f"s{n}", NOON + timedelta(seconds=n), np.full(4200, n / 8)) for n in numbers
    )


steps = st.tuples(
    st.integers(0, 30_000), st.sampled_from([0, 1, 2, 20]), st.integers(0, 3), st.booleans()
)


@given(st.lists(steps, max_size=8))
def test_however_a_file_grows_and_the_daemon_restarts_each_spectrum_comes_once(
    tmp_path_factory, steps
):
    path = tmp_path_factory.mktemp("vision")
    follower, data = Follower(path), records(*range(1, 7))
    for size, seconds, most, restart in steps:
        append(path / "a.da", data[:size])
        data = data[size:]
        follower.poll(seconds, most)
        if restart:
            follower.restart()
    append(path / "a.da", data)
    follower.poll(20)
    assert [(s.id, set(s.y)) for s in follower.spectra] == [(f"s{n}", {n / 8}) for n in range(1, 7)]


def test_a_file_that_never_rests_is_still_followed(tmp_path):
    follower = Follower(tmp_path)
    for number in range(1, 7):
        append(tmp_path / "a.da", records(number))
        follower.poll(1)
    assert [spectrum.id for spectrum in follower.spectra] == ["s1", "s2", "s3", "s4", "s5"]
    assert follower.poll() == ["s6"]


def test_a_copy_whose_size_is_set_before_its_data_is_not_read_early(tmp_path):
    follower, data = Follower(tmp_path), records(1, 2)
    for number, size in enumerate(range(2000, len(data), 4000)):
        (tmp_path / "a.da").write_bytes(data[:size].ljust(len(data), b"\0"))
        os.utime(tmp_path / "a.da", (number, number))
        follower.poll(1)
    (tmp_path / "a.da").write_bytes(data)
    follower.poll()
    assert [set(spectrum.y) for spectrum in follower.spectra] == [{1 / 8}, {2 / 8}]
    assert not follower.errors


@pytest.mark.parametrize(
    ("rewritten", "new"),
    [
        ((1, 2, 3), []),  # exported again
        ((1, 2, 3, 4), ["s4"]),
        ((3, 4), ["s4"]),  # old ones deleted
        ((1, 4, 5), ["s4", "s5"]),  # the last ones deleted
        ((7, 8, 9), ["s7", "s8", "s9"]),  # another file under the old name
    ],
)
def test_a_rewritten_file_gives_only_what_is_new(tmp_path, rewritten, new):
    follower = Follower(tmp_path)
    (tmp_path / "a.da").write_bytes(records(1, 2, 3))
    assert follower.poll() == ["s1", "s2", "s3"]
    (tmp_path / "a.da").write_bytes(records(*rewritten))
    os.utime(tmp_path / "a.da", (5, 5))
    assert follower.poll() == new


def test_a_share_that_is_empty_for_a_while_repeats_nothing(tmp_path):
    follower = Follower(tmp_path)
    (tmp_path / "a.da").write_bytes(records(1))
    assert follower.poll() == ["s1"]
    (tmp_path / "a.da").rename(tmp_path / "a.away")
    assert follower.poll() == []
    (tmp_path / "a.away").rename(tmp_path / "a.da")
    assert follower.poll() == []


@pytest.mark.parametrize("damage", [b"\x81" * 999, records(5)[:9000]], ids=["noise", "cut"])
def test_a_damaged_file_is_named_once_holds_up_nothing_and_is_read_once_mended(tmp_path, damage):
    follower = Follower(tmp_path)
    (tmp_path / "bad.da").write_bytes(damage)
    (tmp_path / "good.da").write_bytes(records(1))
    assert follower.poll() == ["s1"]
    assert follower.poll(20) == follower.poll(20) == []
    assert len(follower.errors) == 1
    assert "bad.da" in follower.errors[0]
    (tmp_path / "bad.da").write_bytes(records(2))
    assert follower.poll() == ["s2"]


def test_a_row_cut_inside_its_last_number_waits_for_its_end(tmp_path):
    follower = Follower(tmp_path, unit="nm", signal="absorbance")
    append(tmp_path / "a.csv", b"id,400,500,600\na,0.1,0.2,0.3\nb,0.4,0.5,0.6")
    assert follower.poll() == ["a"]
    append(tmp_path / "a.csv", b"78\nc,0.1,0.1,0.1")
    assert follower.poll() == ["b"]
    assert follower.spectra[-1].y[-1] == 0.678
    assert follower.poll(20) == ["c"]  # some programs write no last newline
    assert len({spectrum.time for spectrum in follower.spectra}) == 3


def test_spectra_in_columns_are_not_taken_while_their_rows_are_being_written(tmp_path):
    follower = Follower(tmp_path, unit="nm", signal="absorbance")
    for nm in range(400, 420, 2):
        append(tmp_path / "a.txt", f"{nm}\t0.1\t0.2\n".encode())
        assert follower.poll(1) == []
    follower.poll()
    assert {len(spectrum.x) for spectrum in follower.spectra} == {10}


def test_an_export_that_states_no_unit_is_not_guessed_at(tmp_path):
    follower = Follower(tmp_path)
    (tmp_path / "a.txt").write_text("400\t0.1\n402\t0.2\n404\t0.3\n")
    assert follower.poll(20) == []
    assert "Add `unit`" in follower.errors[0]


def test_the_time_is_the_files_in_the_zone_of_visions_computer(tmp_path):
    follower = Follower(tmp_path, timezone="Asia/Shanghai")
    (tmp_path / "a.da").write_bytes(records(1))
    follower.poll()
    assert follower.spectra[0].time == datetime(2026, 7, 1, 4, 0, 1, tzinfo=UTC)
    follower.keys["timezone"] = "Europe/Paris"
    follower.restart()
    append(tmp_path / "a.da", records(2))
    assert follower.poll() == ["s2"]


@pytest.mark.parametrize(("saved", "hour"), [(0, 0), (1, 1), (9, 0)])
def test_a_files_date_settles_the_hour_that_comes_twice(tmp_path, saved, hour):
    follower, night = Follower(tmp_path, timezone="Europe/Paris"), datetime(2026, 10, 25, 0, 30)
    (tmp_path / "a.da").write_bytes(da_record(1, "s", night.replace(hour=2), np.ones(4200)))
    modified = night.replace(hour=saved, second=5, tzinfo=UTC).timestamp()
    os.utime(tmp_path / "a.da", (modified, modified))
    follower.poll(20)
    assert follower.spectra[0].time.timestamp() == night.replace(hour=hour, tzinfo=UTC).timestamp()


def test_opus_files_come_oldest_first_and_only_when_whole(tmp_path):
    follower = Follower(tmp_path, "opus-folder", subfolders=True)
    (tmp_path / "day").mkdir()
    (tmp_path / "notes.txt").write_text("not a spectrum")
    data = opus_file("b", NOON.replace(tzinfo=UTC), np.linspace(0, 1, 4501))
    append(tmp_path / "day" / "b.10", data[:9000])
    assert follower.poll(3) == []
    append(tmp_path / "day" / "b.10", data[9000:])
    (tmp_path / "z.0").write_bytes(opus_file("z", NOON, np.ones(4501)))
    os.utime(tmp_path / "z.0", (5, 5))
    assert follower.poll() == ["z", "b"]
    assert follower.spectra[1].time == NOON.replace(tzinfo=UTC)
    assert follower.poll(20) == follower.errors == []


@pytest.mark.parametrize(("driver", "files"), [("xds", "foss/*.[dN]*"), ("opus-folder", "opus/*")])
def test_real_files_come_through_whole(shared, tmp_path, driver, files):
    expected = []
    for file in (shared / "vendor_files").glob(files):
        expected += read_spectra(shutil.copy(file, tmp_path))
    follower = Follower(tmp_path, driver)
    follower.poll()
    assert len(expected) > 5
    assert sorted(s.y.tobytes() for s in follower.spectra) == sorted(
        s.y.tobytes() for s in expected
    )


def test_a_removed_file_is_forgotten_only_after_long_and_not_for_an_empty_share(tmp_path):
    for number, name in enumerate("ab"):
        (tmp_path / f"{name}.da").write_bytes(records(number))
    follower = Follower(tmp_path)
    follower.poll()
    for name in "ab":
        (tmp_path / f"{name}.da").unlink()
    follower.poll(2 * taken.FORGET)
    (tmp_path / "b.da").write_bytes(records(1))
    assert follower.poll(taken.FORGET / 2) == []
    assert set(follower.journal) == {"a.da", "b.da"}
    follower.poll(taken.FORGET)
    assert set(follower.journal) == {"b.da"}


def test_only_the_end_of_a_long_da_file_is_read_even_after_a_restart(tmp_path, monkeypatch):
    (tmp_path / "a.da").write_bytes(records(*range(510)))
    follower = Follower(tmp_path)
    assert len(follower.poll()) == 510
    follower.restart()
    append(tmp_path / "a.da", records(510))
    starts, read_da = [], exports.read_da
    monkeypatch.setattr(exports, "read_da", lambda *a: starts.append(a[1]) or read_da(*a))
    assert follower.poll() == ["s510"]
    assert min(starts) == 509
    (tmp_path / "a.da").write_bytes(records(511, *range(511)))
    assert follower.poll() == ["s511"]
