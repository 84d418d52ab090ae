"""How a recipe's error changes with disturbed spectra, and with other training sets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from specvigil.analysis.estimators.base import evenly_spaced
from specvigil.analysis.findings import error_of
from specvigil.analysis.fitting.metrics import score
from specvigil.analysis.fitting.parallel import Progress, run_all
from specvigil.analysis.fitting.splits import fold_numbers
from specvigil.analysis.robustness import disturbed
from specvigil.analysis.steps import Indices, Step
from specvigil.analysis.training.building import outputs_of
from specvigil.analysis.training.calibration import Calibration
from specvigil.analysis.training.comparing import Comparison
from specvigil.analysis.training.fit import fit_targets
from specvigil.analysis.training.plan import TrainingPlan
from specvigil.analysis.training.samples import Samples
from specvigil.common.errors import InputError

MOST_TESTED = 2000  # rows
ALL_ROWS = "all rows"


@dataclass(frozen=True, eq=False)
class Disturbances:
    """The error on some rows as they were measured, and under each disturbance."""

    rows: int
    errors: dict[str, float | None]
    lost: dict[str, int]  # the rows that could not be calculated, where there are any


@dataclass(frozen=True, eq=False)
class Trials:
    """One recipe's errors for one target, all on the same rows, which none of its fits saw."""

    training_sets: dict[str, float | None]  # None where the recipe cannot be fitted
    disturbances: Disturbances | None


def under_disturbances(
    steps: Sequence[Step],
    samples: Samples,
    name: str,
    classes: Sequence[str],
    most: int = MOST_TESTED,
) -> Disturbances | None:
    """Judge the steps on at most `most` of the rows that have a spectrum and a reference."""
    known = np.flatnonzero(~np.isnan(samples.references[name]))
    if not len(known) or not len(samples.axis):
        return None
    samples, errors, lost = samples.take(known[evenly_spaced(len(known), most)]), {}, {}
    for fault, spectra in disturbed(samples.spectra).items():
        label = "as measured" if fault == "none" else fault
        outputs = outputs_of(steps, replace(samples, spectra=spectra).rows)
        errors[label] = error_of(score(samples.references[name], outputs, classes))
        if count := int(np.isnan(outputs[:, 0]).sum()):
            lost[label] = count
    return Disturbances(len(samples), errors, lost)


def run_trials(comparison: Comparison, progress: Progress | None = None) -> list[dict[str, Trials]]:
    """Train each recipe on all rows, on half, and on each kind alone, and disturb the first.

    With no test rows, a quarter of the rows is kept to judge. Gas libraries have no such trials.
    """
    calibrations = [each.calibration for each in comparison.of_first_seed if each.calibration]
    if not calibrations:
        return []
    work, keys = [], []
    for calibration in calibrations:
        sets, judged = _training_sets(plan := calibration.plan, comparison.kinds)
        for name, fitted in calibration.targets.items():
            for label, rows in sets.items():
                ready = fitted.steps if plan.test and label == ALL_ROWS else None
                rows = rows[fitted.kept[rows]]
                work.append(partial(_trial, plan, name, rows, judged, ready, label == ALL_ROWS))
                keys.append((calibration, name, label))
    found: dict[Calibration, dict[str, Trials]] = {each: {} for each in calibrations}
    for (calibration, name, label), (error, faults) in zip(
        keys, run_all(work, progress), strict=True
    ):
        found[calibration].setdefault(name, Trials({}, faults)).training_sets[label] = error
    return list(found.values())


def _training_sets(plan: TrainingPlan, kinds: Sequence[str]) -> tuple[dict[str, Indices], Samples]:
    samples, rows, judged = plan.samples, np.arange(len(plan.samples)), plan.test
    if not judged:
        out = fold_numbers(len(rows), 4, plan.seed, samples.groups) == 0
        if plan.chronological:
            out = rows >= 0.75 * len(rows)
        rows, judged = rows[~out], samples.take(out)
    halves = fold_numbers(len(rows), 2, plan.seed, samples.groups[rows])
    sets = {ALL_ROWS: rows, "half the rows": rows[halves == 0]}
    if len(kinds):
        own = np.asarray(kinds)[samples.places[rows]]
        sets |= {f"only {kind}": rows[own == kind] for kind in np.unique(own)}
    return sets, judged


def _trial(
    plan: TrainingPlan,
    name: str,
    rows: Indices,
    judged: Samples,
    steps: Sequence[Step] | None,
    disturb: bool,
) -> tuple[float | None, Disturbances | None]:
    classes = plan.reader.classes[name]
    if steps is None:
        try:
            some = plan.samples.take(rows)
            [fit] = fit_targets(plan.recipe, plan.seed, some, [name], len(classes), None)
        except InputError:  # too few rows for a step, or a class is missing
            return None, None
        steps = fit.steps
    error = error_of(score(judged.references[name], outputs_of(steps, judged.rows), classes))
    return error, under_disturbances(steps, judged, name, classes) if disturb else None
