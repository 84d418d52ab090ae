"""Pairs the samples that two instruments both measured."""

from collections import Counter

from specvigil.analysis.model import Model
from specvigil.common.errors import InputError
from specvigil.spectra.samples import fold
from specvigil.spectra.spectrum import Spectrum
from specvigil.spectra.table import Table


def shared_samples(
    model: Model, first: Table, second: Table
) -> tuple[list[Spectrum], list[Spectrum]]:
    """Pair two tables' spectra by id. One table may hold more, such as the whole calibration."""
    if not (first.has_ids and second.has_ids):
        if len(first) != len(second):
            raise InputError(
                f"{first.path} has {len(first)} rows, and {second.path} has {len(second)}. "
                "Give both an `id` column, or the same samples in the same order."
            )
        return _spectra(model, first), _spectra(model, second)

    firsts, seconds = _by_id(model, first), _by_id(model, second)
    fewer, table, other = seconds, second, first
    if len(firsts) < len(seconds):
        fewer, table, other = firsts, first, second
    for name, spectrum in fewer.items():
        if name not in firsts or name not in seconds:
            raise InputError(
                f"{table.path}: the sample {spectrum.id!r} is not in {other.path}. "
                "Give it the same id in both, or delete its row."
            )
    shared = [name for name in firsts if name in seconds]
    return [firsts[name] for name in shared], [seconds[name] for name in shared]


def _spectra(model: Model, table: Table) -> list[Spectrum]:
    return table.describe(table.unit or model.unit, table.signal or model.signal).spectra()


def _by_id(model: Model, table: Table) -> dict[str, Spectrum]:
    names = [fold(name) for name in table.ids]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(
                f"{table.place(names.index(name))}: {count} rows have this id. "
                "Keep one row for each sample."
            )
    return dict(zip(names, _spectra(model, table), strict=True))
