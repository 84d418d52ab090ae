"""A recipe: the steps of a model and the way to validate it, read strictly from TOML."""

import inspect
import json
import tomllib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self, get_type_hints

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    PrivateAttr,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from sklearn.base import is_classifier, is_regressor

from specvigil.analysis.estimators import CLASSIFIERS, PRETREATMENTS, REGRESSORS
from specvigil.analysis.fitting.fitting import SET_BY_TRAINING
from specvigil.analysis.fitting.splits import Split
from specvigil.analysis.recipes import recipe_text
from specvigil.analysis.recipes.library_settings import LibrarySettings
from specvigil.analysis.selection.registry import STEPS as SELECTORS
from specvigil.common.errors import InputError
from specvigil.spectra.settings import UnitSetting
from specvigil.spectra.spectrum import Signal

Makers = Mapping[str, Callable[..., Any]]
MODEL_OPTIONAL = "the pretreatments may stand alone"  # as before an imported model
NESTED = ("pretreatments", "models", "teacher")  # settings that are lists of steps


def _estimator(entry: Any, models: Makers) -> Any:
    """From `{step = "name", parameter = value, ...}`. An estimator passes as it is."""
    if hasattr(entry, "fit"):
        return entry
    makers: Makers = {**PRETREATMENTS, **SELECTORS, **models}
    name = entry.get("step") if isinstance(entry, dict) else None
    if not isinstance(name, str) or name not in makers:
        raise ValueError(
            f"{name or entry!r} is not a step here. "
            f'Write {{ step = "NAME" }}, with one of: {", ".join(makers)}'
        )
    maker = makers[name]
    cls: Any = maker.func if isinstance(maker, partial) else maker
    known = [each for each in inspect.signature(cls).parameters if each not in SET_BY_TRAINING]
    hints = get_type_hints(cls.__init__, include_extras=True)
    parameters = {}
    for key, value in entry.items():
        if key == "step":
            continue
        if key not in known:
            raise ValueError(f"{name} has no setting {key!r}; it has: {', '.join(known) or 'none'}")
        if key in NESTED:
            parameters[key] = _nested(key, value, models)
            continue
        try:
            adapter = TypeAdapter(hints.get(key, Any))
            parameters[key] = adapter.validate_json(json.dumps(value, default=str), strict=True)
        except ValidationError as error:
            raise ValueError(f"{key} of {name}: {error.errors()[0]['msg']}") from None
    return maker(**parameters)


def step_name(kind: type) -> str:
    """Give the name that recipes have for a class of estimator."""
    makers = (PRETREATMENTS, SELECTORS, REGRESSORS, CLASSIFIERS)
    return {m: name for each in makers for name, m in each.items()}.get(kind, kind.__name__)


def in_words(estimators: Sequence[Any]) -> str:
    """Describe fitted estimators as a recipe names them, less those that had nothing to do."""
    words = []
    for estimator in (each for each in estimators if getattr(each, "steps_", True)):
        settings = ", ".join(
            f"{key} {getattr(estimator, key)}"
            for key, parameter in inspect.signature(type(estimator)).parameters.items()
            if key not in (*SET_BY_TRAINING, *NESTED)
            and not np.array_equal(getattr(estimator, key), parameter.default)
        )
        name = step_name(type(estimator))
        words.append(f"{name} ({settings})" if settings else name)
    return ", ".join(words)


def _nested(key: str, value: Any, models: Makers) -> list[Any]:
    several = key in ("pretreatments", "models")
    chains = value if several else [value]
    if not (chains and isinstance(chains, list) and all(isinstance(each, list) for each in chains)):
        example = '[[], [{ step = "snv" }]]' if several else '[{ step = "pls" }]'
        raise ValueError(f"write {key} as a list, such as {example}")
    built = [[_estimator(entry, models) for entry in chain] for chain in chains]
    for chain in built:
        _check_chain(key, chain, None if key == "pretreatments" else models)
    return built if several else built[0]


