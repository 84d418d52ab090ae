"""Makes a model's verdict from the evidence of its calibration."""

import numpy as np

from specvigil.analysis.steps import Indices, run
from specvigil.analysis.verdict import constants
from specvigil.analysis.verdict.class_check import ClassCheck
from specvigil.analysis.verdict.evidence import Evidence
from specvigil.analysis.verdict.fit_class import fit_class_check
from specvigil.analysis.verdict.fit_interval import fit_interval
from specvigil.analysis.verdict.fit_space import Folds, space_of_readings, validated
from specvigil.analysis.verdict.fit_spectral import blanks_for, fit_spectrum_check, with_floor
from specvigil.analysis.verdict.outputs import Interval, Total
from specvigil.analysis.verdict.readings import ReadingsCheck
from specvigil.analysis.verdict.verdict import Verdict
from specvigil.spectra.spectrum import Floats


def fit_verdict(evidence: Evidence) -> Verdict:
    """Fit the checks on the spectra, the readings and each target."""
    targets = evidence.targets
    sound = np.any([target.kept for target in targets.values()], axis=0)
    sound[[row for target in targets.values() for row in target.outliers]] = False
    kept = np.flatnonzero(sound)
    rows, folds = _thinned(kept, evidence.folds)

    spectrum = readings = None
    if evidence.input_names:
        inputs = evidence.inputs[kept]
        held_out = validated(space_of_readings, evidence.inputs[rows], folds)
        readings = ReadingsCheck(evidence.input_names, inputs.min(0), inputs.max(0), held_out.space)
    if len(evidence.axis):
        spectrum, held_out = fit_spectrum_check(evidence, rows, folds)

    statistics = np.full((len(sound), 2), np.nan)
    statistics[rows] = held_out.statistics[:, :2]
    checks: dict[str, Interval | ClassCheck] = {}
    intervals = {}
    for name, target in targets.items():
        if target.classes:
            checks[name] = fit_class_check(target, rows, held_out, bool(spectrum))
        else:
            checks[name] = intervals[name] = fit_interval(
                target, statistics, evidence.units.get(name)
            )

    total = None
    if spectrum:
        in_a_cell = _reads_zero(evidence, intervals, blanks_for(spectrum))
        spectrum = with_floor(spectrum, evidence.spectra[rows], in_a_cell)
        if in_a_cell and len(targets) > 1:
            total = _total(evidence, intervals, kept)
    no_skill = {name: target.no_skill for name, target in targets.items() if target.no_skill}
    return Verdict(spectrum, readings, checks, total, no_skill, fills_dead_channels=True)


def _thinned(kept: Indices, folds: Folds) -> tuple[Indices, Folds]:
    """Pick rows evenly through the table, and merge and renumber the folds for them."""
    count = min(len(kept), constants.MOST_ROWS)
    rows = kept[np.linspace(0, len(kept) - 1, count).round().astype(np.intp)]
    member = np.array([[np.isin(rows, part) for part in fold] for fold in folds])
    places = [
        (np.flatnonzero(some[:, 0].all(axis=0)), np.flatnonzero(some[:, 1].any(axis=0)))
        for some in np.array_split(member, min(len(folds), constants.MOST_FOLDS))
    ]
    return rows, [(train, test) for train, test in places if len(train) and len(test)]


@np.errstate(all="ignore")
def _reads_zero(evidence: Evidence, intervals: dict[str, Interval], blanks: Floats) -> bool:
    """Say whether an empty cell is a valid sample: each range holds zero, and a blank reads it."""
    only_amounts = len(intervals) == len(evidence.targets) and not evidence.input_names
    if evidence.signal != "absorbance" or not only_amounts:
        return False
    return all(
        interval.low <= interval.half_width
        and np.median(np.abs(run(evidence.targets[name].steps, blanks))) <= interval.half_width
        for name, interval in intervals.items()
    )


def _total(evidence: Evidence, intervals: dict[str, Interval], kept: Indices) -> Total:
    amounts = [
        np.where(target.kept, target.reference, intervals[name].high)
        for name, target in evidence.targets.items()
    ]
    room = sum(interval.half_width for interval in intervals.values())
    return Total(constants.TOTAL_MARGIN * float(np.sum(amounts, axis=0)[kept].max()) + room)
