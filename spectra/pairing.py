"""Reference values in a spreadsheet, paired with spectra in instruments' files."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from specvigil.common.errors import InputError
from specvigil.spectra import limits
from specvigil.spectra.read import files_in, read_spectra
from specvigil.spectra.samples import Table, fold
from specvigil.spectra.spectrum import Floats, Spectrum
from specvigil.spectra.units import RATIOS

log = logging.getLogger(__name__)

_LEAST_SHARED = 0.25  # of the first spectrum's channels. A file that leaves fewer is a stray.


@dataclass(eq=False)
class Source:
    """A spectrum with the file that it came from."""

    file: Path
    spectrum: Spectrum
    number: int = 0  # counted from 1, in a file that holds several

    @property
    def name(self) -> str:
        """Give the spectrum's own name, or else its number or its file's name."""
        return self.spectrum.id or str(self.number or self.file.name)

    def __str__(self) -> str:
        return self.file.name + (f" ({self.name})" if self.number else "")


def sources(file: Path, spectra: list[Spectrum]) -> list[Source]:
    """Tie each of a file's spectra to that file."""
    if len(spectra) == 1:
        return [Source(file, spectra[0])]
    return [Source(file, spectrum, number) for number, spectrum in enumerate(spectra, 1)]


def _some(things: Iterable[object]) -> str:
    names = [str(thing) for thing in things]
    return ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")


def _on_one_axis(found: list[Source]) -> tuple[Floats, Floats]:
    """Put the spectra on the first one's axis, in the range that all of them cover.

    An FTIR's axis moves a little whenever its laser is calibrated, and its range is a setting.
    """
    x = found[0].spectrum.x
    limits.check_shape(len(found), x.size)
    moved = [source for source in found if not np.array_equal(source.spectrum.x, x)]
    if not moved:
        return x, np.array([source.spectrum.y for source in found])
    shared = np.ones(x.size, dtype=bool)
    for source in moved:
        own = source.spectrum.x
        inside = (x >= own.min()) & (x <= own.max()) if own.size else ~shared
        # As many channels in one range mean the same resolution.
        own_inside = np.count_nonzero((own >= x.min()) & (own <= x.max()))
        alike = abs(own_inside - inside.sum()) <= 1 + 0.05 * own_inside
        shared &= inside
        if not alike or shared.sum() < max(2, _LEAST_SHARED * x.size):
            raise InputError(
                f"{source.file}: {source} and {found[0]} cover different channels. "
                "Use spectra of one resolution, whose ranges overlap."
            )
    log.warning(
        "Interpolated onto the axis of %s, from %g to %g, which all cover: %s",
        found[0], x[shared].min(), x[shared].max(), _some(moved),
    )  # fmt: skip
    x = x[shared]
    orders = [(source.spectrum, np.argsort(source.spectrum.x)) for source in found]
    return x, np.array([np.interp(x, s.x[order], s.y[order]) for s, order in orders])


def stack(path: Path, found: list[Source]) -> Table:
    """Stack spectra as the rows of a table, with their readings as its named columns."""
    first = found[0].spectrum
    for source in found:
        own = source.spectrum
        if (own.unit, own.signal) != (first.unit, first.signal):
            raise InputError(
                f"{source.file}: {source} is {own.signal or 'an unstated signal'} in "
                f"{own.unit or 'no stated unit'}, unlike {found[0]}. Export them all alike."
            )
    x, y = _on_one_axis(found)
    percent = np.array([source.spectrum.percent for source in found])
    if first.signal in RATIOS and percent.any() and not percent.all():
        # A very dark sample in percent passes for a fraction, where files do not say which.
        fractions = (source for source in found if not source.spectrum.percent)
        log.warning("Read as fractions, where the others are in percent: %s", _some(fractions))
        y[percent] /= 100
    readings = [source.spectrum.readings for source in found]
    names = dict.fromkeys(name for own in readings for name in own)
    columns = {name: [str(own.get(name, "")) for own in readings] for name in names}
    if any(source.spectrum.doubts for source in found):
        columns["doubts"] = ["; ".join(source.spectrum.doubts) for source in found]
    ids = [source.name for source in found]
    headers = [np.format_float_positional(position, trim="-") for position in x]
    return Table(path, x, y, headers, ids, columns, first.unit, first.signal, bool(percent.all()))


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # a cell can hold more than a name can
        return False


