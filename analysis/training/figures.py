"""One target's errors, and what was found in its rows, as the plain JSON that users read."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from specvigil.analysis.fitting.metrics import score
from specvigil.analysis.steps import trace
from specvigil.analysis.training.oddness import VERY_ODD
from specvigil.analysis.training.samples import Samples
from specvigil.analysis.training.suspects import Suspect, find_suspects
from specvigil.analysis.verdict.evidence import TargetEvidence
from specvigil.spectra.spectrum import Floats

MOST_NAMED = 100  # variables
MOST_LEVELS = 10  # whole numbers, beyond which they hardly name classes


def target_metrics(
    samples: Samples,
    target: TargetEvidence,
    suspects: Sequence[Suspect] | None = None,
    refitted: Floats | None = None,
) -> dict[str, Any]:
    """Work out a target's errors, and note what a user should know of its rows.

    `refitted` is like `target.held_out`, but from fits that left the suspects out.
    """
    suspects = find_suspects(samples, target) if suspects is None else suspects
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
        **_of_suspects(samples, target, suspects, refitted),
        "no_reference": int(np.isnan(target.reference).sum()),
        **samples.findings,
    }
    return metrics | parts | {key: found for key, found in findings.items() if found}


def _parts(target: TargetEvidence) -> dict[str, dict[str, Any]]:
    kept = np.where(target.kept, target.reference, np.nan)
    parts = {"cv": score(kept, target.held_out, target.classes)}
    if target.in_blocks is not None:
        parts["blocks"] = score(kept, target.in_blocks)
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


def _of_suspects(
    samples: Samples, target: TargetEvidence, suspects: Sequence[Suspect], refitted: Floats | None
) -> dict[str, Any]:
    """The suspects, the errors with and without them, and the odd spectra that do no harm."""
    others = target.reference.copy()
    others[[each.row for each in suspects]] = np.nan
    harmless = np.flatnonzero((samples.oddness.worst > VERY_ODD) & ~np.isnan(others))
    found: dict[str, Any] = {"odd_spectra": [samples.ids[row] for row in harmless]}
    if not suspects:
        return found
    found["suspects"] = _listed(suspects, samples.ids, target.reference, target.classes)
    outputs = target.held_out if refitted is None else refitted
    found["with_suspects"] = score(target.reference, target.held_out, target.classes)
    found["without_suspects"] = score(others, outputs, target.classes)
    found["without_suspects"]["refitted"] = refitted is not None or bool(target.outliers)
    return found


def figures_of_test_suspects(
    test: Samples, target: TargetEvidence, suspects: Sequence[Suspect]
) -> dict[str, Any]:
    """List the suspect test rows, and give the errors of the others."""
    assert target.test_reference is not None
    assert target.test_outputs is not None
    others = target.test_reference.copy()
    others[[each.row for each in suspects]] = np.nan
    return {
        "suspects": _listed(suspects, test.ids, target.test_reference, target.classes),
        "without_suspects": score(others, target.test_outputs),
    }


def _listed(
    suspects: Sequence[Suspect], ids: Sequence[str], reference: Floats, classes: Sequence[str]
) -> list[dict[str, Any]]:
    def stated(value: float) -> float | str:
        return classes[int(value)] if classes else float(value)

    return [
        {
            "id": ids[each.row],
            "cause": each.cause,
            "reference": stated(reference[each.row]),
            "predicted": stated(each.predicted),
            "half_width": each.half_width,
        }
        for each in suspects
    ]
