"""A model's errors and its description, as text for a terminal."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from specvigil.analysis.classes import natural_order
from specvigil.analysis.findings import ERRORS, NAIVE, PARTS, Metrics, findings, part_to_quote
from specvigil.analysis.gas_library.verdict import GasInterval
from specvigil.analysis.model import Model
from specvigil.analysis.verdict.outputs import Interval
from specvigil.common.quantities import format_rounded, format_value

TITLES = PARTS | {"test": "test rows"}


def summary(targets: Mapping[str, Metrics], units: Mapping[str, str] | None = None) -> str:
    """Give each target's errors, what was found in its rows, and which figures to quote."""
    lines, quoted = [], defaultdict(list)
    for name, metrics in targets.items():
        unit = (units or {}).get(name)
        rows = f"{metrics['rows']} {'rows' if metrics.get('imported') else 'training rows'}"
        lines.append(f"{name}: {metrics['variables']} variables, {rows}")
        if 0 < len(selected := metrics.get("selected", ())) <= 40:
            lines.append(f"  reads {', '.join(selected)}")
        lines += [f"  chose {choice}" for choice in metrics.get("chose", ())]
        for part, title in TITLES.items():
            if scores := metrics.get(part):
                lines += [f"  {line}" for line in _part(part, title, scores, unit)]
        for file, scores in metrics.get("tests", {}).items():
            if scores:
                lines.append(f"  {_part('test', f'  {file}', scores, unit)[0]}")
        if limit := metrics.get("detection_limit"):
            lines.append(f"  detection limit {_number(limit, unit)}")
        lines += [f"  {line}" for line in findings(metrics, unit)]
        quoted[TITLES[part_to_quote(metrics)]].append(name)
    for title, names in quoted.items():
        which = f" of {', '.join(names)}" if len(quoted) > 1 else ""
        lines.append(f"For new samples{which}, quote the figures of the {title}.")
    return "\n".join(lines)


def description(model: Model) -> str:
    """Say what a model reads and gives, where it came from, and its errors."""
    about, axis = model.about, model.axis
    source = [f"{key} {about[key]}" for key in ("recipe", "seed") if key in about]
    if model.origin == "imported":
        source = [f"imported from {about.get('source', 'another program')}"]
    lines = [f"{model.name}, version {model.version}: {', '.join(source)}"]
    if model.simulated:
        lines.append("It was trained on simulated spectra.")
    if parent := about.get("parent"):
        lines.append(f"It is a transfer or correction of {parent}. The errors are the original's.")
    if len(axis):
        span = f"{len(axis)} channels from {axis[0]:g} to {axis[-1]:g} {model.unit}"
        dry = ", and a dry spectrum" if model.needs_dry else ""
        lines.append(f"It takes {model.signal}, on {span}{dry}.")
    if model.inputs:
        lines.append(f"It takes the readings {', '.join(model.inputs)}.")
    lines += about.get("notes", ())
    for name, known in model.verdict.targets.items():
        if isinstance(known, Interval):
            lines.append(f"It gives {name} {calibrated_range(known, model.units.get(name))}.")
        else:
            lines.append(f"It gives {name} as one of: {', '.join(model.classes[name])}.")
    for name, metrics in about["metrics"].items():
        # Older verdicts know nothing of skill, though their errors show it.
        unmarked = name not in model.verdict.no_skill and not metrics.get("outliers")
        if unmarked and (metrics["cv"].get("r2") or 0) < 0:
            lines.append(f"It has no skill for {name}, and its verdict omits that. Train it again.")
    return "\n".join([*lines, summary(about["metrics"], model.units)])


