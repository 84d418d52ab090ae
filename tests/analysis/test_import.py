"""Models from other programs give their own predictions, with a verdict."""

import pickle
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import onnx
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper, numpy_helper
from scipy.signal import savgol_filter
from skl2onnx import to_onnx
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, Normalizer, StandardScaler
from sklearn.svm import SVR

from specvigil.analysis.estimators import PLS, SNV
from specvigil.analysis.importing import import_model
from specvigil.analysis.maintenance.corrections import corrected
from specvigil.analysis.maintenance.laboratory import check_against_laboratory
from specvigil.analysis.maintenance.transfer import transfer
from specvigil.analysis.model import load_model
from specvigil.analysis.model_file import pack, zipped
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Spectrum
from support.command import json_lines, specvigil

AXIS = np.arange(1000.0, 1120.0, 2)
SHAPES = np.exp(-(((AXIS - np.array([[1025], [1050], [1095]])) / 14) ** 2))
ROWS = (None, len(AXIS))
STATED = {"unit": "nm", "signal": "absorbance"}

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@cache
def samples(seed, count=60):
    random = np.random.default_rng(seed)
    amounts = random.uniform(1, 5, (count, 3))
    X = 0.1 * amounts @ SHAPES + random.normal(0.2, 0.01, (count, 1))
    X += random.normal(0, 3e-4, X.shape)
    return X.round(6), amounts + random.normal(0, 0.03, amounts.shape)


def grades(amounts):
    return np.where(amounts[:, 0] > 3, "rich", "lean")


def write_table(path, order=slice(None), scale=1, count=60):
    X, amounts = samples(1, count)
    frame = pandas.DataFrame(scale * X[:, order], columns=[f"{x:g}" for x in AXIS[order]])
    frame.insert(0, "fat", amounts[:, 0])
    frame.insert(1, "water", amounts[:, 1])
    frame.insert(2, "grade", grades(amounts))
    frame.to_csv(path, index_label="id")
    return path


def write_coefficients(path, intercept, axis, weights):
    header = ",".join(["intercept", *(f"{x:g}" for x in axis)])
    path.write_text(f"{header}\n{','.join(map(str, [intercept, *weights]))}\n")
    return path


def predictions(model, X):
    return model.predict_all([Spectrum(AXIS, y, model.unit, model.signal) for y in X])


def values(model, X, name="fat"):
    return [each.values[name] for each in predictions(model, X)]


def saved(model, folder):
    model.save(folder / "imported.model")
    return load_model(folder / "imported.model")


def graph(nodes, shape=ROWS, tensors=(), opsets=(), kind=TensorProto.FLOAT):
    made = helper.make_graph(
        nodes, "test", [helper.make_tensor_value_info("X", kind, shape)],
        [helper.make_tensor_value_info("Y", kind, None)], list(tensors),
    )  # fmt: skip
    return helper.make_model(
        made, ir_version=9, opset_imports=[helper.make_opsetid("", 17), *opsets]
    )


def linear_graph(shape=ROWS):
    tensors = [
        numpy_helper.from_array(np.array(array, kind), name)
        for name, array, kind in (
            ("rows", [-1, len(AXIS)], np.int64),
            ("W", RIDGE.coef_[:, None], np.float32),
            ("B", [RIDGE.intercept_], np.float32),
        )
    ]
    nodes = [
        helper.make_node("Reshape", ["X", "rows"], ["flat"]),
        helper.make_node("Gemm", ["flat", "W", "B"], ["Y"]),
    ]
    return graph(nodes, shape, tensors)


X_FIT, AMOUNTS = samples(0)
X_NEW, NEW_AMOUNTS = samples(2, 200)
RIDGE = Ridge(1e-4).fit(X_FIT, AMOUNTS[:, 0])


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_table(tmp_path_factory.mktemp("import") / "table.csv")


@pytest.fixture(params=["coefficients", "onnx"])
def original(request, tmp_path):
    if request.param == "onnx":
        onnx.save(linear_graph(), tmp_path / "fat.onnx")
        return tmp_path / "fat.onnx"
    return write_coefficients(tmp_path / "fat.csv", RIDGE.intercept_, AXIS, RIDGE.coef_)


def test_it_gives_the_originals_values_with_honest_intervals_and_a_verdict(original, table):
    model = saved(import_model(original, table, "fat", **STATED), original.parent)
    assert values(model, X_NEW) == pytest.approx(RIDGE.predict(X_NEW), abs=1e-4)
    found = predictions(model, X_NEW)
    low, high = np.array([each.intervals["fat"] for each in found]).T
    assert np.mean((low <= NEW_AMOUNTS[:, 0]) & (NEW_AMOUNTS[:, 0] <= high)) > 0.9
    assert np.median(high - low) < 0.2
    assert np.mean([each.status == "good" for each in found]) > 0.9
    foreign = X_NEW[:1] + 0.02 * np.exp(-(((AXIS - 1074) / 3) ** 2))
    assert "107" in predictions(model, foreign)[0].reasons[0]


