"""Reading files, beside the usual Python reader of each: python -m benchmarks.files [SHARE]

A SHARE such as 0.1 makes the tables that much shorter.
"""

import gzip
import io
import re
import subprocess
import sys
import tempfile
from contextlib import redirect_stderr
from itertools import chain
from pathlib import Path

import jcamp
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import spc_io
from brukeropus import read_opus

from benchmarks.common import DATA, seconds, show
from specvigil.spectra.read import read_file, read_spectra
from specvigil.spectra.table import read_table

VENDOR_FILES = DATA.parent / "vendor_files"
CHANNELS = 4501
CONVERT = [sys.executable, "-m", "specvigil.cli", "convert"]


def compare(title, peer, theirs, ours, repeats):
    expected, answer = theirs(), ours()
    if isinstance(answer, bytes):  # a printed table, whose last columns are the channels
        width = expected.partition(b"\n")[0].count(b",")
        expected, answer = (
            pd.read_csv(io.BytesIO(text)).iloc[:, -width:].to_numpy() for text in (expected, answer)
        )
    assert np.shape(answer) == np.shape(expected) and np.allclose(answer, expected, 1e-9, 0), title
    del expected, answer
    their_time, our_time = seconds(theirs, ours, repeat=repeats)
    times = (f"{taken * 1e3:,.1f}" for taken in (their_time, our_time))
    return title, peer, *times, f"{their_time / our_time:.1f}x"


def table_text(rows, channels=CHANNELS, digits=".6g", scale=1):
    """Distinct rows are made once and repeated, which no reader can profit from."""
    y = scale * np.random.default_rng(0).normal(0.5, 0.3, (min(rows, 100), channels))
    lines = [",".join(f"{value:{digits}}" for value in row) for row in y]
    header = "id," + ",".join(map(str, range(2000, 2000 + channels)))
    return "\n".join([header, *(f"s{i},{lines[i % 100]}" for i in range(rows)), ""])


def csv_shapes(share):
    """Give each table's title, its content, and its separator. `share` scales the rows."""

    def shape(rows, channels, kind="", **style):
        rows = max(round(rows * share), 2)
        return f"{rows:,} x {channels:,}{kind}", table_text(rows, channels, **style)

    for rows, channels in ((22_000, 700), (80, 700), (10_000, 4501), (100, 45_000), (100_000, 100)):
        yield *shape(rows, channels), ","
    yield *shape(500_000, 10), ","
    yield *shape(5000, 700, ", 17 digits", digits=".17g"), ","
    yield *shape(5000, 700, ", whole counts", digits=".0f", scale=20_000), ","
    title, text = shape(5000, 700)
    european = text.replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    yield f"{title}, decimal commas", european, ";"
    yield f"{title}, quoted ids", re.sub(r"\n(s\d+)", r'\n"\1"', text), ","
    yield f"{title}, commas in ids", re.sub(r"\n(s\d+)", r'\n"\1, dry"', text), ","
    yield f"{title}, an id in Chinese", text.replace("\ns1,", "\n砂岩1,"), ","
    yield f"{title}, byte-order mark and CRLF", "\ufeff" + text.replace("\n", "\r\n"), ","
    yield f"{title}, an empty cell in each row", re.sub(r"(\ns\d+),[^,]*", r"\1,", text), ","


def csv_times(folder, share=1):
    """Give each shape's seconds with pandas, with polars and with ours. Each gives an array."""
    path = folder / "table.csv"
    for title, text, separator in csv_shapes(share):
        path.write_bytes(text.encode())
        commas = separator == ";"
        readers = (
            lambda s=separator, c=commas: pd.read_csv(
                path, sep=s, decimal="," if c else ".", index_col=0
            ).to_numpy(float),
            lambda s=separator, c=commas: (
                pl.read_csv(path, separator=s, decimal_comma=c).drop("id").to_numpy()
            ),
            lambda read=read_file if "empty" in title else read_table: read(path).y,
        )
        assert np.allclose(readers[0](), readers[2](), 1e-9, 0, equal_nan=True), title
        yield title, *seconds(*readers, repeat=3)


