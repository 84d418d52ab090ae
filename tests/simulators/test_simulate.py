import subprocess
import tomllib

import pytest

from specvigil.simulators.laboratory import NAMES
from specvigil.spectra.read import read_spectra
from specvigil.spectra.table import read_table
from support.command import COMMAND, specvigil
from support.instruments import Supervisor, make_driver


def test_the_printed_blocks_reach_the_simulators_and_typed_words_steer_them(tmp_path):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [*COMMAND, "simulate", *NAMES]
    with subprocess.Popen(command, cwd=tmp_path, encoding="utf-8", bufsize=1, **pipes) as process:
        try:
            text = ""
            while text.count("\n\n") < len(NAMES):
                text += process.stdout.readline() or pytest.fail(process.stderr.read())
            blocks = {block.pop("name"): block for block in tomllib.loads(text)["instrument"]}
            assert tuple(blocks) == NAMES
            assert "Simulating" in process.stderr.readline()
            process.stdin.write("reference\n")
            assert process.stderr.readline() == "Now: reference\n"
            opus = Supervisor(make_driver(blocks["opus"]))
            assert opus.next().y.max() < 0.5  # nitrogen
            process.stdin.write("no-flow\n")
            assert process.stderr.readline() == "Now: no-flow\n"
            transmitter = Supervisor(make_driver(blocks["modbus"]))
            assert transmitter.next().readings["flow"] == 0
            transmitter.driver.close()
            station = tmp_path / "station.toml"
            station.write_text(f'[station]\nname = "lab"\n{text}', encoding="utf-8")
            found = specvigil("check", station, "--probe")
            for name in ("OPUS 8.2", "USB2000 SIM00001", "AQ6370D", "MT-SICS", "SBI"):
                assert name in found.stdout + found.stderr
        finally:
            process.terminate()


@pytest.mark.parametrize(
    ("material", "columns"),
    [
        ("rock", ["specimen", "stage", "water_pct"]),
        ("gas", ["methane", "ethane", "propane", "co2"]),
        ("fruit", ["brix"]),
    ],
)
def test_a_training_table_reads_back(tmp_path, material, columns):
    specvigil("simulate", material, "--output", tmp_path / "a.csv.gz", "--count", 4)
    table = read_table(tmp_path / "a.csv.gz")
    assert (len(table), list(table.columns)) == (4, columns)


def test_opus_files_match_the_table_of_the_same_seed(tmp_path):
    specvigil("simulate", "gas", "--output", tmp_path / "a.csv", "--count", 3)
    specvigil("simulate", "gas", "--output", tmp_path / "gas", "--count", 3, "--opus-files")
    table = read_table(tmp_path / "a.csv")
    assert read_table(tmp_path / "gas/concentrations.csv").columns == table.columns
    (spectrum,) = read_spectra(tmp_path / "gas/gas003.0")
    assert spectrum.y[::-1] == pytest.approx(table.y[2], abs=2e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("bruker", "opus-folder"),
        ("opus --fault smoke=0.1", "no fault 'smoke'"),
        ("opus --fault hang", "NAME=RATE"),
        ("gas", "--output"),
        ("gas --output mine.csv", "exists"),
    ],
)
def test_mistakes_are_explained_and_nothing_is_overwritten(tmp_path, arguments, message):
    (tmp_path / "mine.csv").write_text("mine")
    assert message in specvigil("simulate", *arguments.split(), status=2, cwd=tmp_path).stderr
    assert (tmp_path / "mine.csv").read_text() == "mine"
