"""The five published methods on the reference data, beside their targets.

Run as `python -m benchmarks.published [PART ...]`, where a part is named in TARGETS or TABLES.
"""

import csv
import sys
from dataclasses import replace
from functools import cache, partial

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from benchmarks.accuracy import both, fit, metrics, split
from benchmarks.common import DATA, GASES, load, show
from specvigil.analysis.estimators import MLR, PLS, SNV, SVR, Autoscale, DropOpaque
from specvigil.analysis.fitting.metrics import rmse
from specvigil.analysis.fitting.parallel import run_all
from specvigil.analysis.fuzzy_svr import FuzzySVR
from specvigil.analysis.recipe import load_recipe
from specvigil.analysis.robustness import disturbance_errors, training_set_errors
from specvigil.analysis.selection import MRMR, ForwardBands, GreyWolf, ParticleSwarm, mic
from specvigil.analysis.steps import Variables, run, trace
from specvigil.analysis.training import train

PENG = [
    ("lung_s3.csv", False, [23, 126, 244, 133, 243, 30, 151, 167, 19, 270]),
    ("colon_s3.csv", False, [765, 1582, 1672, 513, 1671, 1325, 1381, 1972, 1423, 1412]),
    ("nci9_s3.csv.gz", False, [444, 5642, 756, 7675, 9577, 1700, 3484, 1370, 6291, 9400]),
    ("colon_s3.csv", True, [765, 1123, 1772, 286, 467, 377, 513, 1325, 1972, 1412]),
]


def stages():
    tables = both("water_stage", "nm", "reflectance")
    figure = metrics(tables, ["stage"], "peak-tree")["stage"]["balanced_accuracy"]
    yield "`peak-tree`, unseen soils", "balanced accuracy 0.82", f"{figure:.3f}", figure >= 0.82


def gas_result(chain, tables, gas, seed):
    table, test = tables
    steps = fit(chain, table, table.y, table.numbers(gas), seed).steps
    error = rmse(test.numbers(gas), run(steps, test.y)[:, 0])
    return len(trace(steps, Variables.of(table.x))), error


def wolves():
    tables = both("gas_mixtures", "1/cm", "absorbance")
    recipe = load_recipe("rsbgwo").model_copy(update={"folds": 2})  # the folds change no model
    runs = [metrics(tables, GASES, recipe, seed=seed) for seed in range(10)]
    for gas in GASES:
        counts, errors = np.array([(each[gas]["variables"], each[gas]["rmsep"]) for each in runs]).T
        result = (
            f"{counts.min():.0f}-{counts.max():.0f}, {errors.min():,.0f}-{errors.max():,.0f} ppm"
        )
        met = counts.max() <= 31 and errors.max() <= 2500
        yield f"`rsbgwo`, {gas}, ten seeds", "31 variables, 2,500 ppm on each", result, met


def gas_table():
    tables = both("gas_mixtures", "1/cm", "absorbance")
    *before, search = load_recipe("rsbgwo").steps
    chains = {
        "RSBGWO": ([*before, search, MLR()], 10),
        "RSBGWO, then PLS": ([*before, search, PLS()], 10),
        "Plain grey wolf": ([*before, GreyWolf(**search.get_params()), MLR()], 3),
        "Particle swarm": ([*before, ParticleSwarm(**search.get_params()), MLR()], 3),
        "Forward selection of bands": ([DropOpaque(), ForwardBands(), MLR()], 3),
        "MLR on all channels": ([MLR()], 1),
        "PLS on all channels": ([PLS()], 1),
    }

    def row(name, chain, seeds):
        tasks = [partial(gas_result, chain, tables, g, s) for g in GASES for s in range(seeds)]
        counts, errors = np.reshape(run_all(tasks), (len(GASES), seeds, 2)).T
        medians = (f"{median:,.0f}" for median in np.median(errors, axis=0))
        return name, seeds, f"{counts.min():,.0f}-{counts.max():,.0f}", *medians

    show(
        ["Median RMSEP, ppm", "Seeds", "Variables", *GASES], (row(n, *c) for n, c in chains.items())
    )


def label_accuracy(tables, seed):
    (table, test), recipe = tables, load_recipe("ga-svm")
    names, codes = np.unique(table.labels("label"), return_inverse=True)
    steps = fit([*recipe.steps, *recipe.classification], table, table.y, codes, seed).steps
    return np.mean(names[run(steps, test.y).argmax(axis=1)] == test.labels("label"))


def genetic():
    def row(task, tables, seeds, target, least):
        found = run_all([partial(label_accuracy, tables, seed) for seed in range(seeds)])
        result = f"{np.median(found):.3f} ({min(found):.3f}-{max(found):.3f})"
        return (
            f"`ga-svm`, {task}, median of {seeds} seeds",
            target,
            result,
            np.median(found) >= least,
        )

    tables = split(load("grape_variety/grape_variety.csv", "nm", "counts"), "label")
    for seeds in (5, 30):  # they differ so much that five can be lucky
        yield row("grapes on a later day", tables, seeds, "accuracy 0.93", 0.93)

    table, test = split(load("seed_quality_nir/seed_quality.csv", "nm", "absorbance"), "label")
    whole = make_pipeline(SNV(), Autoscale(), SVC(kernel="linear"))
    rival = whole.fit(table.y, table.labels("label")).score(test.y, test.labels("label"))
    target = f"within 0.03 of the whole spectrum's {rival:.3f}"
    yield row("seed quality", (table, test), 5, target, rival - 0.03)


