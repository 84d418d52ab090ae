"""How well verdicts, stage events and transfers do on the reference data.

Run as `python -m benchmarks.trust [gas] [runs] [collections] [transfer] [numbers] [unknown]`.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from functools import cache

import numpy as np

from benchmarks import splits
from benchmarks.common import DATA, GASES, load, show
from specvigil.analysis.maintenance.transfer import transfer
from specvigil.analysis.training import train
from tests.support.disturbances import GAS_FAULTS, band
from tests.support.soils import wetting_runs

SHARED = DATA.parent
STAGE_RECIPES = ["water-stage", "peak-tree"]


def good(predictions, target=None):
    return np.array([each.statuses.get(target, each.status) == "good" for each in predictions])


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
        rows.append([name, f"±{np.median(high - low) / 2:,.0f}", percent(covered)])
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


def interval_figures(model, table, target):
    """Shares good, covered and wrong yet good, and the mean interval score (Winkler's)."""
    table = table.take(table.filled(target))
    predictions, true = model.predict_all(table.spectra()), table.numbers(target)
    low, high = np.transpose([each.intervals.get(target, [np.nan] * 2) for each in predictions])
    sound, covered = good(predictions, target), (low <= true) & (true <= high)
    scores = high - low + 2 / 0.05 * (np.maximum(low - true, 0) + np.maximum(true - high, 0))
    return sound.mean(), covered.mean(), (sound & ~covered).mean(), np.nanmean(scores)


def numbers():
    rows, shares = [], []
    for split in splits.of_numbers():
        model = split.train()
        for target in split.targets:
            *found, score = interval_figures(model, split.test, target)
            rows.append([split.name, target, *map(percent, found), f"{score:.3g}"])
            shares.append(found)
    rows.append([f"Mean of {len(shares)}", "", *map(percent, np.transpose(shares)), ""])
    show(["Split", "Target", "Good", "Covered", "Wrong yet good", "Interval score"], rows)


def unknown():
    """Each class in turn is left out of the calibration, and then shown to the model."""
    found = defaultdict(list)
    for split in splits.of_classes():
        model, [target] = split.train(), split.targets
        sound = good(model.predict_all(split.test.spectra()))
        known = np.isin(split.test.labels(target), model.classes[target])
        found[split.name.split(",")[0]].append([sound[~known].mean(), sound[known].mean()])
    rows = ([name, *map(percent, np.transpose(shares))] for name, shares in found.items())
    show(["Set", "Unknown class passed as good", "Known classes good"], rows)


def collections():
    rows = []
    for split in splits.of_stages():
        predictions = split.train().predict_all(split.test.spectra())
        named = np.array([each.values.get("stage") for each in predictions])
        wrong, sound = named != split.test.labels("stage"), good(predictions)
        rows.append([split.name, *map(percent, (wrong, sound, wrong & sound))])
    show(["Stages from", "Wrong", "Good", "Wrong yet good"], rows)


def transfers():
    first = load("corn/corn_m5.csv", "nm", "absorbance")
    held = np.arange(len(first)) % 4 == 3
    model, rows = train(first.take(~held), ["protein"], "pls"), []

    def figures(model, table):
        predictions = model.predict_all(table.spectra())
        errors = [each.values["protein"] for each in predictions] - table.numbers("protein")
        return np.sqrt(np.mean(errors**2)), *interval_figures(model, table, "protein")[:2]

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


if __name__ == "__main__":
    parts = {"gas": gas, "runs": runs, "collections": collections, "transfer": transfers}
    parts |= {"numbers": numbers, "unknown": unknown}
    for part in sys.argv[1:] or parts:
        parts[part]()
