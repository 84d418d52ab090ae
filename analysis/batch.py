"""A model's results for the spectra in files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from specvigil.analysis.columns import column_names, flatten
from specvigil.analysis.inputs import check_order
from specvigil.analysis.model import Model
from specvigil.common.errors import InputError
from specvigil.spectra.read import read_file
from specvigil.spectra.samples import Table
from specvigil.spectra.spectrum import Spectrum
from specvigil.spectra.units import RATIOS, beyond_fractions

FIRST_COLUMNS = ("id", "model", "model_version")


def read_for(
    model: Model,
    path: Path,
    unit: str | None = None,
    signal: str | None = None,
    percent: bool | None = None,
) -> list[Spectrum]:
    """Read a file's spectra. What it leaves unstated is as given or, for a table, the model's."""
    found = read_file(path, prefer_table=not len(model.axis))
    if isinstance(found, Table):
        if len(model.axis) and not len(found.x):
            raise InputError(
                f"{path}: no column is a channel, which has a number as its header. "
                "Give a table of spectra, or an instrument's file."
            )
        for name in [name for name in model.inputs if name not in model.targets]:
            found.name_of(name)  # which names a missing column
        if percent is None and not found.percent and not _mostly_percent(found):
            percent = False  # a few bright rows are for the verdict to judge
        unit, signal = unit or found.unit or model.unit, signal or found.signal or model.signal
        spectra = found.describe(unit, signal, percent).spectra()
        if model.lags:
            check_order(path, spectra)
        return spectra

    spectra = []
    for spectrum in found:
        row = Table(path, spectrum.x, spectrum.y[None], [], [spectrum.id or path.stem], {})
        row = replace(row, unit=spectrum.unit, signal=spectrum.signal, percent=spectrum.percent)
        stated = spectrum.signal in RATIOS and not spectrum.percent
        row = row.describe(unit, signal, False if stated and percent is None else percent)
        if not (row.unit and row.signal):
            raise InputError(
                f"{path}: it does not say what its spectra are. Give their unit and signal "
                f"(the model reads {model.signal} in {model.unit}).",
                options=("unit", "signal"),
            )
        described = replace(spectrum, unit=row.unit, signal=row.signal, percent=row.percent)
        spectra.append(replace(described, id=row.ids[0]))
    return spectra


def _mostly_percent(table: Table) -> bool:
    return 2 * sum(map(beyond_fractions, table.y)) >= len(table) if len(table.x) else False


def results(
    model: Model, spectra: Sequence[Spectrum], dry: Spectrum | None = None
) -> Iterator[dict[str, Any]]:
    """Give each spectrum's result, as the JSON that `predict` prints."""
    about = {"model": model.name, "model_version": model.version}
    for spectrum, prediction in zip(spectra, model.predict_all(spectra, dry), strict=True):
        yield {"id": spectrum.id, **about, **prediction.fields()}


def result_rows(
    model: Model, spectra: Sequence[Spectrum], dry: Spectrum | None = None
) -> Iterator[list[object]]:
    """Give a header, and then each spectrum's result as a row."""
    names = column_names(tuple(model.targets), frozenset(FIRST_COLUMNS))
    header = ["status", *(names[target].value for target in model.targets)]
    for quantity in model.quantities:
        own = names[quantity.name]
        header += [own.probability] if quantity.classes else [own.low, own.high]
    # The columns that were added later come last, so that the others keep their places.
    header += ["reasons", *(names[target].status for target in model.targets)]
    header += [names[target].unit for target in model.targets if target in model.units]
    yield [*FIRST_COLUMNS, *header]
    for spectrum, prediction in zip(spectra, model.predict_all(spectra, dry), strict=True):
        row = flatten(prediction, frozenset(FIRST_COLUMNS))
        yield [spectrum.id, model.name, model.version, *map(row.get, header)]
