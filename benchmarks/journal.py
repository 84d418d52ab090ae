"""Commands on a small journal and a large one: `python -m benchmarks.journal`."""

import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path

import psutil

from benchmarks import run_report
from benchmarks.common import GASES, load, seconds, show
from specvigil.analysis.training import train
from specvigil.daemon.events import Result
from specvigil.daemon.journal.format import pack_measurement
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.present import Present
from specvigil.daemon.publisher import Publisher
from specvigil.daemon.records import now, stamp
from support.browser import LAPTOP, window
from support.command import COMMAND
from support.web import WebStation

SIZES = [(1000, 100), (100_000, 1000), (1_000_000, 10_000)]  # results, and spectra still kept
PACE = timedelta(seconds=6)
SHARES = (1, 0.3, 0.1, 0.03, 0.01, 0.004, 0.001)  # of the journal, in the spans that are drawn
# From the change of address until the browser has painted the charts and the events.
DRAW = """async (address) => {
  const began = performance.now();
  const drawn = new Promise((done) => document.addEventListener("drawn", done, { once: true }));
  location.hash = address;
  await drawn;
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return (performance.now() - began) / 1000;
}"""


def fill(station, model, spectra, results, kept, first):
    station.data_dir.mkdir()
    publisher = Publisher(Journal(station.data_dir), Present("lab"))
    predictions = model.predict_all(spectra)
    for n in range(results):
        spectrum, stored, taken = spectra[n % len(spectra)], None, first + n * PACE
        if n >= results - kept:
            packed = pack_measurement(Measurement("cell", taken, spectrum))
            stored = publisher.journal.add_spectrum("cell", taken, packed)
        prediction = predictions[n % len(spectra)]
        result = Result("cell", prediction, model.name, model.version, spectrum.id, time=taken)
        publisher.publish_result(result, stored, 0.0)
        if n % 1000 == 0:
            publisher.release()
    publisher.journal.close()


def timed(*words):
    began, peak = time.perf_counter(), 0
    process = psutil.Popen([*COMMAND, *map(str, words)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children()]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        with suppress(psutil.TimeoutExpired):
            process.wait(0.2)  # looking for children more often would slow the command
    assert process.returncode == 0
    return f"{time.perf_counter() - began:.1f} s, {peak / 1e6:.0f} MB"


def page_figures(station, first, length, began):
    past = "/api/instruments/cell/past"
    while station.request(f"{past}?latest=1").json()["summarised"] < 1:
        time.sleep(1)
    waited = time.perf_counter() - began
    found = {"The first start, until the page has read the journal": f"{waited:.0f} s"}
    middle, halves = first + length / 2, [length * share / 2 for share in SHARES]
    spans = [f"since={stamp(middle - half)}&until={stamp(middle + half)}" for half in halves]
    answers = seconds(*(partial(station.request, f"{past}?{span}") for span in spans), repeat=3)
    found["The page's slowest span: the daemon's answer"] = f"{max(answers):.2f} s"
    with window(**LAPTOP) as page:
        page.goto(f"{station.url}#{spans[-1]}")
        page.wait_for_selector(".js-plotly-plot")
        rounds = [[page.evaluate(DRAW, span) for span in spans] for _ in range(3)]
    slowest = max(map(min, zip(*rounds, strict=True)))
    found["The page's slowest span: drawn in Chromium"] = f"{slowest:.2f} s"
    size = (station.data_dir / "overview.db").stat().st_size / station.counts()["journal_bytes"]
    return found | {"The page's summaries, as a share of the journal's size": f"{100 * size:.0f} %"}


def gas_model(folder):
    """Train a model of four gases, and give it with some spectra that it has not seen."""
    model = train(load("gas_mixtures/train.csv.gz", "1/cm", "absorbance"), GASES, "gas")
    model.save(folder / "gas.model")
    return model, load("gas_mixtures/test.csv.gz", "1/cm", "absorbance").spectra()


def filled_station(folder, model, spectra, results, kept):
    """Give a station whose journal ends an hour ago, and the time of its first result."""
    (folder / "none.csv").write_text("id,2000,2001,2002\na,1,2,3\n")
    instrument = {"name": "cell", "driver": "replay", "path": folder / "none.csv", "interval": 60}
    instrument |= {"unit": "1/cm", "signal": "absorbance", "models": [folder / "gas.model"]}
    station = WebStation(folder / "station", instrument=[instrument])
    first = now() - results * PACE - timedelta(hours=1)
    fill(station, model, spectra, results, kept, first)
    return station, first


def column(folder, model, spectra, results, kept):
    station, filled = filled_station(folder, model, spectra, results, kept)
    path, began = station.path, time.perf_counter()
    with station:
        found = {"Start, until `status` answers": f"{time.perf_counter() - began:.1f} s"}
        found["`status`"] = timed("status", path)
        for address in ("/api/instruments/cell", "/metrics"):
            assert station.request(address).status == 200
            (least,) = seconds(partial(station.request, address))
            found[f"The page's `{address}`"] = f"{1000 * least:.0f} ms"
        found |= page_figures(station, filled, results * PACE, began)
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
        model, spectra = gas_model(folder)
        columns = [column(folder, model, spectra, *size) for size in SIZES]
    header = ["Command", *(f"{results:,} results, {kept:,} spectra" for results, kept in SIZES)]
    show(header, ([name, *(found[name] for found in columns)] for name in columns[0]))
    (least,) = seconds(lambda: subprocess.run([*COMMAND, "--help"], capture_output=True))
    show(["Command", "Time"], [["`--help`", f"{least:.2f} s"]])
    run_report.main()


if __name__ == "__main__":
    main()
