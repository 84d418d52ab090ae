"""Trains a model again, on its calibration and on new samples."""

from collections.abc import Sequence
from dataclasses import dataclass

from specvigil.analysis.fitting.parallel import Progress
from specvigil.analysis.gas_library.model import LibraryModel
from specvigil.analysis.maintenance.corrections import adjusted, corrections_of
from specvigil.analysis.model import Model
from specvigil.analysis.recipe import Recipe, load_recipe, parse_recipe
from specvigil.analysis.training.request import Request
from specvigil.analysis.training.sources import Sources
from specvigil.analysis.training.training import run_training
from specvigil.common.errors import InputError
from specvigil.spectra.table import Table


def recipe_for_update(model: Model, other: str | None = None) -> Recipe:
    """Give the model's own recipe or the `other`, or refuse a model that pairs cannot update."""
    if why := _why_not_updated(model):
        raise InputError(f"{model.name} cannot be updated from laboratory pairs, as it {why}")
    if other:
        return load_recipe(other)
    if model.origin == "trained":
        try:
            return parse_recipe(model.about["recipe_text"], model.about["recipe"])
        except InputError:
            pass  # it was made in Python, or by a release with other steps
    raise InputError(
        f"{model.name} holds no recipe that can be run again. Name one", options=("recipe",)
    )


def _why_not_updated(model: Model) -> str | None:
    if isinstance(model, LibraryModel):
        return "learns from single gases. Add standards, and train it"
    if model.transfer:
        return "was transferred. Update the first instrument's, and transfer that"
    if model.lags:
        return "reads earlier rows, which a pair lacks. Export the series, and train on it"
    if model.needs_dry:
        return "reads dry spectra. Export the specimens' runs, and train on them"
    return None


@dataclass(frozen=True)
class Retraining:
    """How to train a model's successor."""

    model: Model
    recipe: Recipe
    group: str | None = None

    def train(self, table: Table, taught: Sequence[str], progress: Progress | None = None) -> Model:
        """Train on a table. The targets that it has no new values of keep their corrections."""
        old = self.model
        request = Request(
            old.targets, old.inputs, self.group, list(old.classes), True,
            old.about.get("seed", 0), old.units, old.simulated,
        )  # fmt: skip
        new = run_training(Sources(table), self.recipe, request, progress).model
        for target in old.targets:
            _, slope, offset = corrections_of(old, target)
            if target not in taught and (slope, offset) != (1, 0):
                new = adjusted(new, target, slope, offset, {"from": f"version {old.version}"})
        return new.revised(about=new.about | {"parent": old.version})
