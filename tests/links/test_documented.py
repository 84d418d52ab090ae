"""The examples in the docs, on a gas of known composition, with Grafana's queries for them."""

import json
import re
import tomllib

import pytest

from support.command import eventually
from support.needs import ROOT
from support.station import Station

GAS = {"methane": 880_000, "ethane": 50_000, "propane": 20_000, "co2": 10_000, "water": 10_000}


def tables(page, key):
    blocks = re.findall(r"```toml\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)
    return [table for block in blocks for table in tomllib.loads(block).get(key, [])]


@pytest.fixture
def cell(tmp_path):
    (tmp_path / "gas.csv").write_text(f"id,{','.join(GAS)}\na,{','.join(map(str, GAS.values()))}\n")
    replayed = {"name": "cell1", "driver": "replay", "path": "gas.csv", "loop": True}
    return replayed | {"interval": 0.1, "value_units": dict.fromkeys(GAS, "ppm")}


def test_the_formulas_give_the_true_values_and_reach_the_dashboards(
    tmp_path, cell, influx, database
):
    (average,) = tables("averages.md", "average")
    station = Station(
        tmp_path,
        instrument=[cell],
        derived=tables("derived-values.md", "derived"),
        average=[average | {"value": "heating_value", "period": 1, "min_coverage": 0}],
        influx={"url": influx.url, "bucket": database},
    )
    station.command("grafana", "--output", tmp_path / "grafana")
    boards = "".join(path.read_text("utf-8") for path in tmp_path.glob("grafana/**/*.json"))
    queries = {json.loads(found) for found in re.findall(r'"query": (".*"),?\n', boards)}
    latest = [query for query in queries if 'FROM "result"' in query and "now()" in query]
    assert len(latest) == 2

    def shown():
        rows = [row for query in latest for row in influx.query(query, database)]
        return {name: value for row in rows for name, value in row.items() if value is not None}

    with station:
        found = eventually(lambda: "methane_1h" in (values := shown()) and values)
    true = {"hydrocarbons": 95, "ethane_ratio": 0.056818, "methane_dry": 888_889}
    true |= {"nitrogen": 30_000, "heating_value": 38.3616, "methane_1h": 38.3616}
    assert {name: found[name] for name in true} == pytest.approx(true, rel=1e-5)
