"""What a table's spectra are like, before there is a model or against one."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from specvigil.analysis.dead_channels import dead_channels, in_words
from specvigil.analysis.estimators.base import evenly_spaced
from specvigil.analysis.findings import some_of
from specvigil.analysis.fitting.pca import principal_components
from specvigil.analysis.frames import spectra_for
from specvigil.analysis.inspection.features import spectra_in
from specvigil.analysis.model import Model
from specvigil.analysis.prediction import Prediction
from specvigil.analysis.recipe import Recipe
from specvigil.analysis.steps import run
from specvigil.analysis.training.oddness import FEWEST_CHANNELS, FEWEST_ROWS
from specvigil.analysis.training.reader import row_names
from specvigil.analysis.training.samples import Samples
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats
from specvigil.spectra.table import Table

COMPONENTS = 3
MOST_FITTED = 1000  # rows
FAULTS = ("odd", "duplicates", "dead_channels", "unusable")


@dataclass(frozen=True, eq=False)
class Placing:
    """Where a table's rows lie against a model's calibration."""

    model: Model
    predictions: list[Prediction]
    scores: Floats  # on the components of the model's verdict; NaN for a row that cannot be placed
    calibration: Floats  # the scores of its own samples


@dataclass(frozen=True, eq=False)
class Exploration:
    """A table's usable rows, their principal components, and what is amiss."""

    table: Table  # the usable rows
    samples: Samples
    scores: Floats
    loadings: Floats
    explained: Floats  # each component's share of the variance
    found: dict[str, Any]  # as plain JSON
    placing: Placing | None


def explore(
    table: Table,
    model: Model | None = None,
    unit: str | None = None,
    signal: str | None = None,
    percent: bool | None = None,
) -> Exploration:
    """Find the principal components, odd rows, duplicates and dead channels of a table.

    What the table and the options leave unstated is the model's. With none, it is left open.
    """
    if model:
        unit, signal = unit or table.unit or model.unit, signal or table.signal or model.signal
    table = table.describe(unit, signal, percent)
    # A row that was doubted when it was measured cannot train, but is worth a look.
    columns = {name: cells for name, cells in table.columns.items() if name != table.find("doubts")}
    samples = spectra_in(replace(table, columns=columns), Recipe.model_construct())
    if not len(samples):
        raise InputError(f"{table.path}: no row has a usable spectrum. Check the table.")
    odd = samples.oddness.odd
    sound = np.flatnonzero(~odd)
    fitted = samples.spectra[sound[evenly_spaced(len(sound), MOST_FITTED)]]
    centred = fitted - (centre := fitted.mean(axis=0))
    _, sizes, loadings = principal_components(centred, COMPONENTS)
    found = {
        "rows": len(table),
        "channels": len(table.x),
        "odd": [samples.ids[row] for row in np.argsort(-samples.oddness.worst) if odd[row]],
        "duplicates": _sets_of_equals([mark for mark, _ in samples.marks], samples.ids),
        "repeated_ids": [names[0] for names in _sets_of_equals(table.ids, table.ids)],
        "dead_channels": list(_dead_channels(table)),
        "unusable": samples.findings["unusable"],
    }
    usable = table.take(samples.places)
    placing = _placing(usable, model) if model else None
    if placing:
        found["doubted"] = [
            {"id": name, "status": each.status, "reasons": each.reasons}
            for name, each in zip(samples.ids, placing.predictions, strict=True)
            if each.status != "good"
        ]
    scores, explained = (samples.spectra - centre) @ loadings.T, sizes**2 / np.sum(centred**2)
    return Exploration(usable, samples, scores, loadings, explained, found, placing)


def extent(exploration: Exploration) -> str:
    """Say how many spectra the table has, and of which channels."""
    channels = in_words(exploration.table.x, exploration.table.unit)
    return f"The table holds {exploration.found['rows']:,} spectra, of {channels}."


