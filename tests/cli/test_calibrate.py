import csv
import json

import pytest
from typer.testing import CliRunner

from specvigil.analysis.model import load_model
from specvigil.analysis.training import train
from specvigil.cli.calibrate import app
from specvigil.common.errors import InputError
from support.command import json_lines, specvigil
from support.mixtures import AXIS, column, mixtures

STATED = "--unit", "nm", "--signal", "absorbance"
PLS = "--target", "sugar", "--recipe", "pls"


def write(path, table, y=None, delimiter=","):
    rows = zip(table.ids, *table.columns.values(), *(table.y if y is None else y).T, strict=True)
    with path.open("w", newline="") as file:
        header = ["id", *table.columns, *table.headers]
        csv.writer(file, delimiter=delimiter).writerows([header, *rows])
    return path


def run(*arguments):
    """In this process, which spares the start-up."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def results(*arguments):
    return [json.loads(line) for line in run(*arguments, "--format", "json").splitlines()]


@pytest.fixture
def table(tmp_path):
    return write(tmp_path / "syrup.csv", mixtures())


@pytest.fixture
def model(table):
    run("train", table, *PLS, *STATED, "--output", path := table.with_suffix(".model"))
    return path


def test_train_then_predict_as_a_user_does(table, tmp_path):
    test, model = write(tmp_path / "new.csv", mixtures(9, seed=1)), tmp_path / "a.model"
    [trained] = json_lines(
        "train", table, *PLS, "--target", "grade", *STATED, "--test", test, "--output", model,
        "--report", tmp_path / "a.html", "--simulated",
    )  # fmt: skip
    assert trained["targets"]["sugar"]["variables"] == 200
    assert trained["targets"]["grade"]["balanced_accuracy"] > 0.8
    assert load_model(model).simulated
    assert "sugar" in (tmp_path / "a.html").read_text(encoding="utf-8")

    found = json_lines("predict", model, test)
    assert [(r["id"], r["model"], r["model_version"]) for r in found[:1]] == [
        ("s0", "a", trained["model_version"])
    ]
    errors = [r["values"]["sugar"] for r in found] - mixtures(9, seed=1).numbers("sugar")
    assert (errors**2).mean() ** 0.5 == pytest.approx(trained["targets"]["sugar"]["rmsep"])
    rows = list(csv.DictReader(specvigil("predict", model, test).stdout.splitlines()))
    assert [(float(row["sugar"]), row["grade"]) for row in rows] == [
        tuple(r["values"].values()) for r in found
    ]


def test_python_gives_the_same_model(model, table):
    found = train(str(table), "sugar", "pls", unit="nm", signal="absorbance")
    assert found.version == load_model(model).version


def test_a_table_saved_another_way_gives_the_same_model(model, tmp_path):
    turned = mixtures()
    turned.headers, turned.y = [f"{x:g} nm" for x in AXIS[::-1]], turned.y[:, ::-1]
    other = write(tmp_path / "other.csv", turned, delimiter=";")
    other.write_text("A title\n" + other.read_text().replace(".", ","), "utf-8-sig")
    run("train", other, *PLS, *STATED, "--output", again := tmp_path / "again.model")
    assert again.read_bytes() == model.read_bytes()


def test_references_are_joined_to_a_folder_of_files(model, tmp_path):
    rows, folder = mixtures(), tmp_path / "scans"
    folder.mkdir()
    for name, y in zip(rows.ids, rows.y, strict=True):
        (folder / f"{name}.txt").write_text("".join(map("{} {}\n".format, AXIS, y)))
    rows.headers, rows.y = [], rows.y[:, :0]
    references, joined = write(tmp_path / "references.csv", rows), tmp_path / "joined.model"
    run("train", references, "--spectra", folder, *PLS, *STATED, "--output", joined)
    assert joined.read_bytes() == model.read_bytes()
    with pytest.raises(InputError, match="Give their unit and signal"):
        run("predict", model, folder / "s3.txt")
    assert [r["id"] for r in results("predict", model, folder / "s3.txt", *STATED)] == ["s3"]


def test_predict_converts_on_request_and_never_guesses_percent(model, table, tmp_path):
    percent = write(tmp_path / "percent.csv", mixtures(), 100 * 10 ** -mixtures().y)
    with pytest.raises(InputError, match="looks like percent"):
        run("predict", model, percent, "--signal", "reflectance")
    found = results("predict", model, percent, "--signal", "reflectance", "--percent")
    expected = [r["values"]["sugar"] for r in results("predict", model, table)]
    assert [r["values"]["sugar"] for r in found] == pytest.approx(expected, abs=1e-9)


def test_one_bad_row_does_not_stop_the_others_and_text_stays_text(model, tmp_path):
    rows = mixtures(3)
    rows.y[1, 5:], rows.ids[0] = float("nan"), "=1+1"
    found = list(
        csv.DictReader(run("predict", model, write(tmp_path / "a.csv", rows)).splitlines())
    )
    assert [(row["id"], bool(row["sugar"])) for row in found] == [
        ("'=1+1", True), ("s1", False), ("s2", True),
    ]  # fmt: skip
    assert found[1]["status"] == "bad"


def test_a_failed_run_loses_no_file(model, table):
    other = table.with_name("other.csv")
    other.write_text("precious")
    before = {file: file.read_bytes() for file in table.parent.iterdir()}
    for options, message in [
        (["--output", model], "Give their unit"),
        ([*STATED, "--output", model, "--target", "suger"], "no column 'suger'"),
        ([*STATED, "--output", table], "would replace"),
        ([*STATED, "--output", other], "is not a model"),
        ([*STATED, "--output", model, "--report", model], "would replace"),
        ([*STATED, "--output", model, "--report", other], ".html"),
        ([*STATED, "--output", table.parent / "absent" / "a.model"], "folder that exists"),
    ]:
        with pytest.raises(InputError) as caught:
            run("train", table, *PLS, *options)
        assert message in str(caught.value)
    assert {file: file.read_bytes() for file in table.parent.iterdir()} == before


def test_a_table_given_as_the_model_exits_with_2(table):
    assert "not a model file" in specvigil("predict", table, table, status=2).stderr


def test_an_edited_copy_of_a_recipe_is_compared_with_it(table, tmp_path):
    assert "water-stage" in run("recipes")
    edited = run("recipes", "pls").replace('{ step = "pls" }', '{ step = "pls", components = 1 }')
    (mine := tmp_path / "mine.toml").write_text(edited)
    arguments = "compare", table, *PLS, "--recipe", mine, *STATED
    found = results(*arguments, "--repeats", 2)
    assert [(r["recipe"], r["seed"]) for r in found] == [
        ("pls", 0), ("mine", 0), ("pls", 1), ("mine", 1),
    ]  # fmt: skip
    assert 10 * found[0]["targets"]["sugar"]["rmsecv"] < found[1]["targets"]["sugar"]["rmsecv"]
    assert [line.split()[0] for line in run(*arguments).splitlines()] == ["sugar", "pls", "mine"]


def test_a_folder_stands_for_its_files(model, tmp_path):
    (folder := tmp_path / "scans").mkdir()
    with pytest.raises(InputError, match="holds no files"):
        run("predict", model, folder)
    files = [write(folder / f"{seed}.csv", mixtures(2, seed)) for seed in (1, 2)]
    (folder / ".DS_Store").write_bytes(b"\0")
    assert results("predict", model, folder) == results("predict", model, *files)


def test_describe_says_what_a_model_takes_and_gives(model):
    said = run("describe", model)
    assert f"version {load_model(model).version}: recipe pls" in said
    assert "absorbance, on 200 channels from 1000 to 1398 nm" in said
    assert "It gives sugar from " in said and "RMSECV" in said


def test_train_says_when_there_is_no_skill_or_numbers_look_like_classes(tmp_path):
    table = write(tmp_path / "oils.csv", column(mixtures(), oil=[1, 2, 3] * 20))
    said = run(
        "train",
        table,
        "--target",
        "oil",
        "--recipe",
        "pls",
        *STATED,
        "--output",
        tmp_path / "a.model",
    )
    assert "no skill" in said and "--as-classes" in said


def test_units_reach_the_results_and_no_column_is_written_twice(tmp_path):
    rows = mixtures()
    rows.columns = dict.fromkeys(["a", "a_low", "status"], rows.columns["sugar"])
    table, model = write(tmp_path / "a.csv", rows), tmp_path / "a.model"
    targets = [word for name in rows.columns for word in ("--target", name)]
    options = [*targets, "--recipe", "pls", *STATED, "--output", model]
    assert " ppm, bias " in run("train", table, *options, "--target-unit", "a=ppm")
    header, first, *_ = csv.reader(run("predict", model, table).splitlines())
    assert len(set(header)) == len(header)
    found = dict(zip(header, first, strict=True))
    assert (found["a_unit"], found["status"], found["a_status"]) == ("ppm", "good", "good")
    assert float(found["a_low_"]) < float(found["a_low"]) == float(found["value_status"])
    with pytest.raises(InputError, match="NAME=UNIT"):
        run("train", table, *options, "--target-unit", "ppm")