@cache
def grapes():
    table, test = split(load("grape_sugar/grape_sugar.csv", "nm", "reflectance"), "sugar_g_l")
    return table, table.numbers("sugar_g_l"), test, test.numbers("sugar_g_l")


def sugar_model(model, X, y, seed=0):
    return fit([*load_recipe("fuzzy-svr").steps, model], grapes()[0], X, y, seed)


def corrupted_run(seed):
    """A tenth of the spectra get a wrong gain, a tilted baseline and heavy noise."""
    table, y, test, truth = grapes()
    random, X = np.random.default_rng(seed), table.y.copy()
    bad = random.permutation(len(X)) < len(X) // 10
    size, spread = (bad.sum(), 1), X.std(axis=0).mean()
    X[bad] *= random.uniform(0.5, 2, size)
    X[bad] += spread * random.normal(0, 5, size) * np.linspace(0, 1, X.shape[1])
    X[bad] += spread * random.normal(0, 5, X[bad].shape)
    fuzzy, plain = (sugar_model(model, X, y, seed) for model in (FuzzySVR(), SVR()))
    memberships = fuzzy.estimators[-1].memberships_
    errors = (rmse(truth, run(each.steps, test.y)[:, 0]) for each in (fuzzy, plain))
    lowest = memberships[bad].max() <= memberships[~bad].min()
    return *errors, lowest, memberships[bad].mean(), memberships[~bad].mean()


def fuzzy():
    runs = run_all([partial(corrupted_run, seed) for seed in range(10)])
    ours, plain, lowest, bad, good = np.mean(runs, axis=0)
    task = "`fuzzy-svr`, a tenth corrupted, ten seeds"
    result = f"in {10 * lowest:.0f} of 10; mean {bad:.2f} against {good:.2f}"
    yield task, "those rows have the lowest memberships", result, lowest == 1
    yield task, f"within 2 % of SVR's {plain:.1f} g/L", f"{ours:.1f} g/L", ours <= 1.02 * plain


def robustness_table():
    table, y, test, truth = grapes()
    models = {"Fuzzy SVR": FuzzySVR(), "SVR": SVR(), "PLS": PLS(), "MLR": MLR()}
    columns = []
    for model in models.values():

        def predictor(X, y, model=model):
            return partial(run, sugar_model(model, X, y).steps)

        errors = disturbance_errors(predictor(table.y, y), test.y, truth)
        sets = training_set_errors(predictor, table.y, y, test.y, truth, table.labels("variety"))
        columns.append(errors | {f"trained on {name}": error for name, error in sets.items()})
    lines = ([test, *(f"{column[test]:.1f}" for column in columns)] for test in columns[0])
    show(["RMSEP, g/L", *models], lines)


def rankings():
    same = 0
    for file, quotient, order in PENG:
        table = np.loadtxt(DATA / f"mrmr_peng/test_{file}", delimiter=",", skiprows=1)
        same += list(MRMR(10, quotient=quotient).fit(table[:, 1:], table[:, 0]).order_ + 1) == order
    yield "mRMR, Peng's tables", "the four reference orders", f"{same} the same", same == len(PENG)

    gaps = []
    for row in csv.DictReader((DATA / "mic_reference.csv").read_text().splitlines()):
        table, name = load(row["table"]), row["target"]
        y = table.numbers(name) if table.is_numeric(name) else table.labels(name)
        gaps.append(
            abs(mic(table.y[:, table.headers.index(row["column"])], y)[0] - float(row["mic"]))
        )
    yield f"MIC, {len(gaps)} pairs", "within 0.01 of minepy", f"{max(gaps):.0e}", max(gaps) <= 0.01


def monthly_movement(site, station):
    """Each month's movement and change of reservoir level, with a bad reading averaged away."""
    table = load(f"landslide/{site}_monthly.csv")
    position = table.numbers(station)
    for month in np.flatnonzero(np.diff(position) < -300) + 1:
        position[month] = position[[month - 1, month + 1]].mean()
    changes = {"movement": position, "level_change": table.numbers("reservoir_level_m")}
    columns = {name: [f"{step:.3f}" for step in np.diff(each)] for name, each in changes.items()}
    table = table.take(np.arange(1, len(table)))
    inputs = ["rain_mm", "rain_max_day_mm", "reservoir_level_m", *changes]
    return replace(table, columns=table.columns | columns), "movement", inputs


def landslides():
    target = "displacement_increment"
    for name, (table, movement, inputs) in {
        "Baishuihe ZG118": monthly_movement("baishuihe", "ZG118_mm"),
        "Bazimen ZG111": monthly_movement("bazimen", "ZG111_mm"),
        "Lamosano": (load("landslide/lamosano.csv"), target, ["rain", target]),
    }.items():
        test = train(table, [movement], "mrmr-mlp", inputs=inputs).about["metrics"][movement][
            "test"
        ]
        last, mean = test["naive"]["last_value"], test["naive"]["mean"]
        outcome = "beats both" if test["rmse"] < min(last, mean) else "loses"
        rivals = f"none; the last value has RMSEP {last:.3g}, the mean {mean:.3g}"
        yield f"`mrmr-mlp`, {name}", rivals, f"{test['rmse']:.3g}, which {outcome}", None


TARGETS = (stages, wolves, genetic, fuzzy, rankings, landslides)
TABLES = (gas_table, robustness_table)


def rows(parts):
    for part in parts:
        yield from part()


def main():
    def wanted(parts):
        return [part for part in parts if part.__name__ in sys.argv[1:] or not sys.argv[1:]]

    show(["Task", "Target", "Result", "Met"], rows(wanted(TARGETS)))
    for table in wanted(TABLES):
        table()


if __name__ == "__main__":
    main()
