"""Made-up spectra of sugar in water, small enough for any test of the daemon."""

import numpy as np

from specvigil.analysis.training import train
from specvigil.spectra.spreadsheet import write_csv
from specvigil.spectra.table import read_table

AXIS = np.linspace(1100, 1700, 61)


def spectra(sugar, seed=0):
    random = np.random.default_rng(seed)
    water = random.uniform(0.8, 1.2, len(sugar))
    bands = np.exp(-(((AXIS - np.array([[1200], [1450]])) / 60) ** 2))
    clean = np.column_stack([np.asarray(sugar) / 100, water]) @ bands
    return clean + random.normal(0, 1e-3, clean.shape)


def write_table(path, sugar, seed=0, **columns):
    columns = {"sugar": sugar, "grade": ["thick" if s > 30 else "thin" for s in sugar], **columns}
    rows = [
        [f"s{row}", *(column[row] for column in columns.values()), *y]
        for row, y in enumerate(spectra(sugar, seed).tolist())
    ]
    with path.open("w", encoding="utf-8", newline="") as file:
        write_csv([["id", *columns, *AXIS.tolist()], *rows], file)
    return path


def replay(path, **settings):
    """An [[instrument]] table."""
    stated = {"path": path, "unit": "nm", "signal": "absorbance"}
    return {"name": "line", "driver": "replay", "interval": 0} | stated | settings


class Syrup:
    def __init__(self, folder):
        sugar = np.random.default_rng(1).uniform(0, 60, 80).tolist()
        self.table = write_table(folder / "syrup.csv", sugar)
        self.model, self.other = folder / "sugar.model", folder / "other.model"
        self.grader = folder / "grade.model"
        table = read_table(self.table).describe("nm", "absorbance")
        train(table, ["sugar"], "pls").save(self.model)
        train(table.take(range(60)), ["sugar"], "pls").save(self.other)
        recipe = folder / "tree.toml"
        recipe.write_text('about = "A stump"\nclassification = [{step = "tree", depth = 1}]\n')
        train(table, ["grade"], str(recipe)).save(self.grader)

    def instrument(self, **settings):
        return replay(self.table, models=[self.model]) | settings


def steady(folder, syrup, sugar=42.0, **settings):
    """An instrument that measures and grades the same syrup over and over."""
    table = write_table(folder / "steady.csv", [sugar])
    usual = {"models": [syrup.model, syrup.grader], "loop": True, "interval": 0.1}
    return replay(table, **usual | settings)
