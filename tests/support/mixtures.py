"""Small made-up calibrations: two absorbing substances on a drifting baseline."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from specvigil.analysis.training import train
from specvigil.spectra.table import Table

AXIS = np.arange(1000.0, 1400.0, 2)


def mixtures(count=60, seed=0, low=-0.5, high=10.0):
    """With the columns `sugar`, `salt` and `grade`, which is sweet from a sugar of 5."""
    random = np.random.default_rng(seed)
    amounts = random.uniform(low, high, (count, 2)).clip(0)
    bands = 0.05 * np.exp(-(((AXIS - np.array([[1100], [1180]])) / 25) ** 2))
    y = amounts @ bands + random.normal(0, 2e-3, (count, 1))
    y += random.normal(0, 3e-4, y.shape)
    sugar = amounts[:, 0] + random.normal(0, 0.05, count)
    columns = {
        "sugar": [f"{value:.4f}" for value in sugar],
        "salt": [f"{value:.4f}" for value in amounts[:, 1]],
        "grade": ["sweet" if value >= 5 else "plain" for value in amounts[:, 0]],
    }
    ids, headers = [f"s{row}" for row in range(count)], [f"{x:g}" for x in AXIS]
    return Table(Path("mixtures.csv"), AXIS, y, headers, ids, columns, "nm", "absorbance")


def readings(**columns):
    """A table with no channels."""
    count = len(next(iter(columns.values())))
    text = {name: [str(value) for value in values] for name, values in columns.items()}
    ids = [str(row) for row in range(count)]
    return Table(Path("readings.csv"), np.empty(0), np.empty((count, 0)), [], ids, text)


def column(table, **columns):
    text = {name: [str(value) for value in values] for name, values in columns.items()}
    return replace(table, columns=table.columns | text)


def metrics(table, target, recipe, **options):
    return train(table, [target], recipe, **options).about["metrics"][target]


def save(table, path):
    rows = [["id", *table.headers], *([i, *y] for i, y in zip(table.ids, table.y, strict=True))]
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path
