"""The errors of the recipes on the reference data, beside their peers.

Run as `python -m benchmarks.accuracy [auto] [classes] [gas] [water] [shuffled] [targets]`.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import gmean

from benchmarks.common import GASES, load, show
from specvigil.analysis.estimators import MSC, PLS, SNV, SavitzkyGolay
from specvigil.analysis.fitting.fitting import TrainingRows
from specvigil.analysis.fitting.metrics import rmse
from specvigil.analysis.fitting.parallel import one_thread, workers
from specvigil.analysis.recipe import load_recipe
from specvigil.analysis.steps import Variables, run
from specvigil.analysis.training import train
from specvigil.spectra.table import Table

# Each measured set with amounts and enough rows for a test: its file or folder, signal and targets.
SETS = {
    "Corn": ("corn/corn_m5.csv", "absorbance", "moisture oil protein starch"),
    "Meat": ("tecator/tecator.csv", "absorbance", "moisture fat protein"),
    "Wheat kernels": ("wheat_kernels/wheat_kernels.csv", "absorbance", "protein"),
    "Grapes": ("grape_sugar/grape_sugar.csv", "reflectance", "sugar_g_l"),
    "Diesel": ("diesel/diesel.csv.gz", "absorbance", "cetane density flash"),
    "Gasoline": ("gasoline/gasoline.csv", "absorbance", "octane"),
    "Peaches": ("fruit_brix_nir/peach.csv", "counts", "brix"),
    "Plums": ("fruit_brix_nir/plum.csv", "counts", "brix firmness"),
    "Apples": ("spectrofood/apple.csv", "reflectance", "dry_matter_pct"),
    "Broccoli": ("spectrofood/broccoli.csv", "reflectance", "dry_matter_pct"),
    "Field soil": ("soil_moisture_karly/karly.csv", "reflectance", "soil_moisture_pct"),
    "Wetted soils": ("water_stage", "reflectance", "water_pct"),
    "Drying wood": ("wood_drying_nir/asd.csv.gz", "absorbance", "water_pct"),
    "Belgian soils": ("soil_belgium", "absorbance", "Nt Ciso CEC"),
    "Cassava": ("cassava", "absorbance", "pigment"),
    "Dough": ("dough", "absorbance", "fat sucrose water"),
}
# Tuned PLS's RMSEP as it was measured beforehand with scikit-learn, as a check on our own tuning.
MEASURED_BEFORE = {
    "soils, cassava and dough": {
        ("Belgian soils", "Nt"): 0.692, ("Belgian soils", "Ciso"): 0.765,
        ("Belgian soils", "CEC"): 3.92, ("Cassava", "pigment"): 1.64,
        ("Dough", "fat"): 0.468, ("Dough", "sucrose"): 1.61, ("Dough", "water"): 0.752,
    },
    "corn, meat, wheat, grapes and diesel": {
        ("Corn", "moisture"): 0.0096, ("Corn", "oil"): 0.0148, ("Corn", "protein"): 0.063,
        ("Corn", "starch"): 0.121, ("Meat", "fat"): 1.00, ("Wheat kernels", "protein"): 0.397,
        ("Grapes", "sugar_g_l"): 22.9, ("Diesel", "cetane"): 2.17,
    },
}  # fmt: skip
CLASS_SETS = {
    "Grape varieties, on a later day": ("grape_variety/grape_variety.csv", "nm", "counts"),
    "Strawberry purée": ("strawberry_puree/strawberry_puree.csv.gz", "1/cm", "absorbance"),
}


def split(table, target):
    """The set's standard split, or else every fourth row or specimen that has a reference."""
    table = table.take(table.filled(target))
    if table.find("split"):
        parts = np.array(table.labels("split"))
        return table.take(parts == "train"), table.take(parts == "test")
    samples = table.labels("specimen") if table.find("specimen") else np.arange(len(table))
    held = np.unique(samples, return_inverse=True)[1] % 4 == 3
    return table.take(~held), table.take(held)


def metrics(tables, targets, recipe, **options):
    return train(tables[0], targets, recipe, test=tables[1], **options).about["metrics"]


def both(folder, unit, signal):
    return [load(f"{folder}/{part}.csv.gz", unit, signal) for part in ("train", "test")]


def fit(chain, table, X, y, seed=0, groups=None):
    """A chain fitted once: these figures are on test rows, and need no cross-validation."""
    start = TrainingRows(X, Variables.of(table.x), table.unit, table.signal, seed)
    return start.through(chain, y, groups)


def tuned_pls(tables, target, group):
    """The RMSEP of the best of nine pretreatments and 1 to 20 components, by ten folds."""
    table, test = tables
    pretreatments = [[], [SNV()], [MSC()]]
    for derivative in (SavitzkyGolay(11, 2, 1), SavitzkyGolay(15, 2, 2)):
        pretreatments += [[derivative], [SNV(), derivative], [derivative, SNV()]]
    y, groups = table.numbers(target), group and np.array(table.labels(group))
    fits = [fit([*steps, PLS()], table, table.y, y, groups=groups) for steps in pretreatments]
    best = min(fits, key=lambda each: each.estimators[-1].errors_.min())
    return rmse(test.numbers(target), run(best.steps, test.y)[:, 0])


