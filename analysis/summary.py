"""The errors of models, as text for a terminal."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from specvigil.analysis.classes import natural_order
from specvigil.analysis.findings import ERRORS, NAIVE, PARTS, Metrics, findings, part_to_quote
from specvigil.common.quantities import format_rounded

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