def test_it_can_be_corrected_and_transferred(original, table):
    model = import_model(original, table, "fat", **STATED)
    read = np.array(values(model, X_NEW[:10]))
    check = check_against_laboratory(model, "fat", read, read + 0.5, list("abcdefghij"))
    raised = saved(corrected(model, check), original.parent)
    assert values(raised, X_NEW[:10]) == pytest.approx(read + 0.5, abs=1e-4)

    change = 0.03 * SHAPES[0]
    first = [Spectrum(AXIS, y, "nm", "absorbance") for y in X_FIT[:12]]
    moved = transfer(model, first, [replace(each, y=each.y + change) for each in first])
    moved = saved(moved, original.parent)
    assert moved.origin == "imported"
    assert values(moved, X_NEW[:10] + change) == pytest.approx(read, abs=1e-3)


def test_the_command_imports_and_the_model_needs_no_scikit_learn(original, table):
    folder = original.parent
    printed = specvigil(
        "import", original, "--table", table, "--target", "fat", "--unit", "nm", "--signal",
        "absorbance", "--target-unit", "fat=%", "--output", folder / "fat.model",
    ).stdout  # fmt: skip
    assert "RMSEP" in printed
    assert "cross-validation" not in printed
    assert f"imported from {original.name}" in specvigil("describe", folder / "fat.model").stdout
    results = json_lines("predict", folder / "fat.model", table)
    expected = RIDGE.predict(samples(1)[0])
    assert [each["values"]["fat"] for each in results] == pytest.approx(expected, abs=1e-4)
    assert results[0]["units"] == {"fat": "%"}
    unwanted = {"sklearn", "scipy"} | (set() if original.suffix == ".onnx" else {"onnxruntime"})
    code = (
        "import sys; from specvigil.analysis.model import load_model; load_model('fat.model'); "
        f"assert not {unwanted} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=folder, check=True)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, len(AXIS) - 1), min_size=1, max_size=12, unique=True))
def test_coefficients_may_name_any_channels_in_any_order(table, columns):
    line = Ridge(1e-4).fit(X_FIT[:, columns], AMOUNTS[:, 0])
    path = write_coefficients(
        table.with_name("some.csv"), line.intercept_, AXIS[columns], line.coef_
    )
    model = import_model(path, table, "fat", **STATED)
    assert values(model, X_NEW[:5]) == pytest.approx(line.predict(X_NEW[:5, columns]))
    assert model.variables["fat"] == sorted(AXIS[columns])


def test_a_recipes_pretreatments_come_before_the_coefficients(table, tmp_path):
    def pretreated(X):
        slopes = savgol_filter(X[:, 5:], 7, 2, deriv=1)
        return (slopes - slopes.mean(axis=1, keepdims=True)) / slopes.std(axis=1, keepdims=True)

    line = Ridge(0.1).fit(pretreated(X_FIT), AMOUNTS[:, 0])
    path = write_coefficients(tmp_path / "fat.csv", line.intercept_, AXIS[5:], line.coef_)
    (recipe := tmp_path / "steps.toml").write_text(
        'unit = "nm"\nsignal = "absorbance"\nrange = [1010, 1120]\n'
        'steps = [{ step = "savgol", window = 7, derivative = 1 }, { step = "snv" }]'
    )
    model = import_model(path, table, "fat", recipe)
    assert values(model, X_NEW) == pytest.approx(line.predict(pretreated(X_NEW)))
    recipe.write_text('steps = [{ step = "msc" }]')
    with pytest.raises(InputError, match="msc learns from the rows"):
        import_model(path, table, "fat", recipe, **STATED)


def test_coefficients_for_percent_get_percent(tmp_path):
    path = write_coefficients(tmp_path / "fat.csv", RIDGE.intercept_, AXIS, RIDGE.coef_ / 100)
    table = write_table(tmp_path / "percent.csv", scale=100)
    model = import_model(path, table, "fat", unit="nm", signal="reflectance", percent=True)
    assert values(model, X_NEW) == pytest.approx(RIDGE.predict(X_NEW))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1000,1002,1004\n1,2,3\n", "intercept"),
        ("intercept,1000,1002\n1,2,3\n4,5,6\n", "one row"),
        ("intercept,1000,1003\n1,2,3\n", "lacks 1 of its channels, such as 1003"),
        ("intercept,1000,1002,1oo4\n1,2,3,4\n", "1oo4"),
        ("intercept,1000,1002\n1,,3\n", "missing"),
        ("intercept,1000,1002\n,2,3\n", "intercept"),
        ("intercept,1000,1002\n1,0,0\n", "zero"),
        ("", "coefficients"),
    ],
)
def test_faulty_coefficients_are_refused(table, tmp_path, text, message):
    (tmp_path / "fat.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        import_model(tmp_path / "fat.csv", table, "fat", **STATED)


def test_coefficients_that_do_not_fit_the_table_give_no_good_value(table, tmp_path):
    path = write_coefficients(tmp_path / "fat.csv", 0, AXIS, RIDGE.coef_[::-1])
    model = import_model(path, table, "fat", **STATED)
    assert {each.status for each in predictions(model, X_NEW)} == {"uncertain"}


def test_too_few_samples_are_refused(original, tmp_path):
    with pytest.raises(InputError, match="at least 10"):
        import_model(original, write_table(tmp_path / "few.csv", count=6), "fat", **STATED)


@pytest.mark.parametrize("name", ["model.pkl", "model.onnx", "model.csv"])
def test_a_pickle_is_never_loaded(table, tmp_path, name):
    (tmp_path / name).write_bytes(pickle.dumps(RIDGE))
    with pytest.raises(InputError, match="pickle"):
        import_model(tmp_path / name, table, "fat", **STATED)


@pytest.mark.parametrize("shape", [(1, 60), (60,), ("n", 1, 60), (1, 60, 1), ("n", "channels")])
def test_a_graph_may_take_its_channels_in_any_shape(table, tmp_path, shape):
    onnx.save(linear_graph(shape), tmp_path / "fat.onnx")
    model = import_model(tmp_path / "fat.onnx", table, "fat", **STATED)
    assert values(model, X_NEW[:3]) == pytest.approx(RIDGE.predict(X_NEW[:3]), abs=1e-4)


@pytest.mark.parametrize("written", [slice(None), slice(None, None, -1)])
def test_a_graph_for_descending_channels_gets_them_so(tmp_path, written):
    line = Ridge(1e-4).fit(X_FIT[:, ::-1], AMOUNTS[:, 0])
    onnx.save(to_onnx(line, X_FIT), tmp_path / "fat.onnx")
    table = write_table(tmp_path / "table.csv", written)
    model = import_model(tmp_path / "fat.onnx", table, "fat", **STATED)
    assert values(model, X_NEW) == pytest.approx(line.predict(X_NEW[:, ::-1]))
    assert bool(model.about["notes"]) == (written.step is None)


def test_a_graph_may_give_several_numbers(table, tmp_path):
    line = Ridge(1e-4).fit(X_FIT, AMOUNTS[:, :2])
    onnx.save(to_onnx(line, X_FIT), path := tmp_path / "two.onnx")
    model = saved(import_model(path, table, ["fat", "water"], **STATED), tmp_path)
    assert values(model, X_NEW, "water") == pytest.approx(line.predict(X_NEW)[:, 1])
    with pytest.raises(InputError, match="gives 2 values"):
        import_model(path, table, "fat", **STATED)


@pytest.mark.parametrize("zipmap", [True, False])
def test_a_graph_may_give_classes(table, tmp_path, zipmap):
    classifier = LogisticRegression(C=100).fit(X_FIT, grades(AMOUNTS))
    exported = to_onnx(classifier, X_FIT.astype(np.float32), options={"zipmap": zipmap})
    onnx.save(exported, path := tmp_path / "grade.onnx")
    model = saved(import_model(path, table, "grade", **STATED), tmp_path)
    assert values(model, X_NEW, "grade") == classifier.predict(X_NEW).tolist()
    with pytest.raises(InputError, match="gives classes"):
        import_model(path, table, "fat", **STATED)


def with_outside_weights(nested):
    model = linear_graph()
    weights = model.graph.initializer[1]
    onnx.external_data_helper.set_external_data(weights, "weights.bin")
    weights.ClearField("raw_data")
    if nested:
        constant = helper.make_node("Constant", [], ["W"], value=weights)
        output = helper.make_tensor_value_info("W", TensorProto.FLOAT, None)
        branch = helper.make_graph([constant], "branch", [], [output])
        return graph([helper.make_node("If", ["X"], ["Y"], then_branch=branch, else_branch=branch)])
    return model


def with_operator(name, domain=""):
    opsets = [helper.make_opsetid(domain, 1)] if domain else []
    return graph([helper.make_node(name, ["X"], ["Y"], domain=domain)], opsets=opsets)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_outside_weights(nested=False), "other files"),
        (with_outside_weights(nested=True), "other files"),
        (with_operator("Gelu", "com.microsoft"), "custom operator 'Gelu'"),
        (with_operator("Secret"), "custom operator 'Secret'"),
        (with_operator("Loop"), "for ever"),
        (with_operator("RandomNormalLike"), "another answer"),
        (linear_graph((None, 50)), "takes 50 channels, and the table has 60"),
        (linear_graph((None, 6, 10)), "not one spectrum"),
        (graph([helper.make_node("Abs", ["X"], ["Y"])], kind=TensorProto.INT64), "floats"),
        (linear_graph().SerializeToString()[:200], "damaged"),
        (b"", "cannot load"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_an_unfit_graph_is_refused(table, tmp_path, monkeypatch, content, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "weights.bin").write_bytes(RIDGE.coef_.astype(np.float32).tobytes())
    path = tmp_path / "fat.onnx"
    path.write_bytes(content if isinstance(content, bytes) else content.SerializeToString())
    with pytest.raises(InputError, match=message):
        import_model(path, table, "fat", **STATED)


def test_a_model_file_cannot_bring_in_a_graph_that_reads_other_files(table, tmp_path):
    onnx.save(linear_graph(), tmp_path / "fat.onnx")
    model = import_model(tmp_path / "fat.onnx", table, "fat", **STATED)
    take, step = model.chains["fat"].steps
    content = np.frombuffer(with_outside_weights(nested=False).SerializeToString(), np.uint8)
    chain = replace(model.chains["fat"], steps=(take, replace(step, content=content)))
    (tmp_path / "edited.model").write_bytes(zipped(pack(replace(model, chains={"fat": chain}))))
    with pytest.raises(InputError, match="other files"):
        load_model(tmp_path / "edited.model")


def test_without_onnx_runtime_the_extra_is_named(table, tmp_path, monkeypatch):
    onnx.save(linear_graph(), tmp_path / "fat.onnx")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r"specvigil\[onnx\]"):
        import_model(tmp_path / "fat.onnx", table, "fat", **STATED)


