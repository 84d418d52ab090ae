"""A model's results for the spectra in files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from specvigil.analysis.columns import column_names, flatten
from specvigil.analysis.frames import spectra_for
from specvigil.analysis.model import Model
from specvigil.common.errors import InputError
from specvigil.spectra.read import read_file
from specvigil.spectra.samples import Table
from specvigil.spectra.spectrum import Spectrum
from specvigil.spectra.units import RATIOS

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
        return spectra_for(found, model.align, model.readings, unit, signal, percent)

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
    ordinary = flatten(model.example(), frozenset(FIRST_COLUMNS))
    header += [each for each in ordinary if each.startswith("diagnostic_") and each not in header]
    yield [*FIRST_COLUMNS, *header]
    for spectrum, prediction in zip(spectra, model.predict_all(spectra, dry), strict=True):
        row = flatten(prediction, frozenset(FIRST_COLUMNS))
        yield [spectrum.id, model.name, model.version, *map(row.get, header)]


def result_columns(model: Model, data: Any, dry: Spectrum | None = None) -> dict[str, list[Any]]:
    """Give the columns that `specvigil predict` would for a DataFrame or an array, by name."""
    header, *rows = result_rows(model, model.spectra_of(data), dry)
    return {str(name): [row[place] for row in rows] for place, name in enumerate(header)}
