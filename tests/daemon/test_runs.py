"""Runs under the daemon, with a rock that the test moves and wets by hand."""

import json
import time
from contextlib import contextmanager

import pytest

from specvigil.analysis.recipe import load_recipe
from specvigil.analysis.training import train
from specvigil.cli.demonstration.retrain import model_path
from specvigil.common.errors import InputError
from specvigil.simulators import rock
from specvigil.simulators.laboratory import Laboratory
from specvigil.simulators.training import write_table
from specvigil.spectra.table import read_table
from support.command import eventually
from support.station import Station

WETTING = [("dry", "absorbing"), ("absorbing", "saturated")]


class Bench:
    """An XDS that scans when told to, and a balance, under one station."""

    def __init__(self, folder, models, **tables):
        self.water_pct, self.dry_mass_g, self.scanned = 0.0, rock.DRY_MASS_G, 0
        laboratory = Laboratory(folder)
        laboratory.rock.water_pct = lambda height: self.water_pct
        laboratory.rock.mass_g = lambda: self.dry_mass_g * (1 + self.water_pct / 100)
        self.xds, self.balance = laboratory.build("xds"), laboratory.build("balance")
        xds = {"name": "xds", **self.xds.settings(), "interval": 0.05, "settle": 0.01}
        balance = {"name": "balance", **self.balance.settings(), "interval": 0.05}
        self.station = Station(folder, instrument=[xds | {"models": models}, balance], **tables)

    def shown(self, instrument="xds"):
        return self.station.status()["instruments"][instrument]

    def weighed(self):
        """The balance's values, from a reading that was begun after this call."""
        for _ in range(2):
            before = [each["time"] for each in self.shown("balance")["readings"]]
            eventually(lambda: [r["time"] for r in self.shown("balance")["readings"]] != before)  # noqa: B023
        return self.shown("balance")["readings"][0]

    def begin(self, specimen, **details):
        outcome = self.station.ask("begin", specimen=specimen, **details)
        time.sleep(1)  # the XDS's times are whole seconds
        return outcome

    def scan(self, water_pct, turns=3):
        self.water_pct = water_pct
        self.weighed()
        for _ in range(3 * turns):
            self.xds.export()
        self.scanned += turns
        last = f"high{self.scanned - 1:04}"
        eventually(lambda: any(each["id"] == last for each in self.shown()["results"]))

    def wet(self):
        for water_pct in (0, 2, 5):
            self.scan(water_pct, turns=6)

    def changes(self, model):
        events = self.station.export("--kind", "stage")
        return [e for e in events if e["model"] == model and e["point"] == "low"]


@contextmanager
def running(folder, models=(), **tables):
    bench = Bench(folder, list(models), **tables)
    with bench.balance, bench.station:
        yield bench


def test_a_second_rock_is_a_run_of_its_own_with_its_own_zero(tmp_path):
    with running(tmp_path, [model_path("rock")]) as bench:
        station = bench.station
        assert bench.begin("Rock  #1", notes="first") == "began the run Rock #1"
        bench.wet()
        assert bench.weighed()["values"]["uptake_g"] == pytest.approx(46.13, abs=0.05)

        bench.water_pct, bench.dry_mass_g = 0, 500  # far below the station file's dry mass
        assert bench.begin("b", dry_mass_g=500.0).startswith("ended the run Rock #1")
        assert [bench.shown()[key] for key in ("run", "stages", "results")] == ["b", [], []]
        bench.scan(0)
        station.stop()
        station.start()
        bench.wet()
        reading = bench.weighed()
        assert (reading["run"], reading["status"]) == ("b", "good")
        expected = {"mass_g": 525, "uptake_g": 25, "water_pct": 5}
        assert reading["values"] == pytest.approx(expected, abs=0.05)
        assert station.command("end").stdout == "ended the run b\n"
        assert bench.shown()["run"] is None

    changes = [(e["run"], e["from"], e["to"]) for e in bench.changes("rock-simulated")]
    assert changes == [(run, *change) for run in ("Rock #1", "b") for change in WETTING]
    assert {each["run"] for each in station.export("--run", "b")} == {"b"}
    spectra = station.export("--kind", "spectra", "--run", "Rock #1")
    assert len(spectra) == 54 and spectra[0]["readings"]["specimen"] == "Rock #1"
    assert "Rock #1: from" in station.command("runs").stdout


