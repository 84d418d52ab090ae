"""The two ways to install: from a wheel, and from a git URL."""

import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.xdist_group("product")

LIST_FILES = """
import importlib.metadata, json, specvigil.cli
files = [str(file) for file in importlib.metadata.files("specvigil")]
print(json.dumps([specvigil.cli.__file__, files]))
"""


@pytest.mark.parametrize("source", ["from_wheel", "from_git"])
def test_it_installs_whole_under_one_name_and_the_demo_gives_results(
    source, request, repository, tmp_path
):
    installed = request.getfixturevalue(source)
    imported, files = json.loads(installed.run("python", "-c", LIST_FILES))
    assert Path(imported).is_relative_to(installed.folder)

    shipped = {name for name in files if ".dist-info/" not in name and not name.endswith(".pyc")}
    shipped.remove("../../../bin/specvigil")
    folders = (
        "analysis",
        "cli",
        "common",
        "config",
        "daemon",
        "drivers",
        "simulators",
        "spectra",
        "systemd",
    )
    assert shipped == {
        f"specvigil/{path.relative_to(repository)}"
        for folder in folders
        for path in (repository / folder).rglob("*")
        if path.is_file()
    }

    data = tmp_path / "demo"
    installed.run("specvigil", "demo", "--duration", "8", "--data-dir", data)
    exported = installed.run("specvigil", "export", data / "station.toml", "--format", "json")
    good = [r for r in map(json.loads, exported.splitlines()) if r["status"] == "good"]
    assert {name for result in good for name in result["values"]} >= {"stage", "methane", "brix"}
