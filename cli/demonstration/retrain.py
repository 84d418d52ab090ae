"""Retrains the demo's models from the simulators: python -m specvigil.cli.demonstration.retrain"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from specvigil.simulators.training import MATERIALS, write_table

MODELS = Path(__file__).parent / "models"
# For each material: how many samples, and the options for `specvigil train`.
TRAINING = {
    "rock": (250, "--target stage --target water_pct --group specimen"),
    "gas": (250, "--target methane --target ethane --target propane --target co2"),
    "fruit": (200, "--target brix"),
}


def model_path(name: str) -> Path:
    return MODELS / f"{name}-simulated.model"


def retrain(name: str) -> None:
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
