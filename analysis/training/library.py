"""Checks a request to train a gas library, and passes it on."""

from collections.abc import Sequence
from dataclasses import replace

from specvigil.analysis.fitting.parallel import one_thread
from specvigil.analysis.gas_library.model import LibraryModel
from specvigil.analysis.gas_library.training import errors_on, train_library
from specvigil.analysis.recipe import Recipe
from specvigil.analysis.training.joining import join_tables
from specvigil.analysis.training.request import Request, alignment_for, check_channels, described
from specvigil.analysis.training.target_units import target_units
from specvigil.common.errors import InputError
from specvigil.spectra.table import Table


def library_model(
    table: Table, recipe: Recipe, request: Request, tests: Sequence[Table]
) -> LibraryModel:
    """Make the model of a recipe that has a `[library]`."""
    assert recipe.library
    if not request.targets:
        raise InputError(f"{table.path}: no gas is named. Name a column.", options=("target",))
    if request.inputs or request.as_classes:
        raise InputError(
            f"the recipe {recipe.name} takes no inputs and gives no classes. It finds the columns "
            "of path, pressure and temperature by their headings.",
            options=("input", "as_classes"),
        )
    check_channels(table)
    table = described(table, recipe.unit, recipe.signal)
    targets = list(dict.fromkeys(map(table.name_of, request.targets)))
    units = target_units(table, targets, request.target_units)
    about = {"recipe": recipe.name, "recipe_text": recipe.text, "seed": request.seed}
    align = alignment_for(table, recipe)
    test = join_tables(tests, align) if len(tests) > 1 else next(iter(tests), None)
    with one_thread():
        model = train_library(
            table, align.axis, targets, recipe.library, about, test=test, group=request.group
        )
        if len(tests) > 1:
            each = {str(table.path): errors_on(model, table) for table in tests}
            for name, metrics in model.about["metrics"].items():
                metrics["tests"] = {path: errors[name] for path, errors in each.items()}
    return replace(model, units=units, simulated=request.simulated)