def _files(place: Path, table: Table) -> list[Path]:
    return [file for file in files_in(place) if file == place or not file.samefile(table.path)]


def _by_id(table: Table, place: Path) -> tuple[list[list[Source]], list[object]]:
    """Match each row's id to a file's name, its stem or a spectrum's id. Also list all found."""
    wanted = set(map(fold, table.ids))
    everything: list[object] = []
    indexes = names, stems, ids = [defaultdict[str, list[Source]](list) for _ in range(3)]
    for file in _files(place, table):
        try:
            found = sources(file, read_spectra(file))
        except InputError:
            if file == place or wanted & {fold(file.name), fold(file.stem)}:
                raise
            everything.append(f"{file.name} (unreadable)")
            continue
        everything += found
        for source in found:
            ids[fold(source.name)].append(source)
            if not source.number:
                names[fold(file.name)].append(source)
                stems[fold(file.stem)].append(source)
    keys = map(fold, table.ids)
    return [next((index[key] for index in indexes if key in index), []) for key in keys], everything


def _by_file(table: Table, place: Path | None) -> tuple[list[list[Source]], list[object]]:
    """Match each row to the spectra in the file that it names. Also list all that were found."""
    folder = table.path.parent if place is None else place if place.is_dir() else place.parent
    beside = _files(folder, table)
    alike = defaultdict[str, set[Path]](set)
    for file in beside:
        for name in (file.name, file.stem):
            alike[fold(name)].add(file)
    read: dict[Path, list[Source]] = {}
    matches = []
    for row, name in enumerate(table.columns[table.name_of("file")]):
        exact = folder / name.replace("\\", "/")
        files = [exact] if _is_file(exact) else sorted(alike[fold(name)])
        for file in files:
            if file not in read:
                read[file] = sources(file, read_spectra(file))
        found, key = [source for file in files for source in read[file]], fold(table.ids[row])
        if table.has_ids:  # which picks from a file that holds several
            found = [s for s in found if not s.number or fold(s.name) == key]
        matches.append(found)
    unread = [file.name for file in beside if file not in read] if place == folder else []
    return matches, [*(source for found in read.values() for source in found), *unread]


def pair(table: Table, place: Path | None) -> Table:
    """Give each row of the table its spectrum, from the folder or file at `place`."""
    if table.x.size:
        raise InputError(
            f"{table.path}: it has channels of its own, such as {table.headers[0]!r}. "
            "Give it alone, or give a table of reference values only."
        )
    if table.find("file"):
        matches, everything = _by_file(table, place)
        keys = table.columns[table.name_of("file")]
    elif place is not None and table.has_ids:
        (matches, everything), keys = _by_id(table, place), table.ids
    else:
        raise InputError(f"{table.path}: no column names the spectra. Head one `id` or `file`.")
    if lost := [row for row, found in enumerate(matches) if not found]:
        raise InputError(
            f"{table.place(lost[0])}: no spectrum in {place or table.path.parent} matches "
            f"{_some(repr(keys[row]) for row in lost)}. Correct the names, or delete those rows."
        )
    rows: dict[object, int] = {}
    for row, found in enumerate(matches):
        if len(found) > 1:
            raise InputError(
                f"{table.place(row)}: it matches {_some(found)}. Give each spectrum a row, with "
                "its name in a `file` column, and keep a sample's repeats together in a group.",
                options=("group",),
            )
        if rows.setdefault(found[0], row) != row:
            raise InputError(f"{table.place(row)}: an earlier row has {found[0]} too. Delete one.")
    if unused := [thing for thing in everything if thing not in rows]:
        log.warning("%s has no row for these, which are left out: %s", table.path, _some(unused))
    spectra = stack(table.path, [found[0] for found in matches])
    ids = table.ids if table.has_ids else keys
    doubts = {name: cells for name, cells in spectra.columns.items() if name == "doubts"}
    columns = doubts | table.columns
    return replace(spectra, ids=ids, columns=columns, lines=table.lines, decimal=table.decimal)