def test_a_second_rock_raises_no_change_even_without_runs(tmp_path):
    with running(tmp_path, [model_path("rock")]) as bench:
        bench.wet()
        bench.wet()
        assert "run" not in bench.shown()["results"][0]
    assert [(e["from"], e["to"]) for e in bench.changes("rock-simulated")] == WETTING * 2


def test_two_last_scans_show_as_pending_and_count_when_the_run_ends(tmp_path):
    with running(tmp_path, [model_path("rock")]) as bench:
        bench.begin("a")
        bench.scan(0)
        bench.scan(3, turns=6)
        bench.scan(5, turns=2)
        assert (
            "absorbing, with a change to saturated pending"
            in bench.station.command("status").stdout
        )
        bench.station.ask("end")
    assert [(e["from"], e["to"]) for e in bench.changes("rock-simulated")] == WETTING


def test_a_first_run_shows_depths_and_the_onset_with_no_model(
    tmp_path, mosquitto, subscriber, influx, database
):
    servers = {"mqtt": {"url": f"mqtt://127.0.0.1:{mosquitto.port}"}}
    servers["influx"] = {"url": f"http://127.0.0.1:{influx.port}", "bucket": database}
    name = 'a, b=c "d"'
    with running(tmp_path, **servers) as bench:
        bench.begin(name, notes="two\nlines")
        bench.wet()
        result = bench.shown()["results"][0]
        assert (result["model"], result["status"]) == ("water-bands", "good")
        assert result["values"]["wetting"] == "absorbing" and result["values"]["depth_1930"] > 0.3
        assert eventually(lambda: subscriber.on("specvigil/lab/xds/run"))[-1]["specimen"] == name
        for measurement in ("result", "reading", "stage", "run"):
            query = f"SELECT * FROM {measurement} WHERE run = '{name}'"
            eventually(lambda query=query: influx.query(query, database))
    assert [(e["from"], e["to"]) for e in bench.changes("water-bands")] == WETTING[:1]


def test_each_run_has_its_own_dry_spectra(tmp_path):
    write_table(tmp_path / "rocks.csv", "rock", 60, 0)
    (tmp_path / "dry.toml").write_text('dry = "water_pct"\nregression = [{ step = "pls" }]\n')
    table = read_table(tmp_path / "rocks.csv").describe("nm", "absorbance")
    model = train(table, ["water_pct"], load_recipe(tmp_path / "dry.toml"), group="specimen")
    model.save(tmp_path / "dry.model")

    with running(tmp_path, ["dry.model"]) as bench:
        bench.begin("a")
        bench.scan(0, turns=1)
        bench.scan(3, turns=1)
        assert bench.shown()["results"][0]["values"]["water_pct"] == pytest.approx(3, abs=1)
        assert bench.begin("a", dry_mass_g=rock.DRY_MASS_G).endswith("the run a (2)")
        bench.scan(3, turns=1)  # it is wet, and the dry spectra of the first run are not its own
        assert "dry spectrum" in bench.shown()["results"][0]["reasons"][0]
    live = [(each["run"], each["values"]) for each in bench.station.export()]
    replayed = bench.station.command("replay", tmp_path / "dry.model", "--format", "json")
    again = [
        (each["run"], each["values"]) for each in map(json.loads, replayed.stdout.splitlines())
    ]
    assert again == [(run, pytest.approx(values, abs=1e-3)) for run, values in live]


def test_mistakes_are_refused_and_leave_the_open_run_open(tmp_path):
    with running(tmp_path) as bench:
        station = bench.station
        with pytest.raises(InputError, match="no run is open"):
            station.ask("end")
        station.ask("begin", specimen="a", dry_mass_g=2000.0)
        for mistake, words in (
            ([" "], "printable"),
            (["b\x07"], "printable"),
            (["b", "--height", "top=3"], "The points are: low, middle, high"),
            (["b", "--height", "low=3,5"], "POINT=MM"),
            (["b", "--dry-mass", "0"], "greater than 0"),
            (["b", "--dry-mass", "nan"], "dry_mass"),
            (["b", "--instrument", "xdz"], "one of: xds, balance"),
        ):
            assert words in station.command("begin", *mistake, status=2).stderr
        reading = bench.weighed()
        assert (reading["run"], list(reading["values"])) == ("a", ["mass_g"])
        assert "less than the run's dry mass" in reading["reasons"][0]
