"""The main figures of speed, as one table: `python -m benchmarks.headline`, or `make bench`."""

import tempfile
from pathlib import Path

from benchmarks import accuracy, calibration, files, folder, journal, station
from benchmarks.common import show


def predicting(_):
    theirs, ours = calibration.beside_chemotools(20_000, 700)
    yield (
        "`predict_all` on 20,000 x 700, beside chemotools with T² and Q",
        f"{1e6 * ours:.1f} µs a spectrum: {theirs / ours:.1f}x",
    )
    singly, ours = calibration.beside_a_loop(20_000, 700)
    yield (
        "The same with an `auto` model, beside one spectrum at a time",
        f"{1e6 * ours:.1f} µs a spectrum: {singly / ours:.1f}x",
    )
    ours, peers = calibration.one_spectrum()
    yield (
        "One spectrum of 4,501 points, beside ONNX Runtime doing the same arithmetic",
        f"{1e6 * ours:.0f} µs: {peers[calibration.ONNX_WITH_VERDICT] / ours:.2f}x",
    )


def reading(scratch):
    titles, to_pandas, to_polars = zip(
        *(
            (title, pandas / ours, polars / ours)
            for title, pandas, polars, ours in files.csv_times(scratch)
        ),
        strict=True,
    )
    yield f"A CSV table of {titles[0]}", f"{to_pandas[0]:.1f}x pandas, {to_polars[0]:.2f}x polars"
    yield (
        f"CSV tables of {len(titles)} shapes",
        f"{min(to_pandas):.2f}x to {max(to_pandas):.1f}x pandas, "
        f"{min(to_polars):.2f}x to {max(to_polars):.1f}x polars",
    )


def training(_):
    one, thirty = accuracy.one_and_thirty_targets()
    yield (
        "`train` with `auto`, 30 targets of 500 x 500",
        f"{thirty:.0f} s: {thirty / one:.1f} times one target",
    )


def exporting(scratch):
    filled, _ = journal.filled_station(scratch, *journal.gas_model(scratch), 1_000_000, 0)
    yield "`export` of a million results as CSV", journal.timed("export", filled.path)


def following(scratch):
    yield from folder.idle(scratch, 50_000)


def delivering(_):
    with station.servers() as setup:
        yield from setup.throughput()


def rows():
    for work in (delivering, predicting, reading, training, exporting, following):
        with tempfile.TemporaryDirectory() as scratch:
            yield from work(Path(scratch))


if __name__ == "__main__":
    show(["Work", "Result"], rows())
