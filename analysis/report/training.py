"""The training report: what a model reads, and how well it did on samples that it had not seen."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from specvigil.analysis.findings import ERRORS, PARTS, Metrics
from specvigil.analysis.gas_library.model import LibraryModel
from specvigil.analysis.inspection.importance import Importance, quick_steps
from specvigil.analysis.inspection.structure import tree_rules
from specvigil.analysis.inspection.trials import under_disturbances
from specvigil.analysis.model import Model
from specvigil.analysis.report import workings
from specvigil.analysis.report.errors import agreement, error_grids
from specvigil.analysis.report.gas_library import library_spectrum
from specvigil.analysis.report.oddness import oddness_charts
from specvigil.analysis.report.page import Chart, Grid, Section, shown, write_page
from specvigil.analysis.report.record import record
from specvigil.analysis.report.robustness import error_measure, robustness
from specvigil.analysis.report.verdict import verdict
from specvigil.analysis.training.calibration import Calibration
from specvigil.analysis.training.training import Trained
from specvigil.analysis.verdict.outputs import Interval

MOST_DISTURBED = 60  # training rows, which can show only how much each fault adds
MOST_NAMED = 40  # variables
MOST_RULES = 32


def write_report(
    path: Path, trained: Trained, importances: Mapping[str, Importance], downloads: dict[str, str]
) -> None:
    """Write the report of a model that has just been trained."""
    model, calibration = trained.model, trained.calibration
    sections = [verdict(trained)]
    if calibration and len(calibration.plan.samples.axis):
        sections.append(_spectra(calibration))
    for name, metrics in model.about["metrics"].items():
        figures, grids = _figures(name, model), list(error_grids(metrics, model.units.get(name)))
        if calibration:
            drawn = list(_charts(name, calibration, model, importances[name]))
            figures |= _components(name, calibration)
            grids += _rules(name, calibration)
        else:
            assert isinstance(model, LibraryModel)
            drawn = [library_spectrum(model, name)]
        sections.append(Section(name, figures, _choices(metrics), drawn, grids))

    facts = {"Recipe": model.about["recipe"], "Model version": model.version}
    if calibration:
        facts["Folds"] = len(calibration.plan.folds)
    facts["SHA-256 of the data"] = model.about["data_sha256"]
    grids, text = [record(trained.options, facts)], model.about["recipe_text"]
    sections.append(Section("Record", grids=grids, text=text, downloads=downloads))
    kind = "Calibration report" if calibration else "Gas library"
    subtitle = f"{kind} · {model.about['rows']:,} rows · recipe {facts['Recipe']}"
    subtitle += f" · version {model.version}"
    title = ", ".join(model.targets) if model.name == "unsaved" else model.name
    write_page(path, title, subtitle, sections)


def _spectra(calibration: Calibration) -> Section:
    samples = calibration.plan.samples
    suspects = [each for fitted in calibration.targets.values() for each in fitted.suspects]
    odd = {each.row for each in suspects if each.cause == "spectrum"}
    odd.update(np.flatnonzero(samples.oddness.odd).tolist())
    drawn = list(oddness_charts(samples, odd))
    lead = "" if odd else "No training spectrum is unlike the others."
    too_few = "There are too few rows or channels to tell an odd spectrum."
    return Section("Spectra", lead=lead if drawn else too_few, charts=drawn)


def _figures(name: str, model: Model) -> dict[str, object]:
    metrics, interval = model.about["metrics"][name], model.verdict.targets[name]
    figures: dict[str, object] = {}

    def amount(value: float) -> str:
        return f"{shown(value)} {model.units.get(name, '')}".strip()

    for part in ("cv", "test"):
        label, scores = PARTS[part], metrics.get(part, {})
        if "rmse" in scores:
            figures[f"{ERRORS[part]} ({label})"] = amount(scores["rmse"])
            figures[f"R² ({label})"] = scores["r2"]
        elif "accuracy" in scores:
            figures[f"Accuracy ({label})"] = scores["accuracy"]
    if isinstance(interval, Interval):
        if not isinstance(model, LibraryModel):  # whose interval is a share of the value
            figures["95 % interval"] = f"±{amount(interval.half_width)}"
        figures["Detection limit"] = amount(interval.detection_limit)
    return figures | {"Variables": metrics["variables"]}


def _components(name: str, calibration: Calibration) -> dict[str, object]:
    estimators = calibration.targets[name].estimators
    count = getattr(estimators[-1], "components_", None) if estimators else None
    return {"Components": count} if isinstance(count, int) else {}


def _choices(metrics: Metrics) -> str:
    lead = ""
    if 0 < len(selected := metrics.get("selected", ())) <= MOST_NAMED:
        lead += f"It reads {', '.join(selected)}. "
    if choices := metrics.get("chose"):
        lead += f"Cross-validation chose {'; '.join(choices)}."
    return lead


def _charts(
    name: str, calibration: Calibration, model: Model, found: Importance
) -> Iterator[Chart]:
    fitted, unit = calibration.targets[name], model.units.get(name)
    samples, test = calibration.plan.samples, calibration.plan.test
    if isinstance(interval := model.verdict.targets[name], Interval):
        yield from agreement(name, calibration, interval.half_width)
    if len(samples.axis):
        yield workings.variables_on_spectra(samples, fitted, name, unit)
    yield from workings.what_decides(found, samples.unit)
    yield from workings.structure(samples, fitted)

    steps, rows = quick_steps(fitted, samples.rows.shape[1]), "test rows"
    errors = under_disturbances(steps, test, name, fitted.classes) if test else None
    if not errors:
        rows, sound = "training rows, which flatter it", samples.take(fitted.sound)
        errors = under_disturbances(steps, sound, name, fitted.classes, MOST_DISTURBED)
    if errors:
        yield robustness({name: errors}, rows, error_measure(bool(fitted.classes), unit))


def _rules(name: str, calibration: Calibration) -> list[Grid]:
    if not (rules := tree_rules(calibration.plan.samples, calibration.targets[name])):
        return []
    note = "From the final fit on the training rows."
    if len(rules) > MOST_RULES:
        note += f" These are the first {MOST_RULES} of {len(rules)}."
    rows = [[name, "If"], *([shown(result), when] for when, result in rules[:MOST_RULES])]
    return [Grid("The tree's rules", rows, note, words=True)]
