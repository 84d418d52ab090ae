"""One target's errors, and what was found in its rows, as the plain JSON that users read."""

from typing import Any

import numpy as np

from specvigil.analysis.fitting.metrics import score
from specvigil.analysis.steps import trace
from specvigil.analysis.training.samples import Samples
from specvigil.analysis.verdict.evidence import TargetEvidence

MOST_NAMED = 100  # variables
MOST_LEVELS = 10  # whole numbers, beyond which they hardly name classes
SUSPECT = 6.0  # robust standard deviations of the errors
SUSPECTS_SHARE = 0.6  # of the squared error; the long tails of sound real sets seldom hold so much


def target_metrics(samples: Samples, target: TargetEvidence) -> dict[str, Any]:
    """Work out a target's errors, and note what a user should know of its rows."""
    variables = trace(target.steps, samples.variables)
    count = len(variables)
    if count > MOST_NAMED:  # a blend's members overlap
        count = min(count, int(variables.cover(samples.axis).sum()) + len(samples.input_names))
    metrics: dict[str, Any] = {"variables": count, "rows": int(target.kept.sum())}

    parts = _parts(target)
    if not target.classes:
        metrics["rmsecv"] = parts["cv"].get("rmse")
        if "test" in parts:
            metrics["rmsep"] = parts["test"].get("rmse")
    headline = parts.get("test") or parts["cv"]
    for key in ("accuracy", "balanced_accuracy") if target.classes else ("bias", "r2", "rpd"):
        metrics[key] = headline.get(key)
    findings = {
        "selected": variables.labels() if len(variables) <= MOST_NAMED else None,
        "levels": _levels(target),
        "no_skill": target.no_skill,
        "suspects": _suspects(samples, target),
        "no_reference": int(np.isnan(target.reference).sum()),
        **samples.findings,
    }
    return metrics | parts | {key: found for key, found in findings.items() if found}


def _parts(target: TargetEvidence) -> dict[str, dict[str, Any]]:
    parts = {"cv": score(target.reference, target.held_out, target.classes)}
    if target.in_blocks is not None:
        parts["blocks"] = score(target.reference, target.in_blocks)
    reference, outputs = target.test_reference, target.test_outputs
    if reference is not None and outputs is not None:
        parts["test"] = score(reference, outputs, target.classes)
        if lost := np.isnan(outputs[~np.isnan(reference), 0]).sum():
            parts["test"]["unpredictable"] = int(lost)
    return parts


def _levels(target: TargetEvidence) -> int | None:
    """How many values it has, if they are a few whole numbers that may only name classes."""
    levels = np.unique(target.reference[target.kept])
    few = len(levels) <= min(MOST_LEVELS, target.kept.sum() / 5)
    return len(levels) if few and not target.classes and (np.diff(levels) == 1).all() else None


def _suspects(samples: Samples, target: TargetEvidence) -> list[dict[str, Any]]:
    """The few rows, if any, whose errors are far beyond the others' and outweigh them all."""
    rows = np.flatnonzero(target.kept & ~np.isnan(target.held_out[:, 0]))
    if target.classes or not len(rows):
        return []
    errors = target.held_out[rows, 0] - target.reference[rows]
    sizes = np.abs(errors - np.median(errors))
    worst = np.argsort(-sizes)[: max(len(rows) // 50, 2)]
    # Where each wrong row spoils the others' fits, the worst still stand far above the rest.
    limit = max(SUSPECT * 1.4826 * np.median(sizes), sizes.max() / 3)
    worst = worst[sizes[worst] > limit + 1e-6 * target.reference[rows].std()]
    if not target.no_skill and np.sum(sizes[worst] ** 2) < SUSPECTS_SHARE * np.sum(sizes**2):
        return []
    return [
        {
            "id": samples.ids[row],
            "reference": float(target.reference[row]),
            "predicted": float(target.held_out[row, 0]),
        }
        for row in rows[worst]
    ]
