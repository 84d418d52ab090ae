"""Real calibrations, and the faults that tests plant in them."""

from dataclasses import replace

import numpy as np

from specvigil.spectra.table import read_table

SETS = {  # the file, its target, unit and signal, and any column of groups
    "corn": ("corn/corn_m5.csv", "protein", "nm", "absorbance", None),
    "gasoline": ("gasoline/gasoline.csv", "octane", "nm", "absorbance", None),
    "tecator": ("tecator/tecator.csv", "fat", "nm", "absorbance", None),
    "wheat": ("wheat_kernels/wheat_kernels.csv", "protein", "nm", "absorbance", None),
    "cassava": ("cassava/train.csv.gz", "pigment", "nm", "absorbance", None),
}


def real_set(shared, file, target, unit, signal, group):
    table = read_table(shared / "data" / file).describe(unit, signal)
    return table.take(table.filled(target)), target, group


def spoilt(spectrum, fault, random):
    """Faults are sized by the spectrum's own range, as they would be seen on a screen."""
    size, along = np.ptp(spectrum), np.linspace(0, 1, len(spectrum))
    place = random.uniform(0.2, 0.8)
    faults = {
        "noise": spectrum + random.normal(0, 0.02 * size, len(spectrum)),
        "spike": spectrum + 0.5 * size * (np.arange(len(spectrum)) == int(place * len(spectrum))),
        "band": spectrum + 0.15 * size * np.exp(-(((along - place) / 0.02) ** 2)),
        "saturated": spectrum.clip(None, np.quantile(spectrum, 0.7)),
        "shift": np.interp(along + 0.02, along, spectrum),
        "scale": 3 * spectrum,
    }
    return faults[fault]


def planted(table, target, fault, seed):
    """Give the table with one wrong reference and one bad spectrum, and those two rows."""
    random = np.random.default_rng(seed)
    wrong, bad = random.choice(len(table), 2, replace=False).tolist()
    cells, y = list(table.columns[target]), table.y.copy()
    if table.is_numeric(target):
        values = table.numbers(target)
        away = 1 if values[wrong] < np.median(values) else -1  # it stays a believable amount
        cells[wrong] = str(values[wrong] + 3 * away * values.std())
    else:
        cells[wrong] = next(cell for cell in cells if cell != cells[wrong])
    y[bad] = spoilt(y[bad], fault, random)
    return replace(table, y=y, columns=table.columns | {target: cells}), wrong, bad
