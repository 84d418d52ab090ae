"""The training table and the report of some runs, from a journal, by the commands."""

import base64
import csv
import io
import subprocess
import sys
from datetime import timedelta

import pytest

from specvigil.analysis.model import load_model
from specvigil.cli.demonstration.retrain import model_path
from support.browser import LAPTOP, PHONE, window
from support.command import specvigil
from support.paper import assert_whole_on_paper
from support.runs import START, write_run
from support.station import Station

ODD = "=b <img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    station = Station(tmp_path_factory.mktemp("runs"))
    model, day = load_model(model_path("rock")), timedelta(days=1)
    write_run(station.data_dir, "a", model=model, dry_mass_g=922.6, area_cm2=40.0, notes=ODD)
    write_run(station.data_dir, ODD, START + day, pace=1.2)
    write_run(station.data_dir, "short", START + 2 * day, seconds=2000)
    return station


def rows(text):
    return list(csv.DictReader(io.StringIO(text.lstrip("\ufeff"))))


def test_several_runs_are_one_table_that_trains_by_specimen(station, tmp_path):
    table = tmp_path / "rocks.csv"
    said = station.command("export", "--run", "a", "--run", ODD, "--stages", "--output", table)
    assert "From its spectra, scaled to the balance" in said.stderr
    found = rows(table.read_text("utf-8"))
    assert {row["specimen"] for row in found} == {"a", f"'{ODD}"}
    assert sum(row["stage"] == row["truth"] for row in found) > 0.9 * len(found)
    recipe = ["--target", "stage", "--recipe", "peak-tree", "--output", tmp_path / "rock.model"]
    specvigil("train", table, "--group", "specimen", *recipe)
    assert load_model(tmp_path / "rock.model").about["metrics"]["stage"]["accuracy"] > 0.8
    assert "exists" in station.command("export", "--output", table, status=2).stderr
    assert rows(table.read_text("utf-8")) == found

    every = rows(station.command("export", "--stages").stdout)
    assert {row["stage"] for row in every if row["run"] == "short"} == {"dry", "absorbing"}


@pytest.mark.parametrize("named", [True, False])
def test_a_second_rock_can_test_a_model_grouped_by_point(tmp_path, named):
    station, files = Station(tmp_path), [tmp_path / "a.csv", tmp_path / "b.csv"]
    for number, file in enumerate(files):
        began = START + timedelta(days=number)
        write_run(station.data_dir, file.stem if named else None, began, steps=(100, 100))
        station.command("export", "--stages", "--since", began.isoformat(), "--output", file)
    recipe = ["--target", "stage", "--recipe", "peak-tree", "--output", tmp_path / "rock.model"]
    specvigil("train", files[0], "--group", "point", "--test", files[1], *recipe)
    refused = specvigil(
        "train", files[0], "--group", "point", "--test", files[0], *recipe, status=2
    )
    assert "copies" in refused.stderr or "itself" in refused.stderr


def test_the_reports_tables_hold_the_runs_figures(station, tmp_path):
    page, tables = tmp_path / "a.html", tmp_path / "tables"
    station.command("report", "--run", "a", "--output", page, "--tables", tables)
    [summary] = rows((tables / "runs.csv").read_text("utf-8"))
    assert float(summary["uptake_g"]) == pytest.approx(46.1, abs=0.2)
    assert float(summary["front_mm_per_min"]) == pytest.approx(2, rel=0.15)
    stages = [
        row for row in rows((tables / "stages.csv").read_text("utf-8")) if row["point"] == "low"
    ]
    assert [row["stage"] for row in stages] == ["dry", "absorbing", "saturated"] * 2
    assert float(stages[1]["lasted_minutes"]) == pytest.approx(19.5, abs=5)
    assert len(rows((tables / "scores.csv").read_text("utf-8"))) == 12
    for file in tables.iterdir():
        assert base64.b64encode(file.read_bytes()) in page.read_bytes()
    assert "not an empty folder" in station.command("report", "--tables", tables, status=2).stderr


def test_the_latest_run_is_reported_without_scikit_learn_and_says_that_it_is_cut_short(station):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "specvigil.cli", "report", station.path],
        capture_output=True, encoding="utf-8", check=True,
    )  # fmt: skip
    assert "Run short" in done.stdout and "had not levelled off" in done.stdout
    assert "sklearn" not in done.stderr


def test_a_mistaken_run_or_time_is_named(station):
    assert "The latest are: a," in station.command("report", "--run", "z", status=2).stderr
    late = station.command("report", "--since", "2030-01-01", status=2)
    assert "no sound spectra" in late.stderr


@pytest.mark.parametrize("screen", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_overlaid_runs_draw_and_their_names_stay_text(station, tmp_path, screen):
    station.command("report", "--run", "a", "--run", ODD, "--output", tmp_path / "both.html")
    with window(**screen) as page:
        page.goto((tmp_path / "both.html").as_uri())
        assert page.locator(".js-plotly-plot").count() == page.locator(".chart").count() == 24
        assert ODD in page.locator(".legendtext").all_text_contents()
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        if screen is LAPTOP:
            assert_whole_on_paper(page, tmp_path / "both.pdf")
        with page.expect_download() as download:
            page.click("text=uptake.csv")
        assert {row["run"] for row in rows(download.value.path().read_text("utf-8"))} == {
            "a",
            f"'{ODD}",
        }
