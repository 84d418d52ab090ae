"""Instruments that hang or fail, and clocks that jump."""

import time
from datetime import datetime

import pytest
from apscheduler.triggers.cron import CronTrigger

from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.loading import load_station
from specvigil.daemon.processing.pace import Pace
from specvigil.daemon.records import now
from support.command import eventually
from support.patched import PATCHED, steer
from support.sizes import usage
from support.station import Station


def puppet(name, **settings):
    return {"name": name, "driver": "puppet", "strings": name, "interval": 0.02} | settings


def test_a_hung_or_failing_instrument_shows_recovers_and_stalls_no_other(tmp_path, syrup):
    instruments = [puppet("a", stale_after=0.5), syrup.instrument(loop=True, interval=0.02)]
    with Station(tmp_path, instrument=instruments).start(command=PATCHED, cwd=tmp_path) as station:

        def stale():
            return station.alarm("stale", instrument="a")["active"]

        for fault in ("fail", "bug", "spoil", "hang"):
            steer(tmp_path / "a", "absorb 0")
            eventually(lambda: station.health("a") == "normal" and not stale())
            threads = usage(station.process)[1]
            steer(tmp_path / "a", fault)
            eventually(lambda: stale() and station.health("a") == "failure")
            seq = station.latest("line")["seq"]
            eventually(lambda seq=seq: station.latest("line")["seq"] > seq + 5)
        time.sleep(6)  # four deadlines, each of which could have cost a thread
        assert usage(station.process)[1] <= threads + 2
        eventually(lambda: "hangs" in station.status()["instruments"]["a"]["health"]["reasons"][0])
        assert station.counts()["unusable_samples"]


def test_steps_of_the_clock_neither_pause_nor_hurry_polling(tmp_path, syrup, influx, database):
    instrument = syrup.instrument(loop=True, interval=0.05)
    station = Station(
        tmp_path, instrument=[instrument], influx={"url": influx.url, "bucket": database}
    )
    began = time.monotonic()
    with station.start(command=PATCHED, cwd=tmp_path):
        for offset in (-3600, 50 * 365 * 86400, 0):
            steer(tmp_path / "clock", offset)
            seq = eventually(lambda: station.latest("line"))["seq"]
            eventually(lambda seq=seq: station.latest("line")["seq"] > seq + 10)
    results = station.export()
    assert len(results) <= (time.monotonic() - began) / 0.05
    assert len({datetime.fromisoformat(result["time"]).year for result in results}) > 1
    stored = influx.query("SELECT seq FROM result WHERE time < '2200-01-01'", database)
    assert sorted(row["seq"] for row in stored) == [result["seq"] for result in results]
    assert sum(entry["action"] == "clock" for entry in station.export("--kind", "audit")) == 3


def test_results_of_one_moment_keep_times_of_their_own_across_restarts(tmp_path):
    moment, times = now(), []
    for _ in range(2):
        journal = Journal(tmp_path)
        times += [journal.add("result", "i", "/m", moment, {}).time for _ in range(2000)]
        journal.close()
    assert len(set(times)) == len(times)
    assert max(times) - min(times) < 1_000_000


@pytest.mark.parametrize("start", ["2027-03-28T00:00Z", "2027-10-31T00:00Z"])
def test_a_schedule_stays_even_when_summer_time_begins_and_ends(tmp_path, syrup, start):
    table = syrup.instrument(schedule="*/20 * * * *")
    del table["interval"]
    loaded = load_station(Station(tmp_path, instrument=[table]).path)
    pace = Pace(loaded.instrument("line").settings, False, {})
    pace.trigger = CronTrigger.from_crontab(table["schedule"], "Europe/Berlin")
    waits = [pace.period(datetime.fromisoformat(start), polls) for polls in range(12)]
    assert waits == list(range(0, 12 * 1200, 1200))


def test_a_scheduled_instrument_is_polled_on_the_minute(tmp_path, syrup):
    instrument = syrup.instrument(schedule="* * * * *")
    del instrument["interval"]
    with Station(tmp_path, instrument=[instrument]).start(command=PATCHED, cwd=tmp_path) as station:
        steer(tmp_path / "clock", 117 - now().second)
        eventually(lambda: station.latest("line"), 90)
    assert len(station.export()) <= 2
