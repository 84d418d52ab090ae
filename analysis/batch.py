"""A model's results for the spectra in files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from specvigil.analysis.inputs import check_order
from specvigil.analysis.model import Model
from specvigil.common.errors import InputError
from specvigil.spectra.read import read_file
from specvigil.spectra.samples import Table
from specvigil.spectra.spectrum import Spectrum
from specvigil.spectra.units import RATIOS, beyond_fractions


def read_for(
    model: Model,
    path: Path,
    unit: str | None = None,
    signal: str | None = None,
    percent: bool | None = None,
) -> list[Spectrum]:
    """What the file does not state comes from the options or, for a table, from the model."""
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
                f"{path}: it does not say what its spectra are. Pass --unit and --signal "
                f"(the model reads {model.signal} in {model.unit})."
            )
        described = replace(spectrum, unit=row.unit, signal=row.signal, percent=row.percent)
        spectra.append(replace(described, id=row.ids[0]))
    return spectra


def _mostly_percent(table: Table) -> bool:
    return 2 * sum(map(beyond_fractions, table.y)) >= len(table) if len(table.x) else False


def results(
    model: Model, spectra: Sequence[Spectrum], dry: Spectrum | None = None
) -> list[dict[str, Any]]:
    return [
        {"id": spectrum.id, "model": model.name, "model_version": model.version, **each.fields()}
        for spectrum, each in zip(spectra, model.predict_all(spectra, dry), strict=True)
    ]


def as_rows(model: Model, results: Sequence[dict[str, Any]]) -> Iterator[list[object]]:
    """A header, then one row for each result."""
    header: list[object] = ["id", "model", "model_version", "status", *model.targets]
    for name in model.targets:
        ends = ["probability"] if name in model.classes else ["low", "high"]
        header += [f"{name}_{end}" for end in ends]
    yield [*header, "reasons"]
    classes = model.classes
    for result in results:
        row = [result[key] for key in ("id", "model", "model_version", "status")]
        row += [result["values"].get(name) for name in model.targets]
        for name in model.targets:
            if name in classes:
                row.append(result["probabilities"].get(name))
            else:
                row += result["intervals"].get(name, (None, None))
        yield [*row, "; ".join(result["reasons"])]
