"""A calibration's numbers, as the rows of CSV files."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

import numpy as np

from specvigil.analysis.inspection.cells import rounded, rounded_cells, wide_line
from specvigil.analysis.inspection.features import headings
from specvigil.analysis.inspection.importance import Importance
from specvigil.analysis.inspection.structure import coefficients, components
from specvigil.analysis.model import Model
from specvigil.analysis.steps import Blend, Step, run, trace
from specvigil.analysis.training.calibration import Calibration
from specvigil.analysis.training.oddness import Oddness
from specvigil.analysis.training.samples import Samples
from specvigil.analysis.training.suspects import half_widths_at
from specvigil.analysis.verdict.outputs import Interval
from specvigil.spectra.spectrum import Floats
from specvigil.spectra.spreadsheet import csv_line

Rows = Iterator[list[object]]
DIGITS = 8
CAUSES = {"spectrum": "odd spectrum", "reference": "reference disagrees"}


def sample_rows(calibration: Calibration, model: Model) -> Rows:
    """Give each sample's prediction from a model that did not see it, and how it fared."""
    yield [
        "id", "table", "part", "target", "reference", "predicted", "error", "low", "high",
        "t2", "q", "status",
    ]  # fmt: skip
    samples, test = calibration.plan.samples, calibration.plan.test
    for name, fitted in calibration.targets.items():
        causes = {each.row: CAUSES[each.cause] for each in fitted.suspects}
        yield from _part(
            "cross-validation", name, model, samples, fitted.held_out, samples.oddness, causes
        )
        if test and fitted.test_outputs is not None:
            causes = {each.row: CAUSES[each.cause] for each in fitted.test_suspects}
            odd = calibration.plan.test_oddness
            yield from _part("test", name, model, test, fitted.test_outputs, odd, causes)


def _part(
    part: str,
    name: str,
    model: Model,
    samples: Samples,
    outputs: Floats,
    odd: Oddness,
    causes: Mapping[int, str],
) -> Rows:
    classes, interval = model.chains[name].classes, model.verdict.targets[name]
    references, predicted = samples.references[name], outputs[:, 0]
    if isinstance(interval, Interval):
        half = half_widths_at(interval, predicted)
        errors, low, high = predicted - references, predicted - half, predicted + half
        if interval.never_negative:
            low, high = np.maximum(low, predicted.clip(max=0)), np.maximum(high, half)
        missed = (references < low) | (references > high)
    else:
        predicted = np.where(np.isnan(predicted), np.nan, outputs.argmax(axis=1))
        errors = low = high = np.full(len(samples), np.nan)
        missed = predicted != references
    statuses = np.select(
        [np.isnan(predicted), np.isnan(references), odd.odd, missed],
        [
            "not predicted",
            "no reference",
            "odd spectrum",
            "wrong class" if classes else "outside interval",
        ],
        "sound",
    ).tolist()
    columns = [references, predicted, errors, low, high, odd.t2, odd.q]
    for row, cells in enumerate(rounded_cells(np.column_stack(columns), DIGITS)):
        if classes:
            cells[:2] = [None if code is None else classes[int(code)] for code in cells[:2]]
        status = causes.get(row, statuses[row])
        yield [samples.ids[row], samples.files[row], part, name, *cells, status]


def importance_rows(importances: Mapping[str, Importance]) -> Rows:
    """Give each target's stretches and readings, with their shares."""
    yield ["target", "variable", "from", "to", "share_pct"]
    for name, found in importances.items():
        for low, high, share in np.column_stack([found.low, found.high, found.stretches]).tolist():
            yield [name, f"{low:g} to {high:g}", low, high, rounded_cells(share, DIGITS)]
        for reading, share in found.readings.items():
            yield [name, reading, None, None, rounded_cells(share, DIGITS)]


def coefficient_rows(calibration: Calibration) -> Rows:
    """Give the coefficients, VIP and loadings of the targets that have any."""
    yield ["target", "quantity", "variable", "value"]
    for name, fitted in calibration.targets.items():
        series = []
        if line := coefficients(calibration.plan.samples, fitted):
            yield [name, "intercept", None, line.intercept]
            series.append(("coefficient", line.variables, line.weights))
        if found := components(calibration.plan.samples, fitted):
            if found.vip is not None:
                series.append(("vip", found.variables, found.vip))
            for number, loading in enumerate(found.loadings, 1):
                series.append((f"loading {number}", found.variables, loading))
        for quantity, variables, values in series:
            for heading, value in zip(headings(variables), values.tolist(), strict=True):
                yield [name, quantity, heading, value]


def feature_lines(calibration: Calibration) -> Iterator[bytes]:
    """Write each training row's variables as they reach each model, or each member of a blend."""
    samples, header, blocks = calibration.plan.samples, [], []
    for name, fitted in calibration.targets.items():
        chains = list(_to_predictors(fitted.steps))
        for number, steps in enumerate(chains, 1):
            owner = [name] if len(calibration.targets) > 1 else []
            owner += [f"member {number}"] if len(chains) > 1 else []
            names = headings(trace(steps, samples.variables))
            header += [": ".join([*owner, each]) for each in names]
            blocks.append(run(steps, samples.rows))
    yield csv_line(["id", "training_table", *header]) + b"\r\n"
    for row, values in enumerate(np.hstack(blocks)):
        yield wide_line([samples.ids[row], samples.files[row]], rounded(values, DIGITS))


def _to_predictors(steps: Sequence[Step]) -> Iterator[list[Step]]:
    before = list(takewhile(lambda step: not step.mixes, steps))
    if len(before) < len(steps) and isinstance(blend := steps[len(before)], Blend):
        for member in blend.members:
            yield from _to_predictors([*before, *member])
    else:
        yield before