def csv_tables(folder, share):
    for title, *peers, ours in csv_times(folder, share):
        times = (f"{taken * 1e3:,.1f}" for taken in (*peers, ours))
        yield title, *times, *(f"{taken / ours:.2f}x" for taken in peers)


def printed(*command):
    return subprocess.run(command, check=True, capture_output=True).stdout


def tables(folder, rows):
    def read(title, name, content, repeats=1, **options):
        (path := folder / name).write_bytes(content)
        reader = pd.read_excel if path.suffix == ".xlsx" else pd.read_csv
        return compare(
            f"{title} x {CHANNELS:,}",
            "pandas",
            lambda: reader(path, index_col=0, **options).to_numpy(),
            lambda: read_table(path).y,
            repeats,
        )

    text = table_text(rows)
    (folder / "a.csv").write_text(text)
    yield read(f"gzipped CSV, {rows:,}", "a.csv.gz", gzip.compress(text.encode(), 1), 2)
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for name, *cells in (line.split(",") for line in table_text(100).splitlines()):
        sheet.append([name, *map(float, cells)])
    workbook.save(content := io.BytesIO())
    yield read("xlsx, 100", "a.xlsx", content.getvalue(), engine="openpyxl")
    path = folder / "a.csv"
    script = "import sys, pandas; pandas.read_csv(sys.argv[1], index_col=0).to_csv(sys.stdout)"
    yield compare(
        f"`convert`, {rows:,} x {CHANNELS:,}",
        "a pandas script",
        lambda: printed(sys.executable, "-c", script, path),
        lambda: printed(*CONVERT, path),
        1,
    )


def read_spc(path):
    with path.open("rb") as file, redirect_stderr(io.StringIO()):  # it logs the empty date
        return [subfile.yarray for subfile in spc_io.SPC.from_bytes_io(file)]


def vendor_files():
    for title, name, peer, reader in (
        ("OPUS", "opus/file.0", "brukeropus", lambda path: [read_opus(path).a.y]),
        ("SPC, 20 spectra", "spc/nir.spc", "spc-io", read_spc),
        ("JCAMP-DX, plain", "jcamp/BRUKAFFN.DX", "jcamp", lambda p: [jcamp.readfile(p)["y"]]),
        ("JCAMP-DX, DIFDUP", "jcamp/BRUKER1.JCM", "jcamp", lambda p: [jcamp.readfile(p)["y"]]),
        (
            "two columns",
            "opus_dpt/RS-1.dpt",
            "NumPy",
            lambda p: [np.loadtxt(p, delimiter=",")[:, 1]],
        ),
    ):
        path = VENDOR_FILES / name
        yield compare(
            title,
            peer,
            lambda path=path, reader=reader: reader(path),
            lambda path=path: [spectrum.y for spectrum in read_spectra(path)],
            20,
        )
    path = VENDOR_FILES / "opus/file.0"
    script = (
        "import sys, brukeropus, pandas; a = brukeropus.read_opus(sys.argv[1]).a; "
        "pandas.DataFrame([a.y.astype(float)], columns=a.x).to_csv(sys.stdout)"
    )
    yield compare(
        "`convert`, one OPUS file",
        "brukeropus and pandas",
        lambda: printed(sys.executable, "-c", script, path),
        lambda: printed(*CONVERT, path),
        5,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        share = float(sys.argv[1]) if sys.argv[1:] else 1
        show(
            ["CSV table", "pandas, ms", "polars, ms", "specvigil, ms", "To pandas", "To polars"],
            csv_tables(Path(scratch), share),
        )
        results = tables(Path(scratch), max(round(1000 * share), 2))
        show(["Work", "Peer", "Peer, ms", "specvigil, ms", "Ratio"], chain(results, vendor_files()))
