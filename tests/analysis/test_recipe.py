import pytest

from specvigil.analysis.recipe import load_recipe
from specvigil.analysis.recipes import recipe_text, shipped
from specvigil.common.errors import InputError

NAMES = "auto pls water-stage peak-tree gas rsbgwo ga-svm fuzzy-svr mrmr-mlp"
PLS = '\nregression = [{ step = "pls" }]'


@pytest.mark.parametrize("name", NAMES.split())
def test_a_copy_saved_on_windows_is_the_same_recipe(name, tmp_path):
    assert name in shipped()
    (path := tmp_path / "mine.toml").write_text(recipe_text(name), "utf-8-sig", newline="\r\n")
    assert repr(load_recipe(path)) == repr(load_recipe(name))
    assert load_recipe(path).name == "mine"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "add a model"),
        ("folds = ", "line 1"),
        ("fold = 3" + PLS, "fold: not a setting; a recipe has: about"),
        ('folds = "3"' + PLS, "folds: Input should be a valid integer"),
        ('unit = "cm"' + PLS, "'nm' or '1/cm'"),
        ('steps = ["snv"]' + PLS, "steps, entry 1: 'snv' is not a step here"),
        ('steps = [{ step = "pls" }]' + PLS, "with one of: absorbance"),
        ('steps = [{ step = "savgol", windw = 3 }]' + PLS, "no setting 'windw'; it has: window"),
        ('steps = [{ step = "smooth", window = 2.5 }]' + PLS, "window of smooth"),
        ('steps = [{ step = "drop-opaque", limit = nan }]' + PLS, "limit of drop-opaque"),
        ('steps = [{ step = "crop", axis = [1] }]' + PLS, "no setting 'axis'"),
        ('regression = [{ step = "pls", components = 0 }]', "components of pls"),
        ('regression = [{ step = "pls" }, { step = "snv" }]', "as its last step"),
        ('regression = [{ step = "best", models = [{ step = "pls" }] }]', "write models as a list"),
        ('regression = [{ step = "best", pretreatments = [[{ step = "mlr" }]] }]', "hold no model"),
        ('classification = [{ step = "fuzzy-svr" }]', "classification needs one model"),
    ],
)
def test_a_mistake_is_named(text, message, tmp_path):
    (path := tmp_path / "mine.toml").write_text(text + "\n")
    with pytest.raises(InputError, match=r"mine\.toml") as caught:
        load_recipe(path)
    assert message in str(caught.value)


def test_mistakes_are_reported_together(tmp_path):
    (path := tmp_path / "mine.toml").write_text("folds = 1\nlags = -1" + PLS)
    with pytest.raises(InputError, match=r"(?s)lags: .*folds: "):
        load_recipe(path)


def test_an_unknown_name_lists_the_recipes():
    with pytest.raises(InputError, match="one of: auto"):
        load_recipe("plss")