def auto():
    recipe = load_recipe("auto").model_copy(update={"folds": 2})  # the folds change no model
    errors, ratios = {}, {name: [] for name in SETS}

    def row(name, source, signal, target):
        if Path(source).suffix:
            tables = split(load(source, "nm", signal), target)
        else:
            tables = [each.take(each.filled(target)) for each in both(source, "nm", signal)]
        group = tables[0].find("specimen")
        ours = metrics(tables, [target], recipe, group=group)[target]["rmsep"]
        errors[name, target] = ours
        with one_thread():
            peer = tuned_pls(tables, target, group)
        ratios[name].append(ours / peer)
        sizes = ", ".join(str(len(table)) for table in tables)
        return name, sizes, f"`{target}`", f"{ours:.3g}", f"{peer:.3g}", f"{ours / peer:.2f}"

    show(
        ["Set", "Training and test rows", "Target", "`auto`", "Tuned PLS", "Ratio"],
        (row(n, *place, target) for n, (*place, names) in SETS.items() for target in names.split()),
    )
    by_set = np.array([gmean(each) for each in ratios.values()])
    print(
        f"Over {len(by_set)} measured sets, each counted once, `auto` has {gmean(by_set):.2f} of "
        f"tuned PLS's error (geometric mean; median {np.median(by_set):.2f}, {by_set.min():.2f} to "
        f"{by_set.max():.2f}), and is better on {(by_set < 1).sum()}."
    )
    for name, peers in MEASURED_BEFORE.items():
        found = [errors[task] / peer for task, peer in peers.items()]
        print(
            f"Against the figures measured beforehand for {len(found)} targets of {name}: "
            f"{gmean(found):.3f} (median {np.median(found):.2f}, at worst {max(found):.2f})."
        )
    print()


def classes():
    def row(name, source):
        tables = split(load(*source), "label")
        found = (metrics(tables, ["label"], recipe)["label"] for recipe in ("auto", "pls"))
        return name, *(f"{each['accuracy']:.3f}" for each in found)

    show(["Accuracy", "`auto`", "`pls`"], (row(*each) for each in CLASS_SETS.items()))


def gas():
    """The peer was measured beforehand, on the channels that stay under an absorbance of 1."""
    found = metrics(both("gas_mixtures", "1/cm", "absorbance"), GASES, "gas")
    show(
        ["Gas", "Bands", "`gas`, ppm", "PLS on 1,502 channels, ppm"],
        (
            (name, found[name]["variables"], f"{found[name]['rmsep']:.0f}", peer)
            for name, peer in zip(GASES, (949, 683, 915, 559), strict=True)
        ),
    )


def water():
    tables = both("water_stage", "nm", "reflectance")
    recipe = load_recipe("water-stage")
    recipes = {
        "`water-stage`": recipe,
        "`water-stage`, against dry spectra": recipe.model_copy(update={"dry": "water_pct"}),
        "`pls`": "pls",
    }

    def row(name, method):
        found = metrics(tables, ["stage", "water_pct"], method, group="specimen")
        stage, error = found["stage"]["balanced_accuracy"], found["water_pct"]["rmsep"]
        return name, f"{stage:.3f}", f"{error:.2f}"

    header = ["Recipe", "Stage, balanced accuracy", "Water, RMSEP in %"]
    show(header, (row(*each) for each in recipes.items()))


def shuffled():
    """No skill is an R² of 0 or less, or a balanced accuracy of about a third."""
    show(["Recipe", "Shuffled target", "Measure", "Cross-validated"], shuffled_rows())


def shuffled_rows():
    sugar = load("grape_sugar/grape_sugar.csv", "nm", "reflectance")
    soils = load("water_stage/test.csv.gz", "nm", "reflectance")
    order = np.random.default_rng(0).permutation
    for table, target, recipes in (
        (sugar, "sugar_g_l", ["auto", "pls", "gas", "rsbgwo", "fuzzy-svr"]),
        (soils, "water_pct", ["water-stage"]),
        (soils, "stage", ["auto", "pls", "water-stage", "peak-tree", "ga-svm"]),
    ):
        table = replace(table, columns={target: list(map(str, order(table.columns[target])))})
        key = "balanced_accuracy" if target == "stage" else "r2"
        for recipe in recipes:
            figure = train(table, [target], recipe).about["metrics"][target]["cv"][key]
            yield f"`{recipe}`", target, key, f"{figure:.2f}"
    rain = load("landslide/lamosano.csv")
    target, *inputs = (name for name in rain.columns if rain.is_numeric(name))
    rain = replace(rain, columns={**rain.columns, target: list(order(rain.columns[target]))})
    figure = train(rain, [target], "mrmr-mlp", inputs=inputs).about["metrics"][target]["cv"]["r2"]
    yield "`mrmr-mlp`", target, "r2", f"{figure:.2f}"


def one_and_thirty_targets():
    """The processor time of `train` with `auto`, for one and for thirty substances in a mixture."""
    random, axis = np.random.default_rng(0), np.arange(1000.0, 2000, 2)
    centres, widths = random.uniform(1000, 2000, (30, 1)), random.uniform(10, 60, (30, 1))
    amounts = random.random((500, 30))
    X = 0.1 * amounts @ np.exp(-(((axis - centres) / widths) ** 2))
    X += random.normal(0, 0.01, (500, 1)) + random.normal(0, 1e-3, X.shape)
    references = amounts + random.normal(0, 0.01, amounts.shape)
    columns = {f"part{n}": list(map(str, column)) for n, column in enumerate(references.T)}
    ids = list(map(str, range(len(X))))
    table = Table(Path("made-up"), axis, X, [], ids, columns, "nm", "absorbance")

    def seconds(count):
        start = time.process_time()
        with workers(jobs=1):
            train(table, list(columns)[:count], "auto")
        return time.process_time() - start

    return seconds(1), seconds(30)


def targets():
    one, thirty = one_and_thirty_targets()
    show(
        ["`train` on one core", "One target, s", "Thirty targets, s", "Ratio"],
        [["`auto`, 500 x 500", f"{one:.1f}", f"{thirty:.1f}", f"{thirty / one:.1f}"]],
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (auto, classes, gas, water, shuffled, targets)}
    for name in sys.argv[1:] or parts:
        parts[name]()
