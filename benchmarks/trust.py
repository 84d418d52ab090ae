"""How well verdicts, stage events and transfers do on the reference data.

Run as `python -m benchmarks.trust [gas] [runs] [collections] [transfer] [others] [speed]`.
"""

import sys
from dataclasses import replace
from functools import cache

import numpy as np

from benchmarks.common import DATA, GASES, load, seconds, show
from specvigil.analysis.maintenance.transfer import transfer
from specvigil.analysis.prediction import Prediction
from specvigil.analysis.training import train
from tests.support.disturbances import GAS_FAULTS, band
from tests.support.soils import soils, wetting_runs

SHARED = DATA.parent
STAGE_RECIPES = ["water-stage", "peak-tree"]
SOUND = [
    ("corn/corn_m5.csv", "protein", "absorbance"),
    ("diesel/diesel.csv.gz", "cetane", "absorbance"),
    ("gasoline/gasoline.csv", "octane", "absorbance"),
    ("grape_sugar/grape_sugar.csv", "sugar_g_l", "reflectance"),
    ("tecator/tecator.csv", "fat", "absorbance"),
    ("wheat_kernels/wheat_kernels.csv", "protein", "absorbance"),
]
COLLECTIONS = ["bablet", "dupiau", "lesaignoux", "liu", "lobell", "philpot"]


def good(predictions):
    return np.array([prediction.status == "good" for prediction in predictions])


def percent(flags):
    return f"{100 * np.mean(flags):.1f} %"


@cache
def gas_model():
    tables = [load(f"gas_mixtures/{n}.csv.gz", "1/cm", "absorbance") for n in ("train", "test")]
    return train(tables[0], GASES, "gas"), *tables


def gas():
    model, calibration, test = gas_model()
    spectra, x, random = test.spectra(), test.x, np.random.default_rng(0)

    def share(rows):
        return percent(good(model.predict_all(replace(spectra[0], y=y) for y in rows)))

    predictions, rows = model.predict_all(spectra), []
    for name in GASES:
        low, high = np.transpose([each.intervals[name] for each in predictions])
        covered = (low <= test.numbers(name)) & (test.numbers(name) <= high)
        rows.append([name, f"±{(high - low).max() / 2:,.0f}", percent(covered)])
    show(["Gas", "Interval, ppm", "Covers"], rows)

    along = np.linspace(-1, 1, len(x))
    baselines = random.normal(0, 0.002, (200, 3)) @ [along**0, along, along**2 / 2]
    noise = random.normal(0, 1, (200, len(x)))
    darkest = calibration.y.max(axis=0)
    clear = [at for at in x[::20] if darkest[np.abs(x - at) <= 15].max() < 2]
    banded = (band(at)(x, y) for at in clear for y in test.y[::4])
    show(
        ["Spectra", "Good"],
        [
            ["test mixtures", share(test.y)],
            ["nitrogen, noise of 0.001", share(0.001 * noise)],
            ["nitrogen, noise of 0.0005 on a baseline of 0.002", share(0.0005 * noise + baselines)],
            [f"band of 0.1 at each of {len(clear)} clear places", share(banded)],
            *([f"scaled by {scale}", share(scale * test.y)] for scale in (1.1, 1.3)),
            *([name, share(fault(x, y) for y in test.y)] for name, fault in GAS_FAULTS.items()),
        ],
    )


def runs():
    rows = []
    for recipe in STAGE_RECIPES:
        for series, (changes, true, predictions) in enumerate(wetting_runs(SHARED, recipe), 1):
            off = [abs(c.began - t) / len(predictions) for c, t in zip(changes, true, strict=False)]
            worst = percent(max(off, default=np.nan))
            rows.append([recipe, series, len(changes), worst, percent(good(predictions))])
    show(["Recipe", "Series", "Events", "Furthest from the true change", "Good"], rows)