def _check_chain(key: str, chain: list[Any], models: Makers | None) -> None:
    predict = [is_regressor(each) or is_classifier(each) for each in chain]
    if models is None:
        if any(predict):
            raise ValueError(f"{key} can hold no model")
        return
    is_right_kind = is_regressor if models is REGRESSORS else is_classifier
    if sum(predict) != 1 or not is_right_kind(chain[-1]):
        raise ValueError(f"{key} needs one model, as its last step, such as: {', '.join(models)}")


class Recipe(BaseModel):
    """The steps of a model, and the way to validate it.

    From Python, steps may be estimators as well as the tables that a file holds.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    about: str = ""
    unit: UnitSetting | None = None  # of a table that states none
    signal: Signal | None = None
    range: Annotated[list[FiniteFloat], Field(min_length=2, max_length=2)] | None = None
    dry: str | None = None  # a column: in each group, its lowest row is the dry spectrum
    codes: dict[str, dict[str, FiniteFloat]] = {}
    lags: int = Field(0, ge=0, le=1000)
    max_step: dict[str, Annotated[float, Field(gt=0)]] = {}

    folds: int = Field(10, ge=2, le=1000)
    split: Split = "random"
    holdout: float = Field(0, ge=0, le=0.9)
    outliers: bool = False

    steps: list[Annotated[Any, BeforeValidator(partial(_estimator, models={}))]] = []
    regression: list[Annotated[Any, BeforeValidator(partial(_estimator, models=REGRESSORS))]] = []
    classification: list[
        Annotated[Any, BeforeValidator(partial(_estimator, models=CLASSIFIERS))]
    ] = []
    library: LibrarySettings | None = None  # fits single gases' spectra, in place of any steps

    _name: str = PrivateAttr("custom")
    _text: str = PrivateAttr("")

    @property
    def name(self) -> str:
        """The name of its file, or "custom" for one made in Python."""
        return self._name

    @property
    def text(self) -> str:
        """The text of its file or, for one made in Python, its settings."""
        return self._text or repr(self)

    @model_validator(mode="after")
    def _ends_in_a_model(self, info: ValidationInfo) -> Self:
        if self.library:
            unused = self.model_fields_set - {"about", "unit", "signal", "range", "library"}
            if unused:
                raise ValueError(f"a recipe with a library takes no {', '.join(sorted(unused))}")
        elif not self.regression and not self.classification and info.context != MODEL_OPTIONAL:
            raise ValueError('add a model, such as regression = [{ step = "pls" }]')
        _check_chain("steps", self.steps, None)
        for key, models in (("regression", REGRESSORS), ("classification", CLASSIFIERS)):
            if chain := getattr(self, key):
                _check_chain(key, chain, models)
        return self


def load_recipe(name_or_file: str | Path, needs_model: bool = True) -> Recipe:
    """Read a shipped recipe or a TOML file, and report all its mistakes together."""
    return parse_recipe(recipe_text(name_or_file), name_or_file, needs_model)


def parse_recipe(text: str, name_or_file: str | Path, needs_model: bool = True) -> Recipe:
    """Make a recipe of its text, such as a model file holds."""
    try:
        context = None if needs_model else MODEL_OPTIONAL
        recipe = Recipe.model_validate(tomllib.loads(text), context=context)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{name_or_file}: {error}. Correct the TOML there.") from None
    except ValidationError as error:
        mistakes = "\n".join(f"  {_mistake(each)}" for each in error.errors())
        raise InputError(f"{name_or_file}: correct these mistakes.\n{mistakes}") from None
    recipe._name, recipe._text = Path(name_or_file).stem, text
    return recipe


def _mistake(error: Mapping[str, Any]) -> str:
    place = ", ".join(f"entry {p + 1}" if isinstance(p, int) else p for p in error["loc"])
    message = error["msg"].replace("Value error, ", "")
    if error["type"] == "extra_forbidden":
        owner = LibrarySettings if error["loc"][:-1] == ("library",) else Recipe
        whose = "a recipe" if owner is Recipe else "a library"
        message = f"not a setting; {whose} has: {', '.join(owner.model_fields)}"
    return f"{place}: {message}" if place else str(message)
