import os
import re
import socketserver
import threading
import tomllib

import pytest

from specvigil.common.errors import InputError
from specvigil.config.station import InstrumentSettings
from specvigil.drivers.actuators import registry as actuators
from specvigil.drivers.driver import InstrumentError
from specvigil.drivers.registry import BUILT_IN, find_driver
from support.command import specvigil
from support.instruments import Supervisor, make_actuator, make_driver
from support.needs import ROOT

PAGES = ROOT / "docs" / "instruments"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


class Acme(socketserver.StreamRequestHandler):
    def handle(self):
        for line in self.rfile:
            self.wfile.write(b"0.1,0.2,0.3\n" if line == b"SCAN?\n" else b"400,500,600\n")


def install(folder, entry_points):
    (folder / "acme-1.dist-info").mkdir()
    (folder / "acme-1.dist-info/METADATA").write_text("Name: acme\nVersion: 1\n")
    (folder / "acme-1.dist-info/entry_points.txt").write_text(entry_points)


def test_the_documented_driver_is_found_by_its_entry_point_and_works(tmp_path, monkeypatch):
    page = PAGES / "new-driver.md"
    (tmp_path / "acme.py").write_text(blocks(page, "python")[0])
    ((group, points),) = tomllib.loads(blocks(page, "toml")[0])["project"]["entry-points"].items()
    install(tmp_path, f"[{group}]\nacme = {points['acme']}\n")
    monkeypatch.syspath_prepend(tmp_path)
    with socketserver.TCPServer(("127.0.0.1", 0), Acme) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        port = server.server_address[1]
        driver = make_driver({"driver": "acme", "port": port})
        assert list(Supervisor(driver).next().y) == [0.1, 0.2, 0.3]
        driver.close()
        station = tmp_path / "station.toml"
        station.write_text(
            f'[station]\nname = "lab"\n[[instrument]]\nname = "a"\ndriver = "acme"\nport = {port}\n'
        )
        done = specvigil(
            "check", station, "--probe", env=os.environ | {"PYTHONPATH": str(tmp_path)}
        )
        server.shutdown()
    assert "Acme with 3 pixels" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("opsu", "balance, broken, .*odd, opus, "),
        ("broken", "cannot be loaded"),
        ("odd", "subclass"),
    ],
)
def test_an_unknown_or_broken_driver_is_explained(tmp_path, monkeypatch, name, message):
    install(tmp_path, "[specvigil.drivers]\nbroken = absent:Driver\nodd = json:loads\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match=message):
        find_driver(name)


@pytest.mark.parametrize("name", sorted(set(BUILT_IN) - {"sensors"}))
def test_each_key_is_documented_and_none_is_the_daemons(name):
    keys = set(find_driver(name).schema.model_fields)
    pages = [page.read_text(encoding="utf-8") for page in PAGES.glob("*.md")]
    text = "".join(page for page in pages if f'driver = "{name}"' in page or "`settle` |" in page)
    assert {key for key in keys if f"`{key}" not in text} == set()
    assert not keys & set(InstrumentSettings.model_fields)


def test_the_documented_settings_are_valid():
    examples = [tomllib.loads(text) for page in PAGES.glob("*.md") for text in blocks(page, "toml")]
    instruments = [table[0] for e in examples if isinstance(table := e.get("instrument"), list)]
    assert len(instruments) >= 8
    for keys in instruments:
        if keys["driver"] not in ("replay", "sensors", "acme"):  # each needs something more
            own = set(keys) - set(InstrumentSettings.model_fields)
            make_driver({key: keys[key] for key in own | {"driver"}})


class Stage(socketserver.StreamRequestHandler):
    def handle(self):
        height = self.rfile.readline().removeprefix(b"GO ")
        self.wfile.write(height if height == b"20\n" else b"50\n")


def test_the_documented_actuator_is_found_by_its_entry_point_and_works(tmp_path, monkeypatch):
    page = PAGES / "actuators.md"
    (tmp_path / "stage.py").write_text(blocks(page, "python")[0])
    ((group, points),) = tomllib.loads(blocks(page, "toml")[-1])["project"]["entry-points"].items()
    install(tmp_path, f"[{group}]\nstage = {points['stage']}\n")
    monkeypatch.syspath_prepend(tmp_path)
    with socketserver.TCPServer(("127.0.0.1", 0), Stage) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        keys = {"port": server.server_address[1], "heights": {"low": 20, "high": 80}}
        stage = make_actuator({"driver": "stage", **keys})
        assert stage.open() == "a stage at 50 mm"
        stage.move("low")
        with pytest.raises(InstrumentError, match="did not reach 80"):
            stage.move("high")
        server.shutdown()


def test_each_actuators_keys_are_documented_and_its_example_is_valid():
    page = PAGES / "actuators.md"
    text = page.read_text(encoding="utf-8") + (PAGES / "modbus.md").read_text(encoding="utf-8")
    examples = [tomllib.loads(block)["actuator"][0] for block in blocks(page, "toml")[:2]]
    assert [keys["driver"] for keys in examples] == list(actuators.BUILT_IN)
    for keys in examples:
        schema = actuators.find_actuator(keys["driver"]).schema
        assert {key for key in schema.model_fields if f"`{key}`" not in text} == set()
        keys |= {"mqtt": {"url": "mqtt://a"}}
        schema.model_validate({key: keys[key] for key in keys.keys() & schema.model_fields})
