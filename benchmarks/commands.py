"""The processor time and peak memory of each command that works on a table, at several sizes.

Run as `python -m benchmarks.commands [--size ROWSxCHANNELS ...] [WORD ...]`. With words, it runs
only the commands that hold one of them. The spectra are simulated, and imports are in the times.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.common import show

SIZES = ("50x200", "500x700", "5000x700")
DESCRIBED = "--unit nm --signal absorbance"
TRAIN = f"train a.csv {DESCRIBED} --jobs 1 --output out.model"
RECIPES = ("pls", "auto", "gas", "water-stage", "peak-tree", "rsbgwo", "fuzzy-svr")
METHODS = ("vip", "cars", "spa", "forward", "rsbgwo", "bpso", "ga", "bif", "mic", "mrmr")
COMMANDS = {
    **{f"train {name}": f"{TRAIN} --target fat --recipe {name}" for name in RECIPES},
    **{
        f"train {name}, classes": f"{TRAIN} --target grade --recipe {name}"
        for name in ("pls", "auto", "ga-svm")
    },
    "train pls, report and CSV": f"{TRAIN} --target fat --recipe pls --report r.html --csv out",
    **{f"select {name}": f"select a.csv --target fat --method {name}" for name in METHODS},
    "explore": f"explore a.csv {DESCRIBED}",
    "explore against a model": "explore b.csv --model pls.model",
    "features": f"features a.csv {DESCRIBED} --recipe peak-tree",
    "compare": f"compare a.csv {DESCRIBED} --target fat --recipe pls --recipe peak-tree --jobs 1 "
    "--report r.html",
    "import": f"import line.csv --table a.csv {DESCRIBED} --target fat --output out.model",
    "describe": "describe pls.model",
    "suggest": "suggest pls.model b.csv --count 50",
    "transfer": "transfer pls.model first.csv second.csv --output out.model",
}


def write_tables(folder, rows, channels):
    """Two tables of mixtures with scatter and noise, coefficients, and samples for a transfer."""
    random, axis = np.random.default_rng(0), np.linspace(1000, 2500, channels).round(3)
    centres, widths = random.uniform(1000, 2500, (2, 12, 3, 1))
    bands = np.exp(-(((axis - centres) / (widths / 25)) ** 2)).sum(axis=1)
    header = ",".join(map(str, axis))

    def write(name, amounts, spectra):
        fat = 20 * amounts[:, 0] + random.normal(0, 0.2, len(amounts))
        grades = np.array(["low", "medium", "high"])[np.digitize(amounts[:, 1], [0.33, 0.67])]
        with (folder / name).open("w") as file:
            print(f"id,fat,grade,{header}", file=file)
            for row, cells in enumerate(spectra.round(5).tolist()):
                print(f"s{row}", f"{fat[row]:.4f}", grades[row], *cells, sep=",", file=file)

    for name in ("a.csv", "b.csv"):
        amounts = random.random((rows, len(bands)))
        spectra = 0.3 + 0.05 * amounts @ bands * random.normal(1, 0.03, (rows, 1))
        spectra += random.normal(0, 0.02, (rows, 1)) + random.normal(0, 5e-4, spectra.shape)
        write(name, amounts, spectra)
    shared = max(rows // 25, 10)
    write("first.csv", amounts[:shared], spectra[:shared])
    write("second.csv", amounts[:shared], 0.01 + 1.03 * spectra[:shared])
    weights = 400 * np.linalg.pinv(np.vstack([bands, np.ones(channels)]))[:, 0]
    (folder / "line.csv").write_text(f"intercept,{header}\n0,{','.join(map(str, weights))}\n")


def measure(folder, command):
    """Run a command as a process, and give its processor time and its peak memory."""
    arguments = [sys.executable, "-m", "specvigil.cli", *command.split()]
    process = subprocess.Popen(arguments, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        return "failed"
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1024:.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*")
    parser.add_argument("--size", action="append")
    options = parser.parse_args()
    sizes = options.size or SIZES
    names = [name for name in COMMANDS if any(word in name for word in options.words or [name])]
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch) / size for size in sizes]
        for folder in folders:
            folder.mkdir()
            # In a process of its own, since a command's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as other:
                other.submit(write_tables, folder, *map(int, folder.name.split("x"))).result()
            measure(folder, COMMANDS["train pls"].replace("out.model", "pls.model"))
        rows = ([name, *(measure(each, COMMANDS[name]) for each in folders)] for name in names)
        show(["Rows x channels", *sizes], rows)


if __name__ == "__main__":
    main()
