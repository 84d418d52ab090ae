"""The tutorials, run from their own pages with the installed wheel."""

import csv
import json
import re

import pytest

from specvigil.analysis.model import load_model
from specvigil.spectra.read import read_spectra
from support.command import eventually
from support.needs import program
from support.servers import InfluxDB, free_port, listening
from support.tutorial import Tutorial

pytestmark = pytest.mark.xdist_group("product")


@pytest.fixture
def influx(tmp_path):
    """One for each test, as the tutorials use one database name."""
    with InfluxDB(tmp_path / "influx") as server:
        yield server


@pytest.fixture
def ports(mosquitto, influx):
    program("curl")
    return {1883: mosquitto.port, 8086: influx.port, 8750: free_port()}


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def test_gas(from_wheel, ports, subscriber, influx, tmp_path):
    folder = tmp_path / "work"
    ports[8761] = free_port()
    program("influx")

    def results():
        return subscriber.on("specvigil/gas/cell1/result/gas")

    def alarm_states():
        return [a["state"] for a in subscriber.on("specvigil/gas/cell1/event/alarm/methane-high")]

    with Tutorial("gas", folder, from_wheel.environ, ports) as page:
        page.follow("Train")
        first = load_model(folder / "gas.model")
        assert first.about["metrics"]["methane"]["rmsecv"] < 1000

        [found] = csv.DictReader(page.follow("Train without mixtures").splitlines()[-3:-1])
        known = rows(folder / "mixtures" / "concentrations.csv")[0]
        assert found["status"] == "good"
        for gas in ("methane", "ethane"):
            assert float(found[gas]) == pytest.approx(float(known[gas]), rel=0.01, abs=500)
        assert "Residual" in (folder / "fit.html").read_text("utf-8")

        page.follow("Set up the station")
        eventually(lambda: listening(ports[8761]))
        page.follow("Run")
        eventually(lambda: "unacknowledged" in alarm_states())
        assert "methane-high" in page.follow("Answer the alarm")
        eventually(lambda: "acknowledged" in alarm_states())

        eventually(lambda: len(results()) >= 5)
        assert "a second level" in page.follow("Check against the laboratory")
        assert "Correct the slope" in page.follow("Measure a zero")
        assert "methane" in (folder / "chart.html").read_text("utf-8")
        assert load_model(folder / "gas.model").version == first.version

        page.follow("Roll out the correction")
        corrected = load_model(folder / "gas.model")
        assert corrected.version != first.version
        newer = f"SELECT * FROM result WHERE model_version = '{corrected.version}'"
        eventually(lambda: influx.query(newer, "lab"))
        eventually(lambda: results()[-1]["model_version"] == corrected.version)
        assert [result["seq"] for result in results()] == list(range(1, len(results()) + 1))
        # Sixty samples set limits that about one sound spectrum in twenty passes.
        statuses = [result["status"] for result in results()]
        assert "bad" not in statuses and statuses.count("good") >= 0.8 * len(statuses)
        (mixture,) = read_spectra(folder / "mixtures" / "gas001.0")
        before, after = (model.predict(mixture).values["methane"] for model in (first, corrected))
        checked = sum(result["values"]["methane"] for result in results()[:5]) / 5
        assert after / before == pytest.approx(1 + 3000 / checked, abs=0.001)

        page.follow("Keep it running")
        dashboards = folder / "monitoring" / "provisioning" / "dashboards" / "specvigil"
        assert "methane" in (dashboards / "gas-gas.json").read_text("utf-8")
        unit = (folder / "service" / "specvigil-gas.service").read_text("utf-8")
        (start,) = re.findall(r"^ExecStart=.*", unit, re.MULTILINE)
        assert str(from_wheel.folder) in start
        assert str(folder / "station.toml") in start


def test_own(from_wheel, tmp_path):
    folder, port = tmp_path / "work", free_port()
    with Tutorial("own", folder, from_wheel.environ, {8770: port}) as page:
        page.follow("The instrument")
        page.follow("The driver")
        status, brix = page.follow("The recipe").splitlines()[-1].split()[:2]
        assert status == "good"
        (apple,) = rows(folder / "apple.csv")
        assert float(brix) == pytest.approx(float(apple["brix"]), abs=0.5)

        eventually(lambda: listening(port))
        assert "Acme with" in page.follow("Run them together")
        results = [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]
        assert results
        for result in results:
            assert result["status"] == "good"
            assert result["values"]["brix"] == pytest.approx(float(brix))

        printed = page.follow("Import a model").splitlines()
        [imported] = csv.DictReader(printed[-2:])
        assert imported["status"] == "good"
        assert float(imported["brix"]) == pytest.approx(float(printed[0]))