def collections():
    def figures(model, table):
        predictions = model.predict_all(table.spectra())
        wrong = np.array([each.values.get("stage") for each in predictions]) != table.labels(
            "stage"
        )
        return [percent(each) for each in (wrong, good(predictions), wrong & good(predictions))]

    own, unseen = (load(f"water_stage/{n}.csv.gz", "nm", "reflectance") for n in ("train", "test"))
    rows = []
    for recipe in STAGE_RECIPES:
        model = train(own, ["stage"], recipe, group="specimen")
        rows.append([recipe, "unseen soils of the same collections", *figures(model, unseen)])
        for name in ("dupiau", "lobell", "philpot"):
            rows.append([recipe, f"{name}, by that model", *figures(model, soils(SHARED, name))])
        for name in ("bablet", "lesaignoux", "liu"):
            model = train(soils(SHARED, name), ["stage"], recipe, group="specimen")
            rest = soils(SHARED, *(other for other in COLLECTIONS if other != name))
            rows.append([recipe, f"all the others, from {name} alone", *figures(model, rest)])
    show(["Recipe", "Predicted", "Wrong", "Good", "Wrong and good"], rows)


def others():
    """False alarms, on sets that have nothing wrong with them."""
    rows = []
    for name, target, signal in SOUND:
        table = load(name, "nm", signal)
        table = table.take(table.filled(target))
        held = np.arange(len(table)) % 4 == 3
        calibration = ~held
        if table.find("split"):
            calibration, held = (np.array(table.labels("split")) == n for n in ("train", "test"))
        model = train(table.take(calibration), [target], "pls")
        predictions = model.predict_all(table.take(held).spectra())
        low, high = np.transpose([each.intervals[target] for each in predictions])
        true = table.take(held).numbers(target)
        covered = percent((low <= true) & (true <= high))
        rows.append([name.split("/")[0], held.sum(), percent(good(predictions)), covered])
    show(["Set", "Test rows", "Good", "Interval covers"], rows)


def transfers():
    first = load("corn/corn_m5.csv", "nm", "absorbance")
    held = np.arange(len(first)) % 4 == 3
    model, rows = train(first.take(~held), ["protein"], "pls"), []

    def figures(model, table):
        predictions = model.predict_all(table.spectra())
        errors = [each.values["protein"] for each in predictions] - table.numbers("protein")
        covered = np.abs(errors) <= model.verdict.targets["protein"].half_width
        return np.sqrt(np.mean(errors**2)), good(predictions).mean(), covered.mean()

    for name in ("mp5", "mp6"):
        second = load(f"corn/corn_{name}.csv", "nm", "absorbance")
        draws = []
        for seed in range(20):
            shared = np.random.default_rng(seed).choice(np.flatnonzero(~held), 15, replace=False)
            moved = transfer(model, first.take(shared).spectra(), second.take(shared).spectra())
            draws.append(figures(moved, second.take(held)))
        for label, runs in (
            ("as it is", [figures(model, second.take(held))]),
            ("transferred", draws),
        ):
            errors, goods, covers = np.transpose(runs)
            spread = f"{np.median(errors):.3f}", f"{errors.max():.3f}"
            rows.append([f"{name}, {label}", *spread, percent(goods), percent(covers)])
    show(["Protein model of m5 on", "Median RMSEP", "Worst", "Good", "Interval covers"], rows)


def speed():
    model, _, test = gas_model()
    spectrum, check = test.spectra()[0], model.verdict.spectrum
    shifted = replace(spectrum, y=np.roll(spectrum.y, 5))
    work = {
        "T², Q, largest residual and nearest sample": lambda: check.place(spectrum.y),
        "the spectrum's whole verdict": lambda: check.judge(
            spectrum.y, spectrum.y, Prediction("good")
        ),
        "four gases with their verdict": lambda: model.predict(spectrum),
        "the same, naming the cause of a fault": lambda: model.predict(shifted),
    }
    times = [f"{1e6 * each:.1f}" for each in seconds(*work.values(), number=200, repeat=20)]
    show(["One 4,501-point spectrum", "µs"], zip(work, times, strict=True))


if __name__ == "__main__":
    parts = {"gas": gas, "runs": runs, "collections": collections, "transfer": transfers}
    parts |= {"others": others, "speed": speed}
    for part in sys.argv[1:] or parts:
        parts[part]()
