"""What the benchmarks share."""

import timeit
from functools import cache
from pathlib import Path

from specvigil.spectra.table import read_table

DATA = Path(__file__).parents[2] / "shared" / "data"
GASES = ["methane", "ethane", "propane", "co2"]


@cache
def load(name, unit=None, signal=None):
    return read_table(DATA / name).describe(unit, signal)


def show(header, rows):
    """A Markdown table, each row as soon as it is ready."""
    print(f"| {' | '.join(header)} |", "|---" * len(header) + "|", sep="\n")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()


def seconds(*works, number=1, repeat=5):
    """The best time of one call of each. They take turns, so that all meet the same machine."""
    rounds = [[timeit.timeit(work, number=number) for work in works] for _ in range(repeat)]
    return [min(times) / number for times in zip(*rounds, strict=True)]