def sample_snv(X):
    return (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, ddof=1, keepdims=True)


SMOOTH = FunctionTransformer(savgol_filter, kw_args={"window_length": 7, "polyorder": 2})


@pytest.mark.parametrize(
    "parts",
    [
        [PLSRegression(4)],
        [SMOOTH, FunctionTransformer(sample_snv), StandardScaler(), PCA(4), Ridge()],
        [Normalizer(), "passthrough", GridSearchCV(Ridge(), {"alpha": [1e-4, 1]})],
        [SelectKBest(f_regression, k=20), StandardScaler(), SVR()],
        [MinMaxScaler(), PCA(4), KernelRidge(kernel="rbf", alpha=0.01)],
        [StandardScaler(), MLPRegressor(solver="lbfgs", max_iter=20, random_state=0)],
        [RandomForestRegressor(5, random_state=0)],
        [SNV(), PLS()],
    ],
    ids=lambda parts: type(parts[-1]).__name__,
)
def test_a_pipeline_keeps_its_predictions(table, tmp_path, parts):
    pipeline = make_pipeline(*parts).fit(X_FIT, AMOUNTS[:, 0])
    model = saved(import_model(pipeline, table, "fat", **STATED), tmp_path)
    assert values(model, X_NEW) == pytest.approx(pipeline.predict(X_NEW), abs=1e-6)


