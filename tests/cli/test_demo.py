import os
import re
import subprocess
import sys
import tomllib
from urllib.request import urlopen

import numpy as np
import pytest

from specvigil.analysis.model import load_model
from specvigil.cli.demonstration.retrain import TRAINING, model_path
from specvigil.simulators.training import MATERIALS
from specvigil.spectra.spectrum import Spectrum
from support.command import COMMAND, eventually, specvigil
from support.instruments import posix
from support.servers import Subscriber

PLACES = {("rock", "low"), ("rock", "middle"), ("rock", "high"), ("gas", None), ("fruit", None)}
PLACES |= {("streams", f"stream{number}") for number in (1, 2, 3)}


class Demo:
    def __init__(self, folder, *options):
        self.output = folder / "output.txt"
        command = [*COMMAND, "demo", "--data-dir", folder / "demo", *options]
        with self.output.open("wb") as output:
            self.process = subprocess.Popen(command, stdout=output, stderr=output)

    def printed(self, pattern):
        def search():
            assert self.process.poll() is None, self.output.read_text()
            return re.search(pattern, self.output.read_text())

        return eventually(search)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        assert self.process.wait(60) == 0 or sys.platform == "win32"
        assert "Traceback" not in self.output.read_text()


def results_from_everywhere(subscriber, count):
    def results():
        found = subscriber.on("specvigil/demo/+/result/#")
        places = {(result["instrument"], result.get("point")) for result in found}
        return places == PLACES and len(found) >= count and found

    return eventually(results)


def test_the_demo_needs_no_server_and_shows_good_results_everywhere(tmp_path):
    with Demo(tmp_path) as demo:
        port = int(demo.printed(r"mqtt://127\.0\.0\.1:(\d+),")[1])
        with Subscriber(port) as subscriber:
            results = results_from_everywhere(subscriber, 20)
        assert all(result["simulated"] for result in results)
        assert np.mean([result["status"] == "good" for result in results]) > 0.7
        for line in (
            "rock low +good +.* %",
            r"balance +good +mass_g 9[\d.]+ g",
            r"gas +good +methane [\d,]+ ppm",
            "°Brix",
        ):
            demo.printed(line)
        with urlopen(demo.printed(r"Live page: (http://127\.0\.0\.1\S+)\s")[1]) as page:
            assert b"<html" in page.read().lower()


def test_the_demo_delivers_to_the_users_servers(tmp_path, mosquitto, subscriber, influx):
    with Demo(
        tmp_path, "--mqtt", mosquitto.url, "--influx", influx.url, "--bucket", "shown"
    ) as demo:
        results_from_everywhere(subscriber, 5)
        demo.printed("Brix")
        eventually(lambda: influx.query("SELECT brix FROM result", "shown"))


@posix
def test_a_terminal_gets_a_live_table(tmp_path):
    near, far = os.openpty()
    environment = os.environ | {"TERM": "xterm", "TMPDIR": str(tmp_path)}
    with subprocess.Popen([*COMMAND, "demo"], stdout=far, stderr=far, env=environment) as process:
        os.close(far)
        shown = b""
        try:
            while b"Brix" not in shown:
                shown += os.read(near, 65536)
        finally:
            process.terminate()
        with pytest.raises(OSError):  # the terminal closes
            while os.read(near, 65536):
                pass
    os.close(near)
    assert b"Latest values" in shown
    assert process.returncode == 0
    assert not list(tmp_path.iterdir())


def test_the_demo_reuses_its_own_folder_and_leaves_a_users_station_alone(tmp_path):
    for _ in range(2):
        specvigil("demo", "--duration", 0, "--data-dir", tmp_path)
    station = tmp_path / "station.toml"
    assert tomllib.loads(station.read_text())["station"]["name"] == "demo"
    station.write_text("# mine")
    assert "not the demo's" in specvigil("demo", "--data-dir", tmp_path, status=2).stderr
    assert station.read_text() == "# mine"


@pytest.mark.parametrize("name", TRAINING)
def test_the_shipped_models_are_marked_and_still_fit_the_simulators(name):
    model, material = load_model(model_path(name)), MATERIALS[name]
    assert model.simulated
    samples = material.samples(np.random.default_rng(99))
    known, spectra = zip(*(next(samples) for _ in range(50)), strict=True)
    predictions = [
        model.predict(Spectrum(material.axis, y, material.unit, material.signal)) for y in spectra
    ]
    assert np.mean([prediction.status == "good" for prediction in predictions]) > 0.7
    for target in predictions[0].values:
        true = np.array([sample[target] for sample in known])
        found = np.array([prediction.values[target] for prediction in predictions])
        if target == "stage":
            assert np.mean(true == found) > 0.9
        else:
            assert np.std(true - found) < 0.1 * np.std(true)
