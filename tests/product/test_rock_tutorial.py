"""The rock tutorial, run from its own page with the installed wheel and no server."""

import csv
import re

import pytest

from specvigil.analysis.model import load_model
from specvigil.daemon.host.mailbox import NotRunningError, ask
from support.command import eventually
from support.needs import ROOT
from support.servers import free_port
from support.tutorial import BLOCK, Tutorial

pytestmark = pytest.mark.xdist_group("product")

POINTS = "low", "middle", "high"
STAGES = ["dry", "absorbing", "saturated"]


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def answers(data_dir):
    try:
        return ask(data_dir, "status")
    except NotRunningError:
        return None


@pytest.mark.timeout(1200)
def test_two_specimens_from_start_to_report(from_wheel, tmp_path):
    folder, balance = tmp_path / "work", free_port()
    ports = {8761: balance - 1, 8762: balance}  # the XDS comes first, and listens on nothing
    with Tutorial("rock", folder, from_wheel.environ, ports | {8750: free_port()}) as page:
        page.follow("Set up the station")
        page.edit("station.toml", "toml", "")  # which gives it the test's own ports
        page.follow("Start it")
        eventually(lambda: answers(folder / "state"))

        assert "ended the run rock-a" in page.follow("Wet the first rock")
        page.follow("Read its report")
        report = (folder / "rock-a.html").read_text("utf-8")
        assert all(part in report for part in ("Uptake", "Stages", "Spectra", "Water bands"))

        page.follow("Train")
        assert len({(row["point"], row["stage"]) for row in rows(folder / "rock-a.csv")}) == 9
        assert load_model(folder / "rock.model").about["metrics"]["stage"]["accuracy"] > 0.85

        page.follow("Deploy")
        printed = page.follow("Wet the second rock").partition("ended the run rock-b\n")[2]
        events = list(csv.DictReader(printed.splitlines()))
        for point in POINTS:
            changes = [(e["from"], e["to"]) for e in events if e["point"] == point]
            assert changes == [("dry", "absorbing"), ("absorbing", "saturated")]

        page.follow("Compare the two")
        first, second = rows(folder / "rocks" / "runs.csv")
        assert [float(run["uptake_g"]) for run in (first, second)] == pytest.approx([46] * 2, abs=3)
        assert float(second["front_mm_per_min"]) > float(first["front_mm_per_min"])
        assert {row["specimen"] for row in rows(folder / "rocks.csv")} == {"rock-a", "rock-b"}
        assert load_model(folder / "rocks.model").about["metrics"]["stage"]["accuracy"] > 0.85


def test_its_commands_need_nothing_of_the_shell():
    page = (ROOT / "docs" / "tutorials" / "rock.md").read_text("utf-8")
    scripts = [code for _, language, code in BLOCK.findall(page) if language == "sh"]
    lines = [line for script in scripts for line in script.splitlines()]
    assert lines and all(re.fullmatch(r"specvigil [\w .=-]+", line) for line in lines)