@pytest.mark.parametrize(
    "classifier", [LinearDiscriminantAnalysis(), RandomForestClassifier(5, random_state=0)]
)
def test_a_classifier_keeps_its_classes(table, classifier):
    pipeline = make_pipeline(PCA(4), classifier).fit(X_FIT, grades(AMOUNTS))
    model = import_model(pipeline, table, "grade", **STATED)
    assert values(model, X_NEW, "grade") == pipeline.predict(X_NEW).tolist()


def test_a_pipeline_from_a_data_frame_takes_its_channels_by_their_headers(table):
    def frame(X):
        return pandas.DataFrame(X[:, 40:2:-2], columns=AXIS[40:2:-2].astype(str))

    pipeline = make_pipeline(StandardScaler(), Ridge(0.01)).fit(frame(X_FIT), AMOUNTS[:, 0])
    model = import_model(pipeline, table, "fat", **STATED)
    assert values(model, X_NEW) == pytest.approx(pipeline.predict(frame(X_NEW)))


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        (KNeighborsRegressor().fit(X_FIT, AMOUNTS[:, 0]), "KNeighborsRegressor cannot be saved"),
        (make_pipeline(MinMaxScaler(clip=True), Ridge()).fit(X_FIT, AMOUNTS[:, 0]), "MinMaxScaler"),
        (Ridge(), "not been fitted"),
        (42, "neither"),
    ],
)
def test_a_pipeline_that_cannot_be_kept_exactly_is_refused(table, pipeline, message):
    with pytest.raises(InputError, match=message):
        import_model(pipeline, table, "fat", **STATED)
