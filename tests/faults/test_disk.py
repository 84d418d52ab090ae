"""A journal that is full, cannot be written, or is damaged."""

import random
import resource
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing

import numpy as np
import pytest

from specvigil.config.station import JournalSettings
from specvigil.daemon.journal.format import pack_measurement
from specvigil.daemon.journal.reader import JournalReader, Span
from specvigil.daemon.journal.retention import Retention
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.records import now
from specvigil.spectra.spectrum import Spectrum
from support.command import eventually
from support.sizes import LONG, size, usage
from support.station import Station

WIDE = Spectrum(np.arange(5000.0), np.ones(5000))


def fill(journal, count, spectrum=WIDE, padding=0):
    for _ in range(count):
        stored = spectrum and journal.add_spectrum(
            "i", now(), pack_measurement(Measurement("i", now(), spectrum))
        )
        body = {"seq": journal.numbering.next(), "padding": "." * padding}
        journal.add("result", "i", "", now(), body, stored)
    journal.commit()


def held(folder):
    with JournalReader(folder) as reader:
        seqs = [record.body["seq"] for record in reader.records("result", Span())]
        return seqs, [number for number, _ in reader.measurements(Span())]


def test_old_spectra_go_first_and_undelivered_results_last(tmp_path):
    journal = Journal(tmp_path)
    journal.open_cursor("mqtt")
    retention = Retention(journal, JournalSettings(max_size_mb=20))
    journal.add("audit", "i", "", now(), {})
    fill(journal, 700)
    journal.confirm("mqtt", 501, {3: "refused"}, [])
    journal.commit()
    retention.make_room()
    seqs, spectra = held(tmp_path)
    assert seqs == list(range(1, 701))
    assert spectra == list(range(journal.counts["dropped_spectra"] + 1, 701))
    assert 300 < len(spectra) < 500

    while not journal.counts["dropped_undelivered"]:
        before = held(tmp_path)
        fill(journal, 100, None, padding=3000)
        retention.make_room()
    assert before[0][:2] == [2, 501]
    seqs, spectra = held(tmp_path)
    assert not spectra
    assert seqs == list(range(seqs[0], journal.numbering.last + 1))
    counts = journal.counts
    assert counts["dropped_records"] + counts["dropped_undelivered"] == seqs[0] - 1
    assert (counts["dropped_spectra"], journal.cursors["mqtt"].set_aside) == (700, 0)
    with JournalReader(tmp_path) as reader:
        assert len(list(reader.records("audit", Span()))) == 1


def test_age_spares_what_is_undelivered(tmp_path):
    journal = Journal(tmp_path)
    journal.open_cursor("mqtt")
    limits = JournalSettings(keep_days=10, keep_spectra_days=1)

    def after(days):
        journal.remember({"seconds_run": days * 86400})
        Retention(journal, limits).expire()
        return held(tmp_path)

    fill(journal, 4)
    after(0)
    fill(journal, 1)
    journal.confirm("mqtt", 2, {}, [])
    assert after(0.9) == ([1, 2, 3, 4, 5], [1, 2, 3, 4, 5])
    assert after(1.5) == ([1, 2, 3, 4, 5], [5])
    assert after(20) == ([3, 4, 5], [])


