"""Retrains the demo's models from the simulators: python -m specvigil.cli.demonstration.retrain"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from specvigil.simulators.training import MATERIALS, write_table

MODELS = Path(__file__).parent / "models"
GASES = ("methane", "ethane", "propane", "co2")
# For each material: how many samples, and the options for `specvigil train`.
TRAINING = {
    "rock": (250, "--target stage --target water_pct --target-unit water_pct=% --group specimen"),
    "gas": (250, " ".join(f"--target {gas} --target-unit {gas}=ppm" for gas in GASES)),
    "fruit": (200, "--target brix --target-unit brix=°Brix"),
}


def model_path(name: str) -> Path:
    """Give the file of one of the demo's models."""
    return MODELS / f"{name}-simulated.model"


def retrain(name: str) -> None:
    """Train one of the demo's models afresh."""
    (count, options), material = TRAINING[name], MATERIALS[name]
    with TemporaryDirectory() as scratch:
        table = Path(scratch, f"simulated-{name}.csv")
        write_table(table, name, count)
        command = [sys.executable, "-m", "specvigil.cli", "train", str(table), *options.split()]
        command += ["--unit", material.unit, "--signal", material.signal, "--simulated"]
        command += ["--recipe", str(MODELS / f"{name}.toml"), "--output", str(model_path(name))]
        subprocess.run(command, check=True)


if __name__ == "__main__":
    for material in sys.argv[1:] or TRAINING:
        retrain(material)
