"""Benchmarks, run from the checkout. They use the tests' servers and stations."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
