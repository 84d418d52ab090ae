"""The divisions of the reference data into calibration and test rows that judge the verdict."""

from dataclasses import dataclass

import numpy as np

from benchmarks.common import DATA, GASES, load
from specvigil.analysis.training import train
from specvigil.spectra.table import Table
from tests.support.soils import soils

COLLECTIONS = ["bablet", "dupiau", "lesaignoux", "liu", "lobell", "philpot"]


@dataclass(frozen=True)
class Split:
    """The verdict is fitted without the test rows, which only judge it."""

    name: str
    calibration: Table
    test: Table
    targets: list[str]
    recipe: str = "auto"
    group: str | None = None

    def train(self):
        classes = [name for name in self.targets if name == "oil_type"]
        options = {"group": self.group, "as_classes": classes, "skip_missing": True}
        return train(self.calibration, self.targets, self.recipe, **options)


def divided(table, rule):
    """The calibration and test rows, by a rule's name or a mask of the test rows."""
    place = np.arange(len(table))
    if not isinstance(rule, str):
        held = rule
    elif rule == "own split":
        split = np.array(table.labels("split"))
        return table.take(split == "train"), table.take(split == "test")
    else:
        share = place / len(table)
        held = {"every 4th": place % 4 == 3, "last 30 %": share >= 0.7, "first 30 %": share < 0.3}
        held = held[rule]
    return table.take(~held), table.take(held)


def two_files(folder, unit="nm", signal="absorbance"):
    return [load(f"{folder}/{part}.csv.gz", unit, signal) for part in ("train", "test")]


def of_numbers():
    def one_file(name, file, signal, targets, *rules):
        table = load(file, "nm", signal)
        table = table.take(table.filled(targets[0]))
        return [Split(f"{name}, {rule}", *divided(table, rule), targets) for rule in rules]

    karly = load("soil_moisture_karly/karly.csv", "nm", "reflectance")
    days = np.array([cell[:10] for cell in karly.columns["datetime"]])
    later, moisture = days >= np.unique(days)[-2], ["soil_moisture_pct"]
    yield Split("KarLy, last two days", *divided(karly, later), moisture)
    yield Split("KarLy, first 30 %", *divided(karly, "first 30 %"), moisture)
    yield Split("cassava, last year", *two_files("cassava"), ["pigment"])
    yield Split("dough, second batch", *two_files("dough"), ["fat", "sucrose", "flour", "water"])
    yield Split("Belgian soils", *two_files("soil_belgium"), ["Ciso", "Nt", "CEC"])
    wet = two_files("water_stage", signal="reflectance")
    yield Split("wet soils", *wet, ["water_pct"], "water-stage", "specimen")
    yield Split("gas mixtures", *two_files("gas_mixtures", "1/cm"), GASES, "gas")
    dry, corn = ["dry_matter_pct"], ["moisture", "oil", "protein", "starch"]
    both = "every 4th", "last 30 %"
    for each in (
        ("wheat", "wheat_kernels/wheat_kernels.csv", "absorbance", ["protein"], "own split"),
        ("gasoline", "gasoline/gasoline.csv", "absorbance", ["octane"], "own split"),
        ("meat", "tecator/tecator.csv", "absorbance", ["fat", "moisture", "protein"], "own split"),
        ("corn", "corn/corn_m5.csv", "absorbance", corn, "every 4th"),
        ("broccoli", "spectrofood/broccoli.csv", "reflectance", dry, "last 30 %", "first 30 %"),
        ("apple", "spectrofood/apple.csv", "reflectance", dry, "last 30 %"),
        ("grapes", "grape_sugar/grape_sugar.csv", "reflectance", ["sugar_g_l"], *both),
        ("diesel", "diesel/diesel.csv.gz", "absorbance", ["cetane"], "every 4th"),
        ("diesel", "diesel/diesel.csv.gz", "absorbance", ["density"], "last 30 %"),
        ("peach", "fruit_brix_nir/peach.csv", "absorbance", ["brix"], "every 4th"),
        ("plum", "fruit_brix_nir/plum.csv", "absorbance", ["brix"], "every 4th"),
    ):  # fmt: skip
        yield from one_file(*each)


def of_classes():
    """Each set once without each class. The test rows are all of that class, and some others."""
    for name, file, unit, signal, target, group in (
        ("mayonnaise", "mayonnaise/mayonnaise.csv", "nm", "absorbance", "oil_type", "sample"),
        ("meat", "meat_ftir/meat.csv", "1/cm", "absorbance", "label", "sample"),
        ("grapes", "grape_variety/grape_variety.csv", "nm", "counts", "label", None),
        ("olive oil", "olive_oil_ftir/olive_oil.csv", "1/cm", "absorbance", "label", "sample"),
        ("seeds", "seed_quality_nir/seed_quality.csv", "nm", "absorbance", "label", None),
        ("coffee", "coffee_ftir/coffee.csv", "1/cm", "absorbance", "label", None),
    ):
        table = load(file, unit, signal)
        labels, samples = np.array(table.labels(target)), table.labels(group or "id")
        order = {sample: place for place, sample in enumerate(dict.fromkeys(samples))}
        held = np.array([order[sample] % 4 == 3 for sample in samples])
        if name == "mayonnaise":
            held = np.array(table.labels("split")) == "test"
        for unknown in np.unique(labels):
            parts = divided(table, held | (labels == unknown))
            yield Split(f"{name}, without {unknown}", *parts, [target], group=group)


def of_stages():
    own, unseen = two_files("water_stage", signal="reflectance")
    options = ["stage"], "water-stage", "specimen"
    yield Split("three collections, on their unseen soils", own, unseen, *options)
    for name in ("dupiau", "lobell", "philpot"):
        yield Split(f"three collections, on {name}", own, soils(DATA.parent, name), *options)
    for name in ("bablet", "lesaignoux", "liu"):
        rest = soils(DATA.parent, *(other for other in COLLECTIONS if other != name))
        yield Split(f"{name}, on the other five", soils(DATA.parent, name), rest, *options)
