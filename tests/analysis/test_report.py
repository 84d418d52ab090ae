from dataclasses import replace

import numpy as np

from specvigil.analysis.recipe import Recipe
from specvigil.analysis.report.training import write_report
from specvigil.analysis.training.cross_validation import calibrate
from specvigil.analysis.training.request import Request, plan
from specvigil.analysis.training.training import model_of
from support.browser import page  # noqa: F401
from support.mixtures import mixtures, readings

MARKUP = '</script><a href="x">a&b</a><img src=x>'


def show(page, path):  # noqa: F811
    page.goto(path.as_uri())
    charts = page.locator(".chart").count()
    page.locator(".chart .svg-container").nth(charts - 1).wait_for()
    assert page.locator("main img, main a[href]:not(.modebar-btn), main svg a").count() == 0
    return page.locator("h3").all_inner_texts()


def report(path, table, recipe, request, test=None):
    [calibration] = calibrate([plan(table, recipe, request, test)])
    write_report(path, calibration, model_of(calibration))
    return path


def test_the_report_draws_every_chart_offline_and_keeps_text_as_text(page, tmp_path):  # noqa: F811
    def marked(table):
        grades = [MARKUP if grade == "sweet" else grade for grade in table.columns["grade"]]
        columns = {MARKUP: table.columns["sugar"], "grade": grades}
        return replace(table, ids=[MARKUP + name for name in table.ids], columns=columns)

    recipe = Recipe(
        folds=3,
        regression=[{"step": "rsbgwo", "moves": 10}, {"step": "mlr"}],
        classification=[{"step": "tree"}],
    )
    request = Request([MARKUP, "grade"])
    path = report(tmp_path / "r.html", marked(mixtures()), recipe, request, marked(mixtures(20, 1)))
    assert set(show(page, path)) >= {
        "Variables on the spectra", "Predicted against reference", "Residuals", "Convergence",
        "Error against the number of variables", "Robustness", "Errors", "Test: confusion",
    }  # fmt: skip
    assert page.locator("h2").first.inner_text() == MARKUP
    agreement = page.locator("figure", has_text="Predicted against reference")
    assert agreement.locator(".scatterlayer .point").count() == 60 + 20
    assert agreement.locator(".xtitle").text_content() == f"reference {MARKUP}"


def test_a_model_of_readings_is_shown_beside_the_naive_forecasts(page, tmp_path):  # noqa: F811
    rain = np.random.default_rng(0).random(40)
    recipe = Recipe(split="chronological", lags=1, regression=[{"step": "mlr"}])
    table = readings(rain=rain, level=np.convolve(rain, [1, 0.5, 0.2])[:40])
    titles = show(page, report(tmp_path / "r.html", table, recipe, Request(["level"], ["rain"])))
    assert titles == ["Predicted against reference", "Residuals", "Errors"]
    assert "repeating the last value" in page.locator("table").inner_text()
