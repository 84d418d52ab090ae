"""The training report: what a model reads, and how well it did on samples that it had not seen."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from specvigil.analysis.findings import findings
from specvigil.analysis.model import Model
from specvigil.analysis.report import charts
from specvigil.analysis.report.page import Grid, Section, shown, write_page
from specvigil.analysis.summary import calibrated_range, in_natural_order
from specvigil.analysis.training.calibration import Calibration
from specvigil.analysis.verdict.outputs import Interval

PARTS = {"cv": "Cross-validation", "blocks": "Consecutive blocks", "test": "Test"}
HEADLINES = {
    "rmsecv": "RMSECV",
    "rmsep": "RMSEP",
    "detection_limit": "Detection limit",
    "r2": "R²",
    "rpd": "RPD",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "variables": "Variables",
}
IN_UNITS = ("rmsecv", "rmsep", "detection_limit")
MEASURES = {"rows": "Rows", "rmse": "RMSE", "bias": "Bias"} | HEADLINES
NAIVE = {"last_value": "RMSE of repeating the last value", "mean": "RMSE of the training mean"}


def write_report(path: Path | str, calibration: Calibration, model: Model) -> None:
    """Write the report of a calibration, and of the model that was built from it."""
    samples = calibration.plan.samples
    sections = [_target(name, calibration, model) for name in calibration.targets]
    subtitle = (
        f"Calibration report · {samples.path.name} · {len(samples):,} rows · "
        f"recipe {calibration.plan.recipe.name} · version {model.version}"
    )
    if model.simulated:
        subtitle += " · trained on simulated spectra"
    write_page(path, model.name, subtitle, [*sections, _record(calibration, model)])


def _target(name: str, calibration: Calibration, model: Model) -> Section:
    fitted, spectral = calibration.targets[name], len(calibration.plan.samples.axis) > 0
    metrics, target = model.about["metrics"][name], model.verdict.targets[name]
    unit = model.units.get(name)
    figures = {
        label: f"{shown(metrics[key])} {unit}" if unit and key in IN_UNITS else metrics[key]
        for key, label in HEADLINES.items()
        if key in metrics
    }
    drawn = [charts.variables_on_spectra(calibration.plan.samples, fitted)] if spectral else []
    lead = ""
    if isinstance(target, Interval):
        figures["95 % interval"] = f"±{shown(target.half_width)} {unit or ''}".strip()
        lead = f"Calibrated {calibrated_range(target, unit)}. "
        drawn += charts.agreement(name, calibration, target.half_width)
    if selected := metrics.get("selected"):
        lead += f"Variables: {', '.join(selected)}. "
    if choices := metrics.get("chose"):
        lead += f"Cross-validation chose {'; '.join(choices)}."
    drawn += charts.searches(fitted)
    if spectral:
        drawn.append(charts.robustness(name, calibration))
    return Section(name, figures, lead, drawn, list(_grids(metrics)), notes=findings(metrics, unit))


def _grids(metrics: dict[str, Any]) -> Iterator[Grid]:
    parts = {label: metrics[key] for key, label in PARTS.items() if metrics.get(key)}
    rows: list[list[object]] = [["", *parts]]
    for key, label in MEASURES.items():
        if any(key in part for part in parts.values()):
            rows.append([label, *(part.get(key) for part in parts.values())])
    for key, label in NAIVE.items():
        if any("naive" in part for part in parts.values()):
            rows.append([label, *(part.get("naive", {}).get(key) for part in parts.values())])
    yield Grid("Errors", rows, "Every choice was made again inside each fold.")

    for label, part in parts.items():
        if confusion := in_natural_order(part.get("confusion", {})):
            rows = [["", *confusion, "Recognition", "Rejection"]]
            for name, counts in confusion.items():
                rates = part["recognition"].get(name), part["rejection"].get(name)
                rows.append([name, *counts, *rates])
            yield Grid(f"{label}: confusion", rows, "Rows are references, and columns predictions.")


def _record(calibration: Calibration, model: Model) -> Section:
    lead = (
        f"Made by specvigil {model.about['specvigil']} with seed {calibration.plan.seed} and "
        f"{len(calibration.plan.folds)} folds. SHA-256 of the data: {model.about['data_sha256']}."
    )
    if check := model.verdict.spectrum:
        lead += (
            f" The verdict's T² and Q span {check.usable.sum():,} of {len(check.axis):,} channels."
        )
    return Section("Recipe", lead=lead, text=calibration.plan.recipe.text)
