"""What the report adds to the time of `specvigil train`.

Run as `python -m benchmarks.report [corn] [soils] [gases]`.
"""

import os
import subprocess
import sys
import tempfile

from benchmarks.common import DATA, GASES, show

CORN = "corn/corn_m5.csv --unit nm --signal absorbance --target protein"
CASES = {
    "corn": [f"{CORN} --recipe pls", f"{CORN} --recipe auto"],
    "soils": [
        "water_stage/train.csv.gz --unit nm --signal reflectance --group specimen "
        "--target stage --target water_pct --recipe water-stage"
    ],
    "gases": [
        "gas_mixtures/train.csv.gz --unit 1/cm --signal absorbance --recipe gas "
        + " ".join(f"--target {gas}" for gas in GASES)
    ],
}


def processor_seconds(case, *more):
    """Of the whole command, imports and all, in one process."""
    table, *options = case.split()
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "specvigil.cli", "train", DATA / table, *options, *more]
        before = sum(os.times()[2:4])
        subprocess.run(
            [*command, "--jobs=1", "--output=m"], cwd=folder, capture_output=True, check=True
        )
        return sum(os.times()[2:4]) - before


def rows(names):
    for case in (case for name in names for case in CASES[name]):
        alone, both = processor_seconds(case), processor_seconds(case, "--report=r.html")
        recipe = case.partition("--recipe ")[2].split()[0]
        label = f"{case.partition('/')[0]}, `{recipe}`"
        yield label, f"{alone:.2f}", f"{both:.2f}", f"{both / alone - 1:.0%}"


if __name__ == "__main__":
    header = ["Training", "Processor seconds", "With the report", "The report adds"]
    show(header, rows(sys.argv[1:] or CASES))
