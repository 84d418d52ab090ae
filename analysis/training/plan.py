"""Decides which rows train a recipe, which test it, and how they are divided into folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.fitting.splits import (
    Fold,
    chronological_folds,
    fold_numbers,
    folds_of,
    hold_out,
)
from specvigil.analysis.inputs import check_order
from specvigil.analysis.recipe import Recipe
from specvigil.analysis.training.oddness import Oddness, oddness
from specvigil.analysis.training.reader import SampleReader
from specvigil.analysis.training.replicates import among, sample_numbers
from specvigil.analysis.training.request import Request, described, reader_for
from specvigil.analysis.training.samples import Samples
from specvigil.analysis.training.target_units import target_units
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats
from specvigil.spectra.table import Table

FEWEST_ROWS = 5


@dataclass(frozen=True, eq=False)
class TrainingPlan:
    """A recipe, with the rows that it is to be fitted on and the folds that are to judge it."""

    recipe: Recipe
    seed: int
    reader: SampleReader
    samples: Samples
    test: Samples | None
    folds: list[Fold]
    chronological: bool
    withheld: list[str]  # the ids of rows that may not train, being test samples too
    units: dict[str, str]

    @cached_property
    def test_oddness(self) -> Oddness:
        """How unlike the training spectra each test spectrum is."""
        assert self.test
        return oddness(self.samples.spectra, self.test.spectra)


def plan(table: Table, recipe: Recipe, request: Request, *tests: Table) -> TrainingPlan:
    """Check the request against the tables, and fix the rows and folds."""
    return plans_to_compare(table, [recipe], request, tests)[0]


def plans_to_compare(
    table: Table,
    recipes: Sequence[Recipe],
    request: Request,
    tests: Sequence[Table] = (),
    repeats: int = 1,
) -> list[TrainingPlan]:
    """Plan each recipe with each seed. All have the same rows, divided as the first recipe asks."""
    first = recipes[0]
    for recipe in recipes:
        if recipe.library:
            raise InputError(
                f"the recipe {recipe.name} can be compared only with other library recipes. A "
                "library is judged on the rows that hold each gas, and other recipes on all rows, "
                "so their errors do not measure the same thing. Train each, and predict the same "
                "test table with both."
            )
    table = described(table, first.unit, first.signal)
    tests = [described(test, table.unit, table.signal) for test in tests]
    readers = [reader_for(table, recipe, request) for recipe in recipes]
    lead_in = max(reader.inputs.history for reader in readers)
    if first.split == "chronological" or lead_in:
        for each in (table, *tests):
            check_order(each.path, each.spectra())
    read = [(each.read(table, lead_in), _test_rows(each, tests, lead_in)) for each in readers]
    _check_enough(whole := read[0][0], readers[0])

    amounts = [name for name, classes in readers[0].classes.items() if not classes]
    units = target_units(table, amounts, request.target_units)

    plans = []
    for seed in (each % 2**32 for each in range(request.seed, request.seed + repeats)):
        out = np.zeros(len(whole), dtype=bool)
        if first.holdout and not tests:
            strata = _strata(whole, readers[0])
            out = hold_out(first.split, first.holdout, whole.rows, seed, whole.groups, strata)
        for recipe, reader, (samples, held) in zip(recipes, readers, read, strict=True):
            if out.any():
                samples, held = samples.take(~out), samples.take(out)
            if reader is readers[0]:
                seen = _seen_again(samples, held) if held else np.zeros(len(samples), dtype=bool)
            withheld = samples.take(seen).ids
            if withheld:
                samples = samples.take(~seen)
            _check_enough(samples, reader, len(whole) - len(samples))
            if reader is readers[0]:
                folds = _folds(first, samples, reader, seed)
            chronological = first.split == "chronological"
            plans.append(
                TrainingPlan(
                    recipe, seed, reader, samples, held, folds, chronological, withheld, units
                )
            )
    return plans


def _test_rows(reader: SampleReader, tests: Sequence[Table], lead_in: int) -> Samples | None:
    """Read the test tables one by one, as each has its own lags and dry spectra."""
    parts = []
    for test in tests:
        parts.append(reader.read(test, lead_in))
        if not parts[-1]:
            raise InputError(
                f"{test.path}: its rows only fill the model's lags. Give more of them."
            )
    return reduce(Samples.followed_by, parts) if parts else None


def _seen_again(samples: Samples, judged: Samples) -> NDArray[np.bool_]:
    """The rows that must not train a model that these others judge."""
    seen = among(samples.marks, judged.marks)
    if seen.mean() > 0.5:
        where = "later rows" if judged.path == samples.path else f"rows of {judged.path}"
        raise InputError(
            f"{samples.path}: {seen.sum()} of {len(samples)} training rows, such as "
            f"{samples.ids[seen.argmax()]}, are copies of the {where} that would judge them, or "
            "share their group. Test on other samples, or give other specimens other group names."
        )
    return seen


def _folds(recipe: Recipe, samples: Samples, reader: SampleReader, seed: int) -> list[Fold]:
    if recipe.split == "chronological":
        return [
            (earlier[~_seen_again(samples.take(earlier), samples.take(later))], later)
            for earlier, later in chronological_folds(len(samples), recipe.folds)
        ]
    strata = _strata(samples, reader)
    return list(folds_of(fold_numbers(len(samples), recipe.folds, seed, samples.groups, strata)))


def _strata(samples: Samples, reader: SampleReader) -> Floats | None:
    return next((samples.references[n] for n, classes in reader.classes.items() if classes), None)


def _check_enough(samples: Samples, reader: SampleReader, tested: int = 0) -> None:
    place = (
        f"{samples.path}, without the {tested} rows kept for the test" if tested else samples.path
    )
    copies = sample_numbers([fingerprint for fingerprint, _ in samples.marks])
    for name, values in samples.references.items():
        known = ~np.isnan(values)
        if (count := len(set(copies[known]))) < FEWEST_ROWS:
            rows = "rows" if count == known.sum() else "different rows"
            raise InputError(
                f"{place}: {count} {rows} can train {name!r}. "
                f"Give at least {FEWEST_ROWS}; a sound calibration needs dozens."
            )
        if not reader.classes[name] and np.ptp(values[known]) == 0:
            raise InputError(
                f"{place}: {name!r} is the same in every row. Add samples that differ."
            )
        if len(set(samples.groups[known])) < 2:
            raise InputError(
                f"{place}: the rows are all one group, so none can judge the others. "
                "Add samples, or do not group them.",
                options=("group",),
            )
        for code, label in enumerate(reader.classes[name]):
            if len(set(samples.groups[values == code])) < 2:
                raise InputError(
                    f"{place}: the {name} {label!r} has fewer than two separate samples to "
                    "train on. Add some, correct its spelling, or remove it."
                )