def remarks(exploration: Exploration) -> Iterator[str]:
    """Say in words what is amiss."""
    found = exploration.found
    if np.isnan(exploration.samples.oddness.q).all():
        yield f"Telling odd spectra takes {FEWEST_ROWS} rows and {FEWEST_CHANNELS} channels."
    if rows := found["odd"]:
        yield f"These spectra are unlike the others: {some_of(rows)}."
    if sets := found["duplicates"]:
        yield f"These rows have the very same spectrum: {some_of([' = '.join(s) for s in sets])}."
    if ids := found["repeated_ids"]:
        yield f"These ids are used more than once: {some_of(ids)}."
    if stretches := found["dead_channels"]:
        words = [f"{each['channels']} ({each['fault']})" for each in stretches]
        yield f"Some channels are dead: {some_of(words)}."
    if rows := found["unusable"]:
        yield f"These rows have too many dead channels to be drawn: {some_of(rows)}."
    if not any(found[key] for key in FAULTS) and not np.isnan(exploration.samples.oddness.q).all():
        yield "No odd spectrum, duplicate or dead channel was found."
    if exploration.placing and (rows := [each["id"] for each in found["doubted"]]):
        name, count = exploration.placing.model.name, len(exploration.samples)
        yield f"{name} doubts or refuses {len(rows)} of {count} rows: {some_of(rows)}."
    elif exploration.placing and not found["unusable"]:
        yield f"{exploration.placing.model.name} doubts none of the rows."


def exploration_rows(exploration: Exploration) -> Iterator[list[object]]:
    """Give a header, and each row's scores, T² and Q."""
    samples, placing = exploration.samples, exploration.placing
    header: list[object] = ["id", *(f"pc{n + 1}" for n in range(len(exploration.loadings)))]
    yield [*header, "t2", "q", "odd", *(["status", "reasons"] if placing else [])]
    numbers = np.column_stack([exploration.scores, samples.oddness.t2, samples.oddness.q])
    for row, odd in enumerate(samples.oddness.odd.tolist()):
        cells = [
            samples.ids[row],
            *(None if np.isnan(n) else n for n in numbers[row].tolist()),
            odd,
        ]
        if placing:
            cells += [placing.predictions[row].status, "; ".join(placing.predictions[row].reasons)]
        yield cells


def _sets_of_equals(marks: list[Any], names: list[str]) -> list[list[str]]:
    sets = defaultdict(list)
    for mark, name in zip(marks, names, strict=True):
        sets[mark].append(name)
    return [members for members in sets.values() if len(members) > 1]


def _dead_channels(table: Table) -> Iterator[dict[str, Any]]:
    """Each stretch of channels that never varies, or has no light or no value in some row."""
    dead, names = dead_channels(table.y, table.signal), row_names(table)
    lit = ~dead.all(axis=1)
    stuck = (table.y == table.y[0]).all(axis=0) & (len(np.unique(table.y[:9], axis=0)) > 2)
    for channels, constant in ((stuck, True), (dead[lit].any(axis=0) & ~stuck, False)):
        for start, stop in stretches_of(channels):
            rows = [names[row] for row in np.flatnonzero(lit & dead[:, start:stop].any(axis=1))]
            fault = "the same in every row" if constant else f"no signal in {some_of(rows, 3)}"
            yield {"channels": in_words(table.x[start:stop], table.unit), "fault": fault}


def stretches_of(marked: Any) -> list[list[int]]:
    """Give the start and the stop of each run of marked channels."""
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False))
    stretches: list[list[int]] = edges.reshape(-1, 2).tolist()
    return stretches


@np.errstate(all="ignore")
def _placing(table: Table, model: Model) -> Placing:
    spectra = spectra_for(table, model.align, model.readings)
    if model.needs_dry:
        raise InputError(
            f"{model.name} needs each specimen's dry spectrum, so it cannot judge a table as a "
            "whole. Predict each specimen's rows with its own."
        )
    predictions, check = model.predict_all(spectra), model.verdict.spectrum
    if not check:
        return Placing(model, predictions, np.empty((len(spectra), 0)), np.empty((0, 0)))
    scores = np.full((len(spectra), len(check.space.spreads)), np.nan)
    if rows := [row for row, each in enumerate(predictions) if each.diagnostics]:
        aligned = run(model.transfer, np.array([model.align(spectra[row]) for row in rows]))
        scores[rows] = check.place(aligned).scores
    return Placing(model, predictions, scores, check.space.neighbours.astype(float))
