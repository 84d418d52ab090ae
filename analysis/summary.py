"""Metrics as text for a terminal."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from specvigil.analysis.model import Model
from specvigil.analysis.verdict.outputs import Interval

Metrics = Mapping[str, Any]
PARTS = {"cv": "cross-validation", "test": "test rows"}
NAIVE = {"last_value": "repeating the last value", "mean": "the training mean"}


def summary(targets: Mapping[str, Metrics]) -> str:
    lines = []
    for name, metrics in targets.items():
        lines.append(f"{name}: {metrics['variables']} variables, {metrics['rows']} training rows")
        if 0 < len(selected := metrics.get("selected", ())) <= 40:
            lines.append(f"  reads {', '.join(selected)}")
        lines += [f"  chose {choice}" for choice in metrics.get("chose", ())]
        lines += [f"  left out {row}: {why}" for row, why in metrics.get("outliers", {}).items()]
        if withheld := metrics.get("withheld"):
            some = ", ".join(withheld[:10]) + (", ..." if withheld[10:] else "")
            lines.append(f"  left out {len(withheld)} that are also test samples: {some}")
        for part, title in PARTS.items():
            if scores := metrics.get(part):
                lines += [f"  {line}" for line in _part(part, title, scores)]
        lines += [f"  {line}" for line in _cautions(metrics)]
    part = "test" if "test" in metrics else "cv"
    return "\n".join([*lines, f"For new samples, quote the figures of the {PARTS[part]}."])


def _cautions(metrics: Metrics) -> Iterator[str]:
    scores = metrics.get("test") or metrics["cv"]
    if (scores.get("r2") or 0) < 0:
        yield "It has no skill: guessing the mean does better. Check the reference values."
    elif scores.get("naive", {}).get("last_value", math.inf) < scores.get("rmse", 0):
        yield "It has no skill: repeating the last value does better."
    if metrics.get("levels"):
        yield f"If its {metrics['levels']} whole numbers only name classes, pass --as-classes."


def description(model: Model) -> str:
    about, axis = model.about, model.axis
    lines = [
        f"{model.name}, version {model.version}: recipe {about['recipe']}, seed {about['seed']}"
    ]
    if model.simulated:
        lines.append("It was trained on simulated spectra.")
    if parent := about.get("parent"):
        lines.append(f"It is a transfer or correction of {parent}. The errors are the original's.")
    if len(axis):
        span = f"{len(axis)} channels from {axis[0]:g} to {axis[-1]:g} {model.unit}"
        lines.append(
            f"It takes {model.signal}, on {span}{', and a dry spectrum' * model.needs_dry}."
        )
    if model.inputs:
        lines.append(f"It takes the readings {', '.join(model.inputs)}.")
    for name, known in model.verdict.targets.items():
        if isinstance(known, Interval):
            low, high, half = map(_number, (known.low, known.high, known.half_width))
            lines.append(f"It gives {name} from {low} to {high}, ±{half}.")
        else:
            lines.append(f"It gives {name} as one of: {', '.join(model.classes[name])}.")
    return "\n".join([*lines, summary(about["metrics"])])


def _part(part: str, title: str, scores: Metrics) -> list[str]:
    figures = ", ".join(f"{label} {text}" for label, text in _figures(part, scores).items())
    lines = [f"{title} ({scores.get('rows', 0)}): {figures}"]
    if scores.get("unpredictable"):
        lines.append(f"  {scores['unpredictable']} more rows could not be calculated")
    for kind, error in scores.get("naive", {}).items():
        lines.append(f"  {NAIVE[kind]} gives {error:.4g}")
    if confusion := scores.get("confusion"):
        rows = [["true \\ predicted", *confusion, "recognition", "rejection"]]
        for name, counts in confusion.items():
            rates = (scores[kind].get(name) for kind in ("recognition", "rejection"))
            rows.append([name, *map(str, counts.values()), *map(_number, rates)])
        lines += [f"  {line}" for line in aligned_lines(rows)]
    return lines


def _figures(part: str, scores: Metrics) -> dict[str, str]:
    labels = {
        "rmse": "RMSECV" if part == "cv" else "RMSEP",
        "bias": "bias",
        "r2": "R2",
        "rpd": "RPD",
        "accuracy": "accuracy",
        "balanced_accuracy": "balanced accuracy",
    }
    figures = {label: _number(scores[key]) for key, label in labels.items() if key in scores}
    if scores.get("r2") is not None:  # rounded down, so that only a perfect fit shows as one
        figures["R2"] = f"{math.floor(1e4 * scores['r2']) / 1e4:.4f}"
    return figures


def comparison(recipes: Sequence[tuple[str, Mapping[str, Metrics]]]) -> str:
    """A table for each target, with a row for each recipe."""
    tables = []
    for target in recipes[0][1]:
        rows = []
        for name, targets in recipes:
            metrics = targets[target]
            row = {target: name, "variables": str(metrics["variables"])}
            for part in PARTS:
                for label, text in _figures(part, metrics.get(part, {})).items():
                    row[label if label.startswith("RMSE") else f"{part} {label}"] = text
            rows.append(row)
        header = list(dict.fromkeys(label for row in rows for label in row))
        cells = [[row.get(label, "-") for label in header] for row in rows]
        tables.append("\n".join(aligned_lines([header, *cells])))
    return "\n\n".join(tables)


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def aligned_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    """Lay out a table as text: names to the left, and the other cells to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows]
