import base64
import csv
import io
from dataclasses import replace

import numpy as np
import pytest

from specvigil.analysis.inspection.exploration import explore
from specvigil.analysis.inspection.trials import run_trials
from specvigil.analysis.recipe import Recipe
from specvigil.analysis.report.comparison import write_comparison
from specvigil.analysis.report.exploration import write_exploration
from specvigil.analysis.training import train
from specvigil.analysis.training.comparing import compare_recipes
from specvigil.analysis.training.request import Request
from specvigil.analysis.training.sources import Sources
from support.browser import LAPTOP, PHONE, page, window  # noqa: F401
from support.mixtures import column, mixtures, readings
from support.paper import assert_whole_on_paper, assert_whole_on_screen, show

MARKUP = '</script><a href="x">a&b</a><img src=x>'
LONG = "reducing sugars in the dry matter after inversion (g/100 g)"
QUICK = Recipe(folds=3, regression=[{"step": "pls"}], classification=[{"step": "tree"}])


def faulty():
    """With a wrong reference in s7, a bad spectrum in s20, and twelve classes."""
    table = mixtures()
    sugar = table.numbers("sugar")
    lots = [f"consignment {rank // 5 + 1}" for rank in np.argsort(np.argsort(sugar))]
    sugar[7] += 6
    table.y[20, 40:60] += 0.3
    return column(table, lot=lots, **{LONG: sugar})


def test_the_report_draws_every_chart_offline_and_keeps_text_as_text(page, tmp_path):  # noqa: F811
    def marked(table):
        grades = [MARKUP if grade == "sweet" else grade for grade in table.columns["grade"]]
        columns = {MARKUP: table.columns["sugar"], "grade": grades}
        return replace(table, ids=[MARKUP + name for name in table.ids], columns=columns)

    recipe = Recipe(
        folds=3,
        regression=[{"step": "rsbgwo", "moves": 10}, {"step": "mlr"}],
        classification=[{"step": "mic", "count": 3}, {"step": "tree"}],
    )
    path, test = tmp_path / "r.html", marked(mixtures(20, 1))
    train(marked(mixtures()), [MARKUP, "grade"], recipe, test=test, report=path)
    assert set(show(page, path)) >= {
        "Variables on the spectra", "Predicted against reference", "Residuals", "Convergence",
        "Error against the number of variables", "Robustness", "Errors", "Test: confusion",
        "Which stretches decide", "Coefficients", "Selector's scores", "The tree's rules",
    }  # fmt: skip
    assert page.locator("h2").all_inner_texts() == ["Verdict", "Spectra", MARKUP, "grade", "Record"]
    agreement = page.locator("figure", has_text="Predicted against reference")
    assert agreement.locator(".scatterlayer .point").count() == 60 + 20
    assert "<img src=x>" in agreement.locator(".xtitle").text_content()


def test_it_opens_with_the_error_to_expect_and_names_the_suspects(page, tmp_path):  # noqa: F811
    path = tmp_path / "r.html"
    model = train(faulty(), LONG, QUICK, report=path, simulated=True, seed=3)
    titles = show(page, path)
    assert {"Odd spectra", "VIP", "Loadings", "Error against the number of components"} <= {*titles}
    verdict, rmsecv = page.locator("#part1").inner_text(), model.about["metrics"][LONG]["rmsecv"]
    assert f"Expect an error of about {rmsecv:.3g} g/100 g" in verdict
    for words in ("unlike the others: s20", "their spectra: s7", "without them", "simulated"):
        assert words in verdict
    assert "s20" in page.locator("figure", has_text="Odd spectra").locator(".legend").text_content()
    record = page.locator("figure", has_text="Files and options").inner_text()
    assert all(words in record for words in ("Made", "mixtures.csv", "Seed\t3", model.version))
    link = page.locator("a[download='samples.csv']").get_attribute("href")
    text = base64.b64decode(link.partition(",")[2]).decode("utf-8-sig")
    statuses = {row["id"]: row["status"] for row in csv.DictReader(io.StringIO(text))}
    assert (statuses["s7"], statuses["s20"]) == ("reference disagrees", "odd spectrum")


def test_a_model_of_readings_is_shown_beside_the_naive_forecasts(page, tmp_path):  # noqa: F811
    rain = np.random.default_rng(0).random(40)
    recipe = Recipe(split="chronological", lags=1, regression=[{"step": "mlr"}])
    table = readings(rain=rain, level=np.convolve(rain, [1, 0.5, 0.2])[:40])
    train(table, "level", recipe, inputs="rain", report=tmp_path / "r.html")
    assert "Which readings decide" in show(page, tmp_path / "r.html")
    assert "repeating the last value" in page.locator("table").first.inner_text()
    assert "samples from a later time" in page.locator("#part1").inner_text()


def test_robustness_counts_the_rows_it_loses_and_a_test_may_lack_a_target(page, tmp_path):  # noqa: F811
    def dark(table):  # so that an offset takes some reflectances below zero
        return replace(table, y=10 ** (-6 * table.y), signal="reflectance")

    test = column(dark(mixtures(30, 1)), salt=[""] * 30)
    recipe = Recipe(folds=3, steps=[{"step": "absorbance"}], regression=QUICK.regression)
    table = dark(mixtures())
    table.y[:, 120:] *= np.linspace(0.2, 1, 60)[:, None]
    path = tmp_path / "r.html"
    model = train(table, ["sugar", "salt"], recipe, test=test, skip_missing=True, report=path)
    show(page, path)
    sugar, salt = page.locator("figure", has_text="Robustness").all()
    assert "On 30 test rows" in sugar.inner_text()
    assert "left out" in sugar.inner_text()
    [bars] = sugar.locator(".chart").evaluate("chart => chart.data")
    assert bars["x"][0] == pytest.approx(model.about["metrics"]["sugar"]["rmsep"])
    assert all(error > 0 for error in bars["x"])
    assert "training rows" in salt.inner_text()


def training(path):
    train(faulty(), [LONG, "lot"], QUICK, report=path)


def comparison(path):
    tests = [column(each := mixtures(15, day), **{LONG: each.columns["sugar"]}) for day in (1, 2)]
    tests = [replace(each, path=path.with_name(f"day{n}.csv")) for n, each in enumerate(tests)]
    done = compare_recipes(Sources(faulty(), tests), [QUICK, QUICK], Request([LONG]), 1, "grade")
    assert done.labels == ["custom 1", "custom 2"]
    write_comparison(path, done, run_trials(done))


def exploration(path):
    found = explore(faulty(), train(mixtures(seed=1), "sugar", QUICK))
    write_exploration(path, found, [LONG, "lot"], {"table": "mixtures.csv"})


@pytest.mark.parametrize("write", [training, comparison, exploration])
def test_a_report_is_whole_on_paper_and_on_a_phone(write, tmp_path):
    write(path := tmp_path / "r.html")
    with window(**PHONE) as phone:
        show(phone, path)
        assert_whole_on_screen(phone)
        assert phone.locator(".chart").first.evaluate("chart => chart.layout.dragmode") is False
    with window(**LAPTOP) as laptop:
        show(laptop, path)
        assert_whole_on_paper(laptop, tmp_path / "r.pdf")
