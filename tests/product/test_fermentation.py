"""The fermentation tutorial, on the real run."""

import csv
import shutil

import numpy as np
import pytest

from specvigil.daemon.host.lock import is_running
from support.command import eventually, json_lines
from support.tutorial import Tutorial

pytestmark = pytest.mark.xdist_group("product")


def test_sixteen_values_teach_a_model_the_run(from_wheel, shared, tmp_path):
    folder, data = tmp_path / "work", shared / "data" / "fermentation"
    station = folder / "station.toml"
    with Tutorial("fermentation", folder, from_wheel.environ, {}) as page:
        page.skip("Get the data")  # which needs chemotools, and makes these same tables
        for path in data.iterdir():
            shutil.copy(path, folder)
        page.follow("Calibrate")
        page.follow("Replay the run")
        eventually(lambda: is_running(folder / "state") and (folder / "state" / "models").exists())
        eventually(lambda: len(json_lines("export", station)) == 1629)

        printed = page.follow("Enter the HPLC values")
        assert "1,629 spectra: 0 good" in printed
        assert "results are in doubt: 16" in printed
        printed = page.follow("Update the model")
        assert "Added 16 samples to the calibration's 21" in printed
        results = json_lines("replay", station, folder / "glucose.model")
        chosen = list(csv.DictReader(page.follow("Choose the next samples").splitlines()))

    good = np.mean([result["status"] == "good" for result in results])
    hours, glucose = np.loadtxt(data / "hplc.csv", delimiter=",", skiprows=17, usecols=(0, 1)).T
    *later, last = (results[round(48 * hour)] for hour in hours)
    assert last["status"] == "bad"  # the run's last spectra are constant
    glucose = glucose[:-1]
    low, high = np.array([each["intervals"]["glucose_g_l"] for each in later]).T
    errors = np.array([each["values"]["glucose_g_l"] for each in later]) - glucose
    inside = np.sum((low <= glucose) & (glucose <= high))
    assert good >= 0.9
    assert inside >= 15  # of 17, which 95 % intervals reach 19 times in 20
    assert np.sqrt(np.mean(errors**2)) < 5
    assert sum(int(row["id"]) > 720 for row in chosen) >= 4
