"""The report that sets recipes side by side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from specvigil.analysis.findings import PARTS, Metrics, error_of, findings, part_to_quote
from specvigil.analysis.inspection.trials import Trials
from specvigil.analysis.report import charts
from specvigil.analysis.report.errors import agreement, scores_by_part, scores_by_test
from specvigil.analysis.report.page import Chart, Grid, Section, shown, write_page
from specvigil.analysis.report.record import record
from specvigil.analysis.report.robustness import error_measure, robustness
from specvigil.analysis.training.comparing import Comparison, RecipeResult


def write_comparison(
    path: Path, comparison: Comparison, trials: Sequence[Mapping[str, Trials]]
) -> None:
    """Write the report. `trials` are those of the first seed's results, or none."""
    first = comparison.of_first_seed
    statements, notes, sections = [], [], []
    for name in first[0].metrics:
        unit, metrics = comparison.units.get(name), [each.metrics[name] for each in first]
        measure = error_measure("accuracy" in metrics[0], unit)
        statements.append(_best(name, comparison, measure))
        recipes: dict[str, list[str]] = {}  # by warning
        for each, own in zip(first, metrics, strict=True):
            for finding in findings(own, unit):
                recipes.setdefault(finding, []).append(each.name)
        notes += [f"{name}, {' and '.join(names)}: {text}" for text, names in recipes.items()]

        errors = {
            label: _errors(each.metrics[name]) | {"Variables": each.metrics[name]["variables"]}
            for label, each in zip(comparison.labels, comparison.results, strict=True)
        }
        grids = [_grid("Errors", errors, f"The {measure}, on the same rows for every recipe.")]
        drawn: list[Chart] = []
        if trials:
            own_trials = {
                label: t[name] for label, t in zip(comparison.labels, trials, strict=False)
            }
            for chart, grid in _trials(own_trials, first[0], measure):
                drawn.append(chart)
                grids.append(grid)
        for label, each in zip(comparison.labels, first, strict=False):
            if each.calibration and "accuracy" not in metrics[0]:
                drawn.append(replace(agreement(name, each.calibration)[0], title=label))
        sections.append(Section(name, charts=drawn, grids=grids))

    texts = "\n\n".join(f"# {each.name}\n{each.recipe.text.strip()}" for each in first)
    sections.append(Section("Record", grids=[record(comparison.options)], text=texts))
    subtitle = f"Comparison of recipes · {len(comparison.table):,} rows"
    opening = Section("Verdict", statements=statements, notes=notes)
    write_page(path, comparison.table.path.name, subtitle, [opening, *sections])


def _best(name: str, comparison: Comparison, measure: str) -> str:
    """Name the recipe of least error, as a mean over the seeds."""
    part = part_to_quote(comparison.results[0].metrics[name])
    errors: dict[str, list[float]] = {}
    for each in comparison.results:
        if (error := error_of(each.metrics[name].get(part, {}))) is not None:
            errors.setdefault(each.name, []).append(error)
    if not errors:
        return f"No recipe could be judged for {name}."
    means = sorted((sum(own) / len(own), recipe) for recipe, own in errors.items())
    ranked = ", then ".join(f"{recipe} ({shown(error)})" for error, recipe in means)
    return f"For {name}, the {measure} in the {PARTS[part]} is least with {ranked}."


def _errors(metrics: Metrics) -> dict[str, float | None]:
    parts = scores_by_part(metrics) | scores_by_test(metrics)
    return {label: error_of(scores) for label, scores in parts.items()}


def _trials(
    trials: Mapping[str, Trials], first: RecipeResult, measure: str
) -> Iterator[tuple[Chart, Grid]]:
    tested = first.calibration is not None and first.calibration.plan.test
    rows = "test rows" if tested else "rows, a quarter that was kept out of these fits"
    if disturbed := {name: each.disturbances for name, each in trials.items() if each.disturbances}:
        errors = {name: each.errors for name, each in disturbed.items()}
        chart = robustness(disturbed, rows, measure)
        yield chart, _grid("Under disturbances", errors, f"The {measure}, as in the chart.")
    errors = {name: each.training_sets for name, each in trials.items()}
    note = f"Each recipe was trained on each set, and judged on the same {rows}."
    chart = charts.bars("Other training sets", note, errors, measure)
    note = f"The {measure}, as in the chart. A dash is a set that could not train the recipe."
    yield chart, _grid("On other training sets", errors, note)


def _grid(title: str, figures: Mapping[str, Mapping[str, object]], note: str) -> Grid:
    labels = list(dict.fromkeys(label for own in figures.values() for label in own))
    rows = [[name, *map(own.get, labels)] for name, own in figures.items()]
    return Grid(title, [["Recipe", *labels], *rows], note, wide=True)
