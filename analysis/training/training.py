"""From a table and a recipe to a model, with an honest estimate of its error."""

from dataclasses import dataclass
from pathlib import Path

from specvigil.analysis.fitting.parallel import Progress
from specvigil.analysis.model import Model
from specvigil.analysis.recipe import Recipe, load_recipe
from specvigil.analysis.training.building import build_model
from specvigil.analysis.training.calibration import Calibration
from specvigil.analysis.training.cross_validation import calibrate
from specvigil.analysis.training.library import library_model
from specvigil.analysis.training.plan import plan
from specvigil.analysis.training.request import Request
from specvigil.analysis.training.sources import Sources


@dataclass(frozen=True, eq=False)
class Trained:
    """A model that is not yet saved, and the calibration that it came from."""

    model: Model
    calibration: Calibration | None  # a gas library has none
    options: dict[str, object]  # as they were given, for the record


def run_training(
    sources: Sources,
    recipe: Recipe | str | Path,
    request: Request,
    progress: Progress | None = None,
) -> Trained:
    """Read the tables, cross-validate the recipe, and build the model."""
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    table, tests = sources.read(recipe)
    options = sources.options() | vars(request)
    if recipe.library:
        return Trained(library_model(table, recipe, request, tests), None, options)
    [calibration] = calibrate([plan(table, recipe, request, *tests)], progress)
    return Trained(model_of(calibration, request.simulated), calibration, options)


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
