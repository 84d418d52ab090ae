"""The report of a 100-minute run: `python -m benchmarks.run_report`."""

import tempfile
from functools import partial
from pathlib import Path

from benchmarks.common import seconds, show
from specvigil.analysis.model import load_model
from specvigil.cli.demonstration.retrain import model_path
from support.runs import write_run
from support.station import Station

RUN_SECONDS, WEIGHING_STEP = 6000, 0.5
SCAN_STEPS = (120, 6, 1)  # seconds: by hand, as fast as an XDS scans, and faster than it can


def row(folder, step):
    station = Station(folder / str(step))
    model = load_model(model_path("rock"))
    write_run(station.data_dir, "a", seconds=RUN_SECONDS, steps=(step, WEIGHING_STEP), model=model)
    (least,) = seconds(partial(station.command, "report", "--output", folder / "a.html"), repeat=3)
    counts = f"{RUN_SECONDS // step:,} spectra, {RUN_SECONDS / WEIGHING_STEP:,.0f} weighings"
    return [counts, f"{least:.1f} s", f"{(folder / 'a.html').stat().st_size / 1e6:.1f} MB"]


def main():
    with tempfile.TemporaryDirectory() as scratch:
        rows = [row(Path(scratch), step) for step in SCAN_STEPS]
    show(["A run of 100 minutes", "`report`, as a process", "Its file"], rows)


if __name__ == "__main__":
    main()