def test_results_go_out_while_nothing_can_be_written(tmp_path, syrup, mosquitto, subscriber):
    instrument = syrup.instrument(loop=True, interval=0.01)
    station = Station(tmp_path, instrument=[instrument], mqtt={"url": mosquitto.url})

    def seqs():
        return [result["seq"] for result in subscriber.on("specvigil/lab/line/result/sugar")]

    def limit_files(size):
        resource.prlimit(station.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def run_full():
        limit_files(4096)
        eventually(lambda: station.alarm("journal").get("active"))
        eventually(
            lambda: (subscriber.on("specvigil/lab/daemon/alarm/journal") or [{}])[-1].get("active")
        )
        count = len(seqs())
        eventually(lambda: len(seqs()) > count + 20)

    with station:
        eventually(seqs)
        run_full()
        limit_files(resource.RLIM_INFINITY)
        eventually(lambda: not station.alarm("journal")["active"])
        assert station.counts()["dropped_spectra"] >= 20
        last = seqs()[-1]
        assert held(station.data_dir)[0][:last] == list(range(1, last + 1))
        run_full()
        station.kill()
        station.start()
        eventually(lambda: seqs()[-1] > 100_000)
    times = {}
    for result in subscriber.on("specvigil/lab/line/result/sugar"):
        assert times.setdefault(result["seq"], result["time"]) == result["time"]


def cut_short(data):
    return data[: len(data) * 2 // 3]


def scribbled(data):
    middle = len(data) // 8192 * 4096
    return data[:middle] + random.Random(0).randbytes(20_000) + data[middle + 20_000 :]


def headless(data):
    return bytes(4096) + data[4096:]


@pytest.mark.parametrize(("harm", "least"), [(cut_short, 1), (scribbled, 2900), (headless, 3000)])
def test_a_damaged_journal_is_kept_and_salvaged(tmp_path, syrup, harm, least):
    station = Station(tmp_path, instrument=[syrup.instrument()])
    station.data_dir.mkdir()
    journal = Journal(station.data_dir)
    for _ in range(30):
        fill(journal, 100, Spectrum(np.arange(9.0), np.ones(9)), padding=300)
    journal.close()
    path = station.data_dir / "journal.db"
    path.write_bytes(damaged := harm(path.read_bytes()))
    with station:
        assert "lost" in eventually(lambda: station.alarm("journal-damaged"))["message"]
        eventually(lambda: station.latest("line").get("id") == "s79")
    (kept,) = station.data_dir.glob("journal-damaged-*.db")
    assert kept.read_bytes() == damaged
    seqs = [result["seq"] for result in station.export()]
    assert len(seqs) - 80 >= least
    assert seqs == sorted(set(seqs))
    assert seqs[-80] > 3000


def test_a_changed_digit_is_never_passed_on(tmp_path, syrup):
    station = Station(tmp_path, instrument=[syrup.instrument()])
    station.data_dir.mkdir()
    journal = Journal(station.data_dir)
    fill(journal, 3)
    journal.close()
    path = station.data_dir / "journal.db"
    path.write_bytes(path.read_bytes().replace(b'{"seq":2,', b'{"seq":8,'))
    done = station.command("export", "--format", "json", status=2)
    assert "damaged" in done.stderr
    assert done.stdout.count("seq") == 2


def test_a_newer_journal_is_refused_and_left_alone(tmp_path, syrup):
    station = Station(tmp_path, instrument=[syrup.instrument()])
    station.data_dir.mkdir()
    with closing(sqlite3.connect(station.data_dir / "journal.db")) as db:
        db.execute("PRAGMA user_version = 99")
    before = (station.data_dir / "journal.db").read_bytes()
    for command in ("run", "export"):
        assert "format 99" in station.command(command, status=2).stderr
    assert (station.data_dir / "journal.db").read_bytes() == before


def test_a_backup_under_load_is_whole_and_reuses_no_number(tmp_path, syrup):
    with Station(tmp_path, instrument=[syrup.instrument(loop=True, interval=0.002)]) as station:
        eventually(lambda: station.latest("line"))
        station.command("backup", tmp_path / "copy")
        assert "exists" in station.command("backup", tmp_path / "copy", status=2).stderr
    seqs, spectra = held(tmp_path / "copy")
    assert seqs == spectra == list(range(1, len(seqs) + 1))
    assert list((tmp_path / "copy" / "models").glob("sugar@*.model"))
    last = held(station.data_dir)[0][-1]
    shutil.rmtree(station.data_dir)
    station.data_dir.mkdir()
    shutil.copy(tmp_path / "copy" / "journal.db", station.data_dir)
    with station:
        eventually(lambda: station.latest("line"))
    assert held(station.data_dir)[0][len(seqs)] > last


@pytest.mark.timeout(3600)
def test_a_long_run_stays_flat(tmp_path, syrup, mosquitto, influx, database):
    total = size(25_000, 1_000_000)
    servers = {"mqtt": {"url": mosquitto.url}, "influx": {"url": influx.url, "bucket": database}}
    instrument = syrup.instrument(loop=True)
    with Station(
        tmp_path, instrument=[instrument], journal={"max_size_mb": 20}, **servers
    ) as station:
        eventually(lambda: station.counts()["results"] > 15_000, 300)
        early, largest = usage(station.process), 0
        while station.counts()["results"] < total:
            largest = max(largest, sum(p.stat().st_size for p in station.data_dir.glob("journal*")))
            time.sleep(0.2)
        late, counts = usage(station.process), station.counts()
        assert eventually(lambda: station.alarm("journal-room"))["active"]
    assert late[0] < early[0] + 30
    assert late[1] <= early[1] + 1  # the scheduler's first job starts its worker
    assert late[2] <= early[2] + 2  # a command's files
    assert largest <= 20e6
    assert counts["dropped_undelivered"] == 0
    print(
        f"\n{total:,} spectra: (MB, threads, files) {early} to {late}, "
        f"journal {largest:,} bytes; {counts}"
    )


@pytest.mark.skipif(not LONG, reason="mounts a small disk, as root; `make reliability` runs it")
def test_a_small_disk_that_something_else_fills(tmp_path, syrup, mosquitto, subscriber):
    instrument = syrup.instrument(loop=True, interval=0.001)
    station = Station(tmp_path, instrument=[instrument], mqtt={"url": mosquitto.url})
    station.data_dir.mkdir()
    subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=25m", "small", station.data_dir], check=True
    )

    def heard(topic):
        return (subscriber.on(f"specvigil/lab/{topic}") or [{}])[-1]

    try:
        with station:
            eventually(lambda: heard("daemon/alarm/journal-room").get("active"), 200)
            assert not heard("daemon/alarm/journal")
            with (station.data_dir / "hog").open("wb", buffering=0) as hog, pytest.raises(OSError):
                while True:
                    hog.write(bytes(4096))
            seq = heard("line/latest/sugar")["seq"]
            eventually(lambda: heard("line/latest/sugar")["seq"] > seq + 15_000, 200)
            (station.data_dir / "hog").unlink()
            print(f"\nafter a full disk: {station.counts()}")
            eventually(lambda: not station.alarm("journal").get("active"))
        last = held(station.data_dir)[0][-1]
        eventually(lambda: heard("line/result/sugar")["seq"] == last)
    finally:
        subprocess.run(["umount", station.data_dir], check=True)
    seqs = [result["seq"] for result in subscriber.on("specvigil/lab/line/result/sugar")]
    assert seqs == list(range(1, last + 1))