def description_fields(model: Model) -> dict[str, object]:
    """Give what `description` says, as plain JSON."""
    about, axis = model.about, model.axis
    quantities = {}
    for each in model.quantities:
        check = model.verdict.targets[each.name]
        own: dict[str, object] = {"unit": each.unit, "classes": each.classes}
        if isinstance(check, Interval):
            own = {"unit": each.unit, "range": each.range, "half_width": check.half_width}
        quantities[each.name] = own
    return {
        "model": model.name,
        "model_version": model.version,
        "origin": model.origin,
        "simulated": model.simulated,
        **{key: value for key, value in about.items() if key != "metrics"},
        "unit": model.unit,
        "signal": model.signal,
        "channels": len(axis),
        "axis_range": axis[[0, -1]].tolist() if len(axis) else None,
        "inputs": model.inputs,
        "needs_dry": model.needs_dry,
        "quantities": quantities,
        "targets": about["metrics"],
        "units": model.units,
        "warnings": {n: findings(m, model.units.get(n)) for n, m in about["metrics"].items()},
    }


def calibrated_range(known: Interval, unit: str | None) -> str:
    """Give a number's range and usual interval in words: `from 0 to 12.5 %, ±0.31 %`."""
    precision = (-known.half_width, known.half_width)
    low, high = format_value(known.low, None, precision), format_value(known.high, unit, precision)
    half = f"±{format_value(known.half_width, unit, precision)}"
    if isinstance(known, GasInterval):
        half = f"±{100 * known.share:.2g} % of the value, and at least {half}"
    return f"from {low} to {high}, {half}"


def in_natural_order(confusion: Mapping[str, Mapping[str, int]]) -> dict[str, list[int]]:
    """Give each true class's counts, with both rows and columns in natural order."""
    classes = natural_order(confusion)
    return {true: [confusion[true][named] for named in classes] for true in classes}


def _part(part: str, title: str, scores: Metrics, unit: str | None) -> list[str]:
    figures = ", ".join(f"{label} {text}" for label, text in _figures(part, scores, unit).items())
    lines = [f"{title} ({scores.get('rows', 0)}): {figures}"]
    for kind, error in scores.get("naive", {}).items():
        lines.append(f"  {NAIVE[kind]} gives {_number(error, unit)}")
    if confusion := in_natural_order(scores.get("confusion", {})):
        rows = [["true \\ predicted", *confusion, "recognition", "rejection"]]
        for name, counts in confusion.items():
            rates = (scores[kind].get(name) for kind in ("recognition", "rejection"))
            rows.append([name, *map(str, counts), *map(_number, rates)])
        lines += [f"  {line}" for line in aligned_lines(rows)]
    return lines


def _figures(part: str, scores: Metrics, unit: str | None = None) -> dict[str, str]:
    labels = {
        "rmse": ERRORS[part],
        "bias": "bias",
        "r2": "R2",
        "rpd": "RPD",
        "accuracy": "accuracy",
        "balanced_accuracy": "balanced accuracy",
    }
    figures = {
        label: _number(scores[key], unit if key in ("rmse", "bias") else None)
        for key, label in labels.items()
        if key in scores
    }
    if scores.get("r2") is not None:  # rounded down, so that only a perfect fit shows as one
        figures["R2"] = f"{math.floor(1e4 * scores['r2']) / 1e4:.4f}"
    return figures


def comparison(recipes: Sequence[tuple[str, Mapping[str, Metrics]]]) -> str:
    """Give a table for each target, with a row for each recipe."""
    tables = []
    for target in recipes[0][1]:
        rows = []
        for name, targets in recipes:
            metrics = targets[target]
            row = {target: name, "variables": str(metrics["variables"])}
            for part in PARTS:
                for label, text in _figures(part, metrics.get(part, {})).items():
                    row[label if label.startswith("RMSE") else f"{part} {label}"] = text
            for file, scores in metrics.get("tests", {}).items():
                row[file] = _number(scores.get("rmse", scores.get("accuracy")))
            rows.append(row)
        header = list(dict.fromkeys(label for row in rows for label in row))
        cells = [[row.get(label, "-") for label in header] for row in rows]
        tables.append("\n".join(aligned_lines([header, *cells])))
    return "\n\n".join(tables)


def _number(value: float | None, unit: str | None = None) -> str:
    return "-" if value is None else format_rounded(value, unit)


def aligned_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    """Lay out a table as text: names to the left, and the other cells to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows]
