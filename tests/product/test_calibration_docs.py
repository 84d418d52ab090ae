"""The examples of the pages on calibration run as they are written, on measured corn."""

import re
import shlex

import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression
from typer.testing import CliRunner

from specvigil.analysis.training import train
from specvigil.cli.main import app
from support.needs import ROOT
from support.sizes import LONG


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    found = re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    assert found
    return found


@pytest.fixture(autouse=True)
def folder(shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    corn = pd.read_csv(shared / "data/corn/corn_m5.csv").sample(frac=1, random_state=0)
    corn[:70].to_csv("corn.csv", index=False)
    corn[70:75].to_csv("march.csv", index=False)
    corn[75:].to_csv("april.csv", index=False)
    corn.copy().assign(batch=["north", "south"] * 40).to_csv("harvests.csv", index=False)


def test_the_python_examples_run():
    names = {}
    for code in blocks("notebook.md", "python"):
        exec(code, names)
    assert names["result"].values["protein"] == pytest.approx(names["march"].protein[0], abs=0.4)
    assert names["model"].about["metrics"]["protein"]["rmsecv"] < 0.3


@pytest.mark.parametrize("page", ["methods.md", "import.md"])
def test_the_python_examples_that_start_from_the_readers_own_data_run(page):
    corn = pd.read_csv("corn.csv").filter(regex=r"^protein$|^\d\d[05]0$")  # few, for speed
    corn.to_csv("validation.csv", index=False)
    X, y = corn.drop(columns="protein"), corn.protein.to_numpy()
    train(corn, "protein", "pls", unit="nm", signal="absorbance").save("protein.model")
    names = {"X": X.to_numpy()[:50], "y": y[:50], "X_test": X.to_numpy()[50:], "y_test": y[50:]}
    names |= {"varieties": ["dent", "flint"] * 25, "pipeline": PLSRegression(5).fit(X[:50], y[:50])}
    for code in blocks(page, "python"):
        exec(code, names)
    assert "model" in names


@pytest.mark.parametrize("page", ["calibration.md", "explore.md", "report.md", "recipes.md"])
def test_the_commands_run(page, tmp_path):
    train("corn.csv", "protein", "pls", unit="nm", signal="absorbance").save("protein.model")
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        command, _, output = line.partition(" > ")
        arguments = shlex.split(command)[1:]
        if not LONG:  # the default recipe would take most of the time
            arguments = ["fuzzy-svr" if each == "auto" else each for each in arguments]
            if arguments[0] == "train" and "--recipe" not in arguments:
                arguments += ["--recipe", "pls"]
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        assert done.stdout
        if output:
            (tmp_path / output).write_text(done.stdout, encoding="utf-8")
