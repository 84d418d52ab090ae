"""Whatever happens to the journal's files, the loss is counted and no number is reused."""

import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing, suppress
from itertools import pairwise
from pathlib import Path

import pytest

from specvigil.config.station import JournalSettings
from specvigil.daemon.history.backup import back_up
from specvigil.daemon.journal import format, retention
from specvigil.daemon.journal.reader import JournalReader, Span
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.records import now
from support.command import COMMAND, eventually
from support.journals import write_backlog
from support.sizes import size
from support.station import Station


def add_results(journal, count, padding=0):
    for _ in range(count):
        body = {"seq": journal.numbering.next(), "padding": "." * padding}
        journal.add("result", "i", "", now(), body)
    journal.commit()


def held(folder):
    with JournalReader(folder) as reader:
        return sum(1 for _ in reader.records("result", Span()))


@pytest.fixture
def killed(tmp_path):
    """A data directory as a kill leaves it, with 120 results that are all still in the log."""
    (tmp_path / "live").mkdir()
    journal = Journal(tmp_path / "live")
    for _ in range(120):
        add_results(journal, 1)
    shutil.copytree(tmp_path / "live", tmp_path / "state")
    journal.close()
    return tmp_path / "state"


def change_a_bit_of_the_log(folder):
    log = bytearray((folder / "journal.db-wal").read_bytes())
    log[len(log) // 4] ^= 1
    (folder / "journal.db-wal").write_bytes(log)


HARMS = {
    "a changed bit": change_a_bit_of_the_log,
    "no log": lambda folder: (folder / "journal.db-wal").unlink(),
    "emptied": lambda folder: (folder / "journal.db").write_bytes(b""),
    "deleted": lambda folder: [path.unlink() for path in folder.glob("journal*")],
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_journal_that_has_lost_its_end(killed, harm):
    HARMS[harm](killed)
    Journal(killed).db.close()  # a start that is killed before its first commit
    journal = Journal(killed)
    assert held(killed) < 120
    assert journal.counts["damaged_records"] == 120 - held(killed)
    assert f"{120 - held(killed)} records are lost" in journal.state[format.DAMAGE]
    assert journal.numbering.next() > 120
    journal.close()


def test_an_ordinary_kill_is_no_loss_and_leaves_no_gap(killed):
    journal = Journal(killed)
    assert (journal.went_back, journal.numbering.next()) == (False, 121)
    journal.close()


def test_a_lost_end_raises_its_alarm_once(tmp_path, killed, syrup):
    change_a_bit_of_the_log(killed)
    with Station(tmp_path, instrument=[syrup.instrument()]) as station:
        assert "are lost" in eventually(lambda: station.alarm("journal-damaged"))["message"]
        station.ask("acknowledge", alarm="journal-damaged")
        lost = station.counts()["damaged_records"]
    with station:
        assert station.alarm("journal-damaged")["state"] == "normal"
        assert station.counts()["damaged_records"] == lost > 0


@pytest.mark.parametrize("renames", range(6))
def test_a_salvage_that_is_killed_at_any_step_still_reports(tmp_path, monkeypatch, renames):
    journal = Journal(tmp_path)
    add_results(journal, 1000, padding=300)
    journal.close()
    os.truncate(tmp_path / "journal.db", 200_000)
    rename, left = Path.replace, iter(range(renames))

    def rename_until_killed(path, target):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return rename(path, target)

    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(Path, "replace", rename_until_killed)
        Journal(tmp_path).db.close()
    journal = Journal(tmp_path)
    (kept,) = tmp_path.glob("journal-damaged-*.db")
    assert kept.name in journal.state[format.DAMAGE]
    assert journal.counts["damaged_records"] == 1000 - held(tmp_path)
    assert journal.numbering.next() > 1000
    journal.close()


def test_a_backup_copied_over_a_killed_journal_is_not_mixed_with_its_log(tmp_path, killed):
    (tmp_path / "old").mkdir()
    add_results(journal := Journal(tmp_path / "old"), 7)
    journal.close()
    with JournalReader(tmp_path / "old") as reader:
        back_up(reader, tmp_path / "copy")
    shutil.copytree(tmp_path / "copy", killed, dirs_exist_ok=True)
    journal = Journal(killed)
    assert (held(killed), journal.went_back, journal.counts["damaged_records"]) == (7, True, 0)
    journal.close()


def test_backups_of_a_restored_journal_reuse_no_number_however_often_restored(tmp_path, killed):
    def restored(backup, name):
        journal = Journal(shutil.copytree(backup, tmp_path / name))
        journal.remember({format.BACKUP: None})
        add_results(journal, 3)
        journal.close()
        return journal.numbering.last

    def backup_of(folder):
        with JournalReader(folder) as reader:
            back_up(reader, folder / "copy")
        return folder / "copy"

    lasts = [120, restored(backup_of(killed), "a")]
    second = backup_of(tmp_path / "a")
    lasts += [restored(second, "b"), restored(second, "c"), restored(killed / "copy", "d")]
    assert all(later - 3 >= earlier for earlier, later in pairwise(lasts))
    assert lasts[-1] < 2**53  # which JavaScript and Prometheus still hold exactly


def test_an_unfinished_backup_does_not_look_like_one(tmp_path, killed, monkeypatch):
    def copy_and_look(path):
        copy(path)
        assert not list((tmp_path / "backups").rglob("journal.db"))

    (tmp_path / "backups" / ".copy.unfinished").mkdir(parents=True)
    with JournalReader(killed) as reader:
        copy = reader.back_up
        monkeypatch.setattr(reader, "back_up", copy_and_look)
        back_up(reader, tmp_path / "backups" / "copy")
    assert [path.name for path in (tmp_path / "backups").iterdir()] == ["copy"]
    assert held(tmp_path / "backups" / "copy") == 120


def test_a_drop_is_counted_and_alarmed_even_if_a_kill_follows_at_once(tmp_path, syrup):
    with Station(tmp_path, instrument=[syrup.instrument(models=[])]) as station:
        pass
    journal = Journal(station.data_dir)
    journal.open_cursor("mqtt")
    add_results(journal, 4000, padding=3000)
    records = journal.db.execute("SELECT count(*) FROM records").fetchone()[0]
    retention.Retention(journal, JournalSettings(max_size_mb=20)).make_room()
    dropped = records - journal.db.execute("SELECT count(*) FROM records").fetchone()[0]
    journal.db.close()
    with station:
        assert station.counts()["dropped_undelivered"] == dropped > 0
        assert eventually(lambda: station.alarm("records-lost"))["active"]


@pytest.mark.timeout(900)
def test_a_large_backlog_is_cut_down_while_the_daemon_answers(tmp_path, syrup):
    count, limit = size((50_000, 20), (1_000_000, 100))
    absent = {"url": "mqtt://127.0.0.1:1"}
    station = Station(
        tmp_path,
        instrument=[syrup.instrument(interval=3600)],
        mqtt=absent,
        journal={"max_size_mb": limit},
    )
    write_backlog(station, syrup, count)
    with station:
        began = answered = time.monotonic()
        longest = 0
        while not 0 < station.counts()["journal_bytes"] <= limit * 1e6:
            longest, answered = max(longest, time.monotonic() - answered), time.monotonic()
            assert station.status()["moving"]
        took = time.monotonic() - began
        assert eventually(lambda: station.alarm("records-lost"))["active"]
        dropped = station.counts()["dropped_undelivered"]
    assert (station.data_dir / "journal.db").stat().st_size <= limit * 1e6
    assert held(station.data_dir) + dropped == count + 1
    assert held(station.data_dir) > count / 10
    print(f"\n{count:,} results cut to {limit} MB in {took:.1f} s; answers within {longest:.1f} s")


def test_a_locked_journal_gets_its_own_cure_and_measuring_goes_on(tmp_path, syrup):
    station = Station(tmp_path, instrument=[syrup.instrument(loop=True, interval=0.02)])
    with station, closing(sqlite3.connect(station.data_dir / "journal.db", timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        message = eventually(lambda: station.alarm("journal"))["message"]
        seq = station.latest("line")["seq"]
        eventually(lambda: station.latest("line")["seq"] > seq + 20)
    assert "other program" in message
    seqs = [result["seq"] for result in station.export()]
    assert seqs == list(range(1, len(seqs) + 1))


def test_a_log_that_nobody_reads_stops_nothing(tmp_path, syrup):
    station = Station(tmp_path, instrument=[syrup.instrument(loop=True, interval=0.02)])
    unread, full = os.pipe()
    os.set_blocking(full, False)
    with suppress(BlockingIOError):
        while True:
            os.write(full, bytes(4096))
    os.set_blocking(full, True)
    station.path.with_suffix(".log").touch()
    station.process = subprocess.Popen([*COMMAND, "run", station.path], stderr=full)
    try:
        eventually(station.answers)
        station.ask("reload")  # which is logged by the thread that journals
        seq = station.counts()["results"]
        eventually(lambda: station.counts()["results"] > seq + 20)
        station.stop()
    finally:
        station.kill()
        os.close(unread)
        os.close(full)
