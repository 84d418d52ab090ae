"""From a table and a recipe to a model, with an honest estimate of its error."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from specvigil.analysis.fitting.parallel import Progress
from specvigil.analysis.model import Model
from specvigil.analysis.recipe import Recipe, load_recipe
from specvigil.analysis.training.building import build_model
from specvigil.analysis.training.calibration import Calibration
from specvigil.analysis.training.cross_validation import calibrate
from specvigil.analysis.training.library import library_model
from specvigil.analysis.training.request import Request, plan, plans_to_compare
from specvigil.analysis.training.sources import Source, Sources
from specvigil.spectra.table import Table


@dataclass(frozen=True, eq=False)
class Trained:
    """A model that is not yet saved, and the calibration that it came from."""

    model: Model
    calibration: Calibration | None  # a gas library has none


def train(
    table: Source | list[Path] | list[Table],
    targets: str | Sequence[str],
    recipe: Recipe | str | Path = "auto",
    *,
    test: Source | None = None,
    spectra: Path | str | None = None,
    unit: str | None = None,
    signal: str | None = None,
    percent: bool | None = None,
    inputs: str | Sequence[str] = (),
    group: str | None = None,
    as_classes: str | Sequence[str] = (),
    skip_missing: bool = False,
    target_units: Mapping[str, str] | None = None,
    simulated: bool = False,
    seed: int = 0,
) -> Model:
    """Train a model, with the options of `specvigil train`. The model is not yet saved."""
    targets, inputs, as_classes = (
        [names] if isinstance(names, str) else names for names in (targets, inputs, as_classes)
    )
    sources = Sources(table, test, spectra, unit, signal, percent)
    request = Request(
        targets, inputs, group, as_classes, skip_missing, seed, target_units or {}, simulated
    )
    return run_training(sources, recipe, request).model


def run_training(
    sources: Sources,
    recipe: Recipe | str | Path,
    request: Request,
    progress: Progress | None = None,
) -> Trained:
    """Read the tables, cross-validate the recipe, and build the model."""
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    table, test = sources.read(recipe)
    if recipe.library:
        return Trained(library_model(table, recipe, request, test), None)
    [calibration] = calibrate([plan(table, recipe, request, test)], progress)
    return Trained(model_of(calibration, request.simulated), calibration)


def compare_recipes(
    sources: Sources,
    recipes: Sequence[Recipe | str | Path],
    request: Request,
    repeats: int = 1,
    progress: Progress | None = None,
) -> list[Calibration]:
    """Cross-validate each recipe with each of `repeats` seeds, on the folds of the first."""
    loaded = [each if isinstance(each, Recipe) else load_recipe(each) for each in recipes]
    table, test = sources.read(loaded[0])
    return calibrate(plans_to_compare(table, loaded, request, test, repeats), progress)


def model_of(calibration: Calibration, simulated: bool = False) -> Model:
    """Build the model of a calibration."""
    planned = calibration.plan
    about = {
        "recipe": planned.recipe.name,
        "recipe_text": planned.recipe.text,
        "seed": planned.seed,
        "metrics": calibration.metrics,
    }
    return build_model(
        planned.samples,
        calibration.targets,
        about,
        readings=planned.reader.inputs,
        folds=planned.folds,
        units=planned.units,
        simulated=simulated,
    )
