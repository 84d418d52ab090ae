"""The errors of the recipes on the reference data, beside their targets.

Run as `python -m benchmarks.accuracy [gas] [water] [auto] [shuffled] [published] [others]`.
"""

import sys
from dataclasses import replace

import numpy as np

from benchmarks.common import GASES, load, show
from specvigil.analysis.recipe import load_recipe
from specvigil.analysis.training import train

# The file, its signal, the target, and the RMSEP of the best of seven pretreatments with PLS.
TUNED_PLS = [
    ("corn/corn_m5.csv", "absorbance", "moisture", 0.0096),
    ("corn/corn_m5.csv", "absorbance", "oil", 0.0148),
    ("corn/corn_m5.csv", "absorbance", "protein", 0.063),
    ("corn/corn_m5.csv", "absorbance", "starch", 0.121),
    ("tecator/tecator.csv", "absorbance", "fat", 1.00),
    ("wheat_kernels/wheat_kernels.csv", "absorbance", "protein", 0.397),
    ("grape_sugar/grape_sugar.csv", "reflectance", "sugar_g_l", 22.9),
    ("diesel/diesel.csv.gz", "absorbance", "cetane", 2.17),
]
# Further sets, with no target: the file, unit, signal and target.
OTHERS = [
    ("corn/corn_mp6.csv", "nm", "absorbance", "starch"),
    ("diesel/diesel.csv.gz", "nm", "absorbance", "flash"),
    ("fruit_brix_nir/plum.csv", "nm", "counts", "brix"),
    ("spectrofood/apple.csv", "nm", "reflectance", "dry_matter_pct"),
    ("soil_moisture_karly/karly.csv", "nm", "reflectance", "soil_moisture_pct"),
    ("grape_variety/grape_variety.csv", "nm", "counts", "label"),
    ("strawberry_puree/strawberry_puree.csv.gz", "1/cm", "absorbance", "label"),
]


def split(table, target):
    """The set's standard split, or else every fourth row that has a reference."""
    table = table.take(table.filled(target))
    if table.find("split"):
        parts = np.array(table.labels("split"))
        return table.take(parts == "train"), table.take(parts == "test")
    held = np.arange(len(table)) % 4 == 3
    return table.take(~held), table.take(held)


def metrics(tables, targets, recipe, **options):
    return train(tables[0], targets, recipe, test=tables[1], **options).about["metrics"]


def both(folder, unit, signal):
    return [load(f"{folder}/{part}.csv.gz", unit, signal) for part in ("train", "test")]


def gas():
    found = metrics(both("gas_mixtures", "1/cm", "absorbance"), GASES, "gas")
    for name, baseline in zip(GASES, (949, 683, 915, 559), strict=True):
        error, bands = found[name]["rmsep"], found[name]["variables"]
        target = f"31 bands, 1,200 ppm (best baseline {baseline})"
        yield f"`gas`, {name}", target, f"{bands}, {error:,.0f} ppm", bands <= 31 and error <= 1200


def water():
    tables = both("water_stage", "nm", "reflectance")
    recipe = load_recipe("water-stage")
    for dry in (None, "water_pct"):
        method = recipe.model_copy(update={"dry": dry})
        found = metrics(tables, ["stage", "water_pct"], method, group="specimen")
        stage, error = found["stage"]["balanced_accuracy"], found["water_pct"]["rmsep"]
        if dry:
            yield "the same, relative to dry spectra", "none", f"{stage:.3f}, {error:.2f} %", None
        else:
            yield "`water-stage`, stage", "balanced accuracy 0.88", f"{stage:.3f}", stage >= 0.88
            yield "`water-stage`, water", "RMSEP 6.3 %", f"{error:.2f} %", error <= 6.3


def auto():
    ratios = []
    for file, signal, target, baseline in TUNED_PLS:
        error = metrics(split(load(file, "nm", signal), target), [target], "auto")[target]["rmsep"]
        ratios.append(error / baseline)
        task, result = f"`auto`, {file.split('/')[0]} {target}", f"{error:.3g} ({ratios[-1]:.2f})"
        yield task, f"1.25 of tuned PLS's {baseline}", result, ratios[-1] <= 1.25
    median = np.median(ratios)
    yield "`auto`, the median of the eight", "0.85 of tuned PLS's", f"{median:.2f}", median <= 0.85


def shuffled():
    """No skill is an R² of at most 0.05, or a balanced accuracy within 0.08 of chance."""
    sugar = load("grape_sugar/grape_sugar.csv", "nm", "reflectance")
    soils = load("water_stage/test.csv.gz", "nm", "reflectance")
    order = np.random.default_rng(0).permutation
    for table, target, recipes in (
        (sugar, "sugar_g_l", ["auto", "pls", "gas", "rsbgwo", "fuzzy-svr"]),
        (soils, "water_pct", ["water-stage"]),
        (soils, "stage", ["auto", "pls", "water-stage", "peak-tree", "ga-svm"]),
    ):
        table = replace(table, columns={target: list(map(str, order(table.columns[target])))})
        key, most = ("balanced_accuracy", 1 / 3 + 0.08) if target == "stage" else ("r2", 0.05)
        for recipe in recipes:
            figure = train(table, [target], recipe).about["metrics"][target]["cv"][key]
            goal = "R² of 0" if key == "r2" else "balanced accuracy of 0.33"
            yield f"`{recipe}`, {target} shuffled", goal, f"{figure:.2f}", figure <= most
    rain = load("landslide/lamosano.csv")
    target, *inputs = (name for name in rain.columns if rain.is_numeric(name))
    rain = replace(rain, columns={**rain.columns, target: list(order(rain.columns[target]))})
    figure = train(rain, [target], "mrmr-mlp", inputs=inputs).about["metrics"][target]["cv"]["r2"]
    yield "`mrmr-mlp`, displacement shuffled", "R² of 0", f"{figure:.2f}", figure <= 0.05


def published():
    from benchmarks.published import rows

    return rows()


def others():
    for file, unit, signal, target in OTHERS:
        tables = split(load(file, unit, signal), target)
        pls, best = (metrics(tables, [target], r)[target] for r in ("pls", "auto"))
        key = "rmsep" if "rmsep" in pls else "accuracy"
        task = f"`auto`, {file.split('.')[0]} {target}"
        yield task, f"none; `pls` has {key} {pls[key]:.3g}", f"{best[key]:.3g}", None


def main():
    parts = {part.__name__: part for part in (gas, water, auto, shuffled, published, others)}
    rows = (row for name in sys.argv[1:] or parts for row in parts[name]())
    verdicts = {True: "met", False: "**missed**", None: ""}
    show(["Task", "Target", "Result", ""], ((*row, verdicts[met]) for *row, met in rows))


if __name__ == "__main__":
    main()
