"""The recipe `gas-library` on measured spectra of single gases, and on diesel exhaust.

Run as `python -m benchmarks.gas_library [accuracy] [speed]`.
"""

import sys
import time
from dataclasses import replace
from functools import cache

import numpy as np

from benchmarks.common import load, seconds, show
from specvigil.analysis.training import train

# The RMSE in ppm of a plain curve fit on the test rows, as the data's description gives it.
CURVE_FIT = {
    "CH4": 156, "C2H6": 5.1, "CO": 16.5, "CO2": 1850, "H2O": 611, "N2O": 20, "NH3": 1.5, "NO": 40,
}  # fmt: skip
TARGETS = [f"{gas}_ppm" for gas in CURVE_FIT]
RECIPES = ("gas-library", "gas-library-bands")
SUMS = 300


def table(name):
    return load(f"gas_mks/{name}.csv.gz", "1/cm", "absorbance")


@cache
def trained(recipe):
    return train(table("train"), TARGETS, recipe)


def results(model, spectra):
    """Values, half-widths and whether each is good, as rows x gases."""
    predictions = model.predict_all(spectra)
    values = [[each.values.get(name, np.nan) for name in TARGETS] for each in predictions]
    ends = [[each.intervals.get(name, (np.nan,) * 2) for name in TARGETS] for each in predictions]
    good = [[each.statuses[name] == "good" for name in TARGETS] for each in predictions]
    return np.array(values), np.diff(ends)[..., 0] / 2, np.array(good)


def random_sums(test, truth, random):
    """Each holds each gas with even odds, a baseline, and the noise of two scans of exhaust."""
    exhaust, [first, *_] = table("diesel_exhaust").y, test.spectra()
    # A gas counts as the molecules that it had in the beam, in a cell at 1 atm and 191 °C.
    density = test.numbers("pressure_atm") * 464.15 / (test.numbers("temperature_c") + 273.15)
    cell = {"pressure_atm": 1.0, "temperature_c": 191.0}
    # Where the exhaust absorbs, its scans differ by more than noise.
    absorbs = (np.median(exhaust, axis=0) > 0.05) & (test.x > 850)
    for _ in range(SUMS):
        gases = np.flatnonzero(random.random(len(TARGETS)) < 0.5)
        rows = [random.choice(np.flatnonzero(truth[:, gas])) for gas in gases]
        scan = random.integers(len(exhaust) - 1)
        noise = (exhaust[scan + 1] - exhaust[scan]) / np.sqrt(2)
        noise[absorbs] = random.normal(0, 0.0015, absorbs.sum())
        baseline = np.polyval(random.normal(0, 0.01, 3), np.linspace(-1, 1, len(test.x)))
        y = np.minimum(test.y[rows].sum(axis=0) + noise + baseline, 8)
        yield replace(first, y=y, readings=cell), density[rows] @ truth[rows]


def accuracy(recipe):
    model, test = trained(recipe), table("test")
    truth = np.column_stack([test.numbers(name) for name in TARGETS])
    values, halves, good = results(model, test.spectra())
    holds, inside = truth > 0, np.abs(values - truth) <= halves
    rmse = np.sqrt(np.mean((values - truth) ** 2, axis=0, where=holds))
    ratios = rmse / list(CURVE_FIT.values())

    spectra, amounts = zip(*random_sums(test, truth, np.random.default_rng(0)), strict=True)
    found, widths, _ = results(model, spectra)
    errors = np.abs(found - amounts)
    medians = np.nanmedian(errors / np.where(np.array(amounts) > 0, amounts, np.nan), axis=0)
    exhaust, _, exhaust_good = results(model, table("diesel_exhaust").spectra())

    print(f"## {recipe}\n")
    header = ["Gas", "RMSEP, ppm", "Of the curve fit's", "Median error in sums", "Exhaust, ppm"]
    show(
        [*header, "Exhaust good"],
        (
            (
                gas, f"{rmse[n]:.3g}", f"{ratios[n]:.2f}", f"{medians[n]:.1%}",
                f"{np.median(exhaust[:, n]):.1f}", f"{exhaust_good[:, n].mean():.0%}",
            )
            for n, gas in enumerate(CURVE_FIT)
        ),
    )  # fmt: skip
    print(f"Geometric mean of the ratios: {np.exp(np.log(ratios).mean()):.2f}")
    print(f"Inside their intervals, where the gas is present: {inside[holds].mean():.1%}")
    print(f"Inside their intervals, where it is absent: {inside[~holds].mean():.1%}")
    print(f"Good, where the gas is present: {good[holds].mean():.1%}")
    print(f"Inside their intervals in the sums: {(errors <= widths).mean():.1%}\n")


def speed():
    def row(recipe):
        library, exhaust = table("train"), table("diesel_exhaust").spectra()
        start = time.perf_counter()
        model = train(library, TARGETS, recipe)
        training = time.perf_counter() - start
        each = seconds(*(lambda one=one: model.predict(one) for one in exhaust), repeat=10)
        return recipe, f"{training:.1f}", f"{1000 * np.median(each):.2f}"

    show(["Recipe", "Training, s", "A spectrum of exhaust, ms"], map(row, RECIPES))


if __name__ == "__main__":
    parts = sys.argv[1:] or ["accuracy", "speed"]
    if "accuracy" in parts:
        for each in RECIPES:
            accuracy(each)
    if "speed" in parts:
        speed()
