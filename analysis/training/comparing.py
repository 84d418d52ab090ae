"""Cross-validates several recipes on the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from specvigil.analysis.fitting.parallel import Progress
from specvigil.analysis.recipe import Recipe, load_recipe
from specvigil.analysis.training.calibration import Calibration
from specvigil.analysis.training.cross_validation import calibrate
from specvigil.analysis.training.library import library_model
from specvigil.analysis.training.plan import plans_to_compare
from specvigil.analysis.training.request import Request
from specvigil.analysis.training.sources import Sources
from specvigil.common.errors import InputError
from specvigil.spectra.table import Table

MOST_KINDS = 10


@dataclass(frozen=True, eq=False)
class RecipeResult:
    """How one recipe did, with one seed."""

    name: str  # its recipe's, with a number where two recipes share one
    recipe: Recipe
    seed: int
    metrics: dict[str, dict[str, Any]]
    calibration: Calibration | None  # a gas library has none


@dataclass(frozen=True, eq=False)
class Comparison:
    """Several recipes, judged on the same rows."""

    table: Table
    results: list[RecipeResult]
    units: dict[str, str]
    kinds: list[str]  # of each row of the table, if a column of them was named
    options: dict[str, object]  # as they were given, for the record

    @property
    def of_first_seed(self) -> list[RecipeResult]:
        """Each recipe's result with the first seed."""
        return [each for each in self.results if each.seed == self.results[0].seed]

    @property
    def labels(self) -> list[str]:
        """Each result's recipe, with its seed where there are several."""
        if len({each.seed for each in self.results}) == 1:
            return [each.name for each in self.results]
        return [f"{each.name}, seed {each.seed}" for each in self.results]


def compare_recipes(
    sources: Sources,
    recipes: Sequence[Recipe | str | Path],
    request: Request,
    repeats: int = 1,
    kinds: str | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Cross-validate each recipe with each of `repeats` seeds, on the folds of the first.

    `kinds` names a column that tells kinds of sample apart.
    """
    loaded = [each if isinstance(each, Recipe) else load_recipe(each) for each in recipes]
    table, tests = sources.read(loaded[0])
    results, labels = [], _kinds(table, kinds) if kinds else []
    names = _distinct_names(loaded)
    if all(recipe.library for recipe in loaded):
        for seed in range(request.seed, request.seed + repeats):
            for name, recipe in zip(names, loaded, strict=True):
                model = library_model(table, recipe, replace(request, seed=seed), tests)
                results.append(RecipeResult(name, recipe, seed, model.about["metrics"], None))
        units = model.units
    else:
        plans = plans_to_compare(table, loaded, request, tests, repeats)
        for name, each in zip(names * repeats, calibrate(plans, progress), strict=True):
            results.append(RecipeResult(name, each.plan.recipe, each.plan.seed, each.metrics, each))
        units = plans[0].units
    options = sources.options() | vars(request) | {"repeats": repeats, "kinds": kinds}
    return Comparison(table, results, units, labels, options)


def _distinct_names(recipes: Sequence[Recipe]) -> list[str]:
    names = [recipe.name for recipe in recipes]
    return [name if names.count(name) == 1 else f"{name} {n}" for n, name in enumerate(names, 1)]


def _kinds(table: Table, column: str) -> list[str]:
    labels = table.labels(column)
    if len(set(labels)) > MOST_KINDS:
        raise InputError(
            f"{table.path}: the column {column!r} has {len(set(labels))} values, and each is to "
            f"train every recipe. Name one with at most {MOST_KINDS}, such as the variety."
        )
    return labels
