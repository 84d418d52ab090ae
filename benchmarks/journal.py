"""Commands on a small journal and a large one: `python -m benchmarks.journal`."""

import shutil
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import psutil

from benchmarks.common import GASES, load, seconds, show
from specvigil.analysis.training import train
from specvigil.daemon.events import Result
from specvigil.daemon.journal.format import pack_measurement
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.present import Present
from specvigil.daemon.publisher import Publisher
from specvigil.daemon.records import now
from support.command import COMMAND
from support.web import WebStation

SIZES = [(1000, 100), (100_000, 1000), (1_000_000, 10_000)]  # results, and spectra still kept


def fill(station, model, spectra, results, kept):
    station.data_dir.mkdir()
    publisher = Publisher(Journal(station.data_dir), Present("lab"))
    predictions = model.predict_all(spectra)
    for n in range(results):
        spectrum, stored = spectra[n % len(spectra)], None
        if n >= results - kept:
            packed = pack_measurement(Measurement("cell", now(), spectrum))
            stored = publisher.journal.add_spectrum("cell", now(), packed)
        prediction = predictions[n % len(spectra)]
        result = Result("cell", prediction, model.name, model.version, spectrum.id)
        publisher.publish_result(result, stored, 0.0)
        if n % 1000 == 0:
            publisher.release()
    publisher.journal.close()


def timed(*words):
    began, peak = time.perf_counter(), 0
    process = psutil.Popen([*COMMAND, *map(str, words)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    assert process.returncode == 0
    return f"{time.perf_counter() - began:.1f} s, {peak / 1e6:.0f} MB"


def column(folder, model, spectra, results, kept):
    instrument = {"name": "cell", "driver": "replay", "path": folder / "none.csv", "interval": 60}
    instrument |= {"unit": "1/cm", "signal": "absorbance", "models": [folder / "gas.model"]}
    station = WebStation(folder / "station", instrument=[instrument])
    filled = now()
    fill(station, model, spectra, results, kept)
    path, began = station.path, time.perf_counter()
    with station:
        found = {"Start, until `status` answers": f"{time.perf_counter() - began:.1f} s"}
        found["`status`"] = timed("status", path)
        for address in ("/api/instruments/cell", "/metrics"):
            assert station.request(address).status == 200
            (least,) = seconds(partial(station.request, address))
            found[f"The page's `{address}`"] = f"{1000 * least:.0f} ms"
        found["`backup`"] = timed("backup", path, folder / "station" / "copy")
    found["`export --format json`"] = timed("export", path, "--format", "json")
    found["`export`"] = timed("export", path)
    found["`export --kind spectra`"] = timed("export", path, "--kind", "spectra")
    found["`replay`"] = timed("replay", path, folder / "gas.model")
    entry = ["--time", filled.isoformat(), "--within", 2, "--value", "methane=1"]
    found["`laboratory --time`"] = timed("laboratory", path, *entry)
    shutil.rmtree(folder / "station")
    return found


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        model = train(load("gas_mixtures/train.csv.gz", "1/cm", "absorbance"), GASES, "gas")
        model.save(folder / "gas.model")
        (folder / "none.csv").write_text("id,2000,2001,2002\na,1,2,3\n")
        spectra = load("gas_mixtures/test.csv.gz", "1/cm", "absorbance").spectra()
        columns = [column(folder, model, spectra, *size) for size in SIZES]
    header = ["Command", *(f"{results:,} results, {kept:,} spectra" for results, kept in SIZES)]
    show(header, ([name, *(found[name] for found in columns)] for name in columns[0]))
    (least,) = seconds(lambda: subprocess.run([*COMMAND, "--help"], capture_output=True))
    show(["Command", "Time"], [["`--help`", f"{least:.2f} s"]])


if __name__ == "__main__":
    main()
