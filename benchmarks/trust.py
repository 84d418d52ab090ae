"""How well verdicts, stage events and transfers do on the reference data.

Run as `python -m benchmarks.trust [gas] [runs] [collections] [transfer] [speed]`.
"""

import sys
import timeit
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from specvigil.analysis.prediction import Prediction
from specvigil.analysis.training import train
from specvigil.analysis.transfer import transfer
from specvigil.spectra.table import read_table
from tests.support.disturbances import GAS_FAULTS, band
from tests.support.soils import soils, wetting_runs

SHARED = Path(__file__).parents[2] / "shared"
GASES = ["methane", "ethane", "propane", "co2"]
STAGE_RECIPES = ["water-stage", "peak-tree"]
COLLECTIONS = ["bablet", "dupiau", "lesaignoux", "liu", "lobell", "philpot"]


def load(name, unit, signal):
    return read_table(SHARED / "data" / name).describe(unit, signal)


def show(*rows):
    head, *body = (f"| {' | '.join(map(str, row))} |" for row in rows)
    print(head, "|---" * len(rows[0]) + "|", *body, "", sep="\n", flush=True)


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
    show(["Gas", "Interval, ppm", "Covers"], *rows)

    along = np.linspace(-1, 1, len(x))
    baselines = random.normal(0, 0.002, (200, 3)) @ [along**0, along, along**2 / 2]
    noise = random.normal(0, 1, (200, len(x)))
    darkest = calibration.y.max(axis=0)
    clear = [at for at in x[::20] if darkest[np.abs(x - at) <= 15].max() < 2]
    banded = (band(at)(x, y) for at in clear for y in test.y[::4])
    show(
        ["Spectra", "Good"],
        ["test mixtures", share(test.y)],
        ["nitrogen, noise of 0.001", share(0.001 * noise)],
        ["nitrogen, noise of 0.0005 on a baseline of 0.002", share(0.0005 * noise + baselines)],
        [f"band of 0.1 at each of {len(clear)} clear places", share(banded)],
        *([name, share(fault(x, y) for y in test.y)] for name, fault in GAS_FAULTS.items()),
    )


def runs():
    rows = []
    for recipe in STAGE_RECIPES:
        for series, (changes, true, predictions) in enumerate(wetting_runs(SHARED, recipe), 1):
            off = [abs(c.began - t) / len(predictions) for c, t in zip(changes, true, strict=False)]
            worst = percent(max(off, default=np.nan))
            rows.append([recipe, series, len(changes), worst, percent(good(predictions))])
    show(["Recipe", "Series", "Events", "Furthest from the true change", "Good"], *rows)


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
        for name in COLLECTIONS:
            others = soils(SHARED, *(other for other in COLLECTIONS if other != name))
            model = train(others, ["stage"], recipe, group="specimen")
            rows.append([recipe, f"{name}, from the others", *figures(model, soils(SHARED, name))])
    show(["Recipe", "Predicted", "Wrong", "Good", "Wrong and good"], *rows)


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
    show(["Protein model of m5 on", "Median RMSEP", "Worst", "Good", "Interval covers"], *rows)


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
    times = {name: min(timeit.repeat(each, number=500, repeat=9)) for name, each in work.items()}
    show(["One 4,501-point spectrum", "µs"], *([n, f"{t * 2000:.1f}"] for n, t in times.items()))


if __name__ == "__main__":
    parts = {"gas": gas, "runs": runs, "collections": collections, "transfer": transfers}
    parts["speed"] = speed
    for part in sys.argv[1:] or parts:
        parts[part]()
