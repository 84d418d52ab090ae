"""Cross-validates several recipes on the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle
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
class Contender:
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
    contenders: list[Contender]
    units: dict[str, str]
    kinds: list[str]  # of each row of the table, if a column of them was named
    options: dict[str, object]  # as they were given, for the record

    @property
    def of_first_seed(self) -> list[Contender]:
        """A contender for each recipe."""
        return [each for each in self.contenders if each.seed == self.contenders[0].seed]

    @property
    def labels(self) -> list[str]:
        """Each contender's recipe, with its seed where there are several."""
        if len({each.seed for each in self.contenders}) == 1:
            return [each.name for each in self.contenders]
        return [f"{each.name}, seed {each.seed}" for each in self.contenders]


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
    contenders, labels = [], _kinds(table, kinds) if kinds else []
    own = [recipe.name for recipe in loaded]
    names = cycle(name if own.count(name) == 1 else f"{name} {n}" for n, name in enumerate(own, 1))
    if all(recipe.library for recipe in loaded):
        for seed in range(request.seed, request.seed + repeats):
            for recipe in loaded:
                model = library_model(table, recipe, replace(request, seed=seed), tests)
                contenders.append(
                    Contender(next(names), recipe, seed, model.about["metrics"], None)
                )
        units = model.units
    else:
        for each in calibrate(plans_to_compare(table, loaded, request, tests, repeats), progress):
            recipe, seed = each.plan.recipe, each.plan.seed
            contenders.append(Contender(next(names), recipe, seed, each.metrics, each))
        units = each.plan.units
    options = sources.options() | vars(request) | {"repeats": repeats, "kinds": kinds}
    return Comparison(table, contenders, units, labels, options)


def _kinds(table: Table, column: str) -> list[str]:
    labels = table.labels(column)
    if len(set(labels)) > MOST_KINDS:
        raise InputError(
            f"{table.path}: the column {column!r} has {len(set(labels))} values, and each is to "
            f"train every recipe. Name one with at most {MOST_KINDS}, such as the variety."
        )
    return labels
