"""The spectra in a file of any format. A format's library is loaded when a file needs it."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from specvigil.common.errors import InputError
from specvigil.spectra.formats import (
    asd,
    foss,
    jcamp,
    nirscan,
    ocean,
    omnic,
    perkinelmer,
    sed,
    sig,
    source,
    spc,
)
from specvigil.spectra.formats.columns import misplaced_axis, parse_columns
from specvigil.spectra.formats.header import (
    axis_like_columns,
    channels_without_positions,
    unnamed_columns,
)
from specvigil.spectra.formats.headings import may_name_axis, names_axis
from specvigil.spectra.formats.layout import find_layout, holds_columns
from specvigil.spectra.formats.rows import parse_table
from specvigil.spectra.formats.text import LineReader, Text
from specvigil.spectra.options import AUTOMATIC, ReadOptions
from specvigil.spectra.samples import Table
from specvigil.spectra.spectrum import Spectrum

log = logging.getLogger(__name__)

# OPUS numbers its files instead: .0, .1 and so on.
SUFFIXES = frozenset((
    ".csv", ".tsv", ".txt", ".dat", ".dpt", ".prn", ".asc", ".xy", ".xlsx", ".dx", ".jdx", ".jcm",
    ".spc", ".spa", ".da", ".nir", ".cal", ".asd", ".sed", ".sig", ".ttt", ".trt", ".tat",
    ".absorbance", ".transmission", ".scope", ".jaz",
))  # fmt: skip
_HEAD = 2**22  # bytes enough to show a file's layout
_WORKBOOK = b"PK\x03\x04"
_BINARY_FORMATS: dict[str, Callable[[bytes], list[Spectrum]]] = {
    "ASD": asd.parse_asd,
    "OMNIC": omnic.parse_spa,
    "Vision": foss.parse_da,
    "ISI": foss.parse_isi,
    "GRAMS SPC": spc.parse_spc,
}
_TEXT_FORMATS: dict[
    str, tuple[Callable[[list[str]], bool], Callable[[list[str], ReadOptions], list[Spectrum]]]
] = {
    "JCAMP-DX": (jcamp.is_jcamp, lambda lines, _: jcamp.parse_jcamp(lines)),
    "Ocean": (ocean.is_ocean, ocean.parse_ocean),
    "ASD ViewSpec": (asd.is_viewspec, asd.parse_viewspec),
    "Spectral Evolution": (sed.is_sed, sed.parse_sed),
    "SVC": (sig.is_sig, sig.parse_sig),
    "PerkinElmer": (perkinelmer.is_perkinelmer, perkinelmer.parse_perkinelmer),
    "NIRscan": (nirscan.is_nirscan, nirscan.parse_nirscan),
}


@dataclass
class Rows:
    """What could be read of a file that may still be growing."""

    spectra: list[Spectrum] = field(default_factory=list)
    problems: dict[int, str] = field(default_factory=dict)  # a message for each bad row, by line
    unfinished: bool = False  # the last line has no line end, and was left out


def _binary_format(content: bytes, suffix: str) -> str | None:
    if content.startswith(b"\n\n\xfe\xfe"):
        return "OPUS"
    if content.startswith(omnic.SIGNATURE):
        return "OMNIC"
    if asd.is_asd(content):
        return "ASD"
    if suffix == ".da":
        return "Vision"
    if b"\0" in content[:256] and not content.startswith((b"\xff\xfe", b"\xfe\xff", _WORKBOOK)):
        if suffix in (".nir", ".cal"):
            return "ISI"
        if suffix == ".spc" or (content[1:2] in spc.VERSIONS and b"\0" in content[:32]):
            return "GRAMS SPC"
    return None


def _text_format(text: Text) -> str | None:
    head = text.head()
    return next((name for name, (fits, _) in _TEXT_FORMATS.items() if fits(head)), None)


def _parse(
    path: Path,
    content: bytes,
    options: ReadOptions,
    prefer_table: bool = False,
    rows: Rows | None = None,
    finished: bool = True,
) -> Table | list[Spectrum]:
    """Read the content in its format. Given `rows`, note a table's faults there and go on."""
    suffix = source.suffix_of(path)
    if name := _binary_format(content, suffix):
        log.debug("Format: %s", name)
        if name != "OPUS":
            return _BINARY_FORMATS[name](content)
        from specvigil.spectra.formats.opus import parse_opus

        return parse_opus(content, path)
    if content.startswith(_WORKBOOK):
        from specvigil.spectra.formats.workbook import workbook_text

        text, options = Text(workbook_text(content), "utf-8"), replace(options, delimiter="\t")
    else:
        text = Text(content, options.encoding)
    name = None if options.layout else _text_format(text)
    log.debug("Format: %s", name or "general text")
    if name:
        spectra = _TEXT_FORMATS[name][1](text.lines(), options)
        return ocean.with_signal_of(suffix, spectra) if name == "Ocean" else spectra
    layout = find_layout(LineReader(text.content), options)
    if holds_columns(layout, suffix, prefer_table):
        return parse_columns(text.lines(), layout)
    if rows is None:
        return parse_table(text, layout, path)
    if not finished and (last := text.last_line()).strip():
        rows.unfinished, text.content = True, text.content.removesuffix(last)
        if layout.rows[layout.header][0] == text.line_count - 1:
            return []
    return parse_table(text, layout, path, rows.problems)


def _check_whole(found: Table | list[Spectrum]) -> None:
    if not len(found):
        raise InputError(f"it holds no spectra. {source.AGAIN}")
    axes = [found.x] if isinstance(found, Table) else {id(s.x): s.x for s in found}.values()
    if not all(x.size or isinstance(found, Table) for x in axes):
        raise InputError(f"it holds a spectrum with no points. {source.AGAIN}")
    if not all(np.isfinite(x).all() for x in axes):
        raise InputError(f"its axis is not all numbers. {source.AGAIN}")


def _check_readings(table: Table, options: ReadOptions) -> None:
    """Refuse a table without channels, unless it can be one of sensors' readings."""
    if table.x.size or not len(table) or options.layout == "readings":
        return
    if not table.has_ids or len(set(table.ids)) < len(table):
        axes = [name for name in table.columns if names_axis(name)]
        if not table.time_columns():
            axes += filter(may_name_axis, axis_like_columns(table))
        if axes:
            raise misplaced_axis(axes[0])
    if names := channels_without_positions(list(table.columns)):
        raise InputError(
            f"the axis is missing: {names[0]!r} to {names[-1]!r} only count its columns. Head each "
            "channel with its wavelength or wavenumber. If the columns are sensors, give the "
            "layout as readings."
        )
    if not any(map(table.is_numeric, table.columns)):
        raise InputError(
            "it holds neither spectra nor readings. Head each channel's column with its number."
        )
    if names := unnamed_columns(list(table.columns)):
        _warn_of_unnamed_columns(names[0], names[-1])


@cache  # so that a folder of such files gives one warning
def _warn_of_unnamed_columns(first: str, last: str) -> None:
    log.warning(
        "A table's columns %r to %r are taken for sensors' readings. If they are channels, head "
        "each with its wavelength or wavenumber. If not, give the layout as readings.",
        first, last,
    )  # fmt: skip


def read_file(
    path: Path, prefer_table: bool = False, options: ReadOptions = AUTOMATIC
) -> Table | list[Spectrum]:
    """Read a file as the table or the spectra that it holds.

    With `prefer_table`, headed columns are a table's even if the first could be an axis.
    """
    with source.errors_named(path):
        found = _parse(path, source.read_bytes(path), options, prefer_table)
        _check_whole(found)
        return found


def read_spectra(path: Path | str, options: ReadOptions = AUTOMATIC) -> list[Spectrum]:
    """Read the file's spectra, in its own order and scale, with whatever it states of them.

    Damage is an InputError that names the file. A file that cannot be opened is an OSError.
    """
    return spectra_of(read_file(Path(path), options=options), options)


def spectra_of(found: Table | list[Spectrum], options: ReadOptions = AUTOMATIC) -> list[Spectrum]:
    """Turn what `read_file` gave into spectra, or into readings if a table has no channels."""
    if not isinstance(found, Table):
        return found
    with source.errors_named(found.path):
        _check_readings(found, options)
    return found.spectra()


def read_rows(
    path: Path,
    options: ReadOptions = AUTOMATIC,
    finished: bool = False,
    content: bytes | None = None,
) -> Rows:
    """Read a file as `read_spectra` does, but report a table's bad rows and return the others.

    A table's last line is left out if it has no line end, unless the file is known to be
    `finished`. A fault of the whole file, such as a bad header, is still an InputError.
    `content` stands for the file's unpacked bytes, if the caller has read them already.
    """
    rows = Rows()
    with source.errors_named(path):
        content = source.read_bytes(path) if content is None else content
        found = _parse(path, content, options, rows=rows, finished=finished)
        if not isinstance(found, Table):
            if not rows.unfinished:
                _check_whole(found)
            rows.spectra = found
            return rows
        _check_readings(found, options)
    rows.spectra, bad_times = found.spectra_and_bad_times()
    if not found.has_ids:
        for spectrum in rows.spectra:
            spectrum.id = None  # a row's position does not name it, as rows may come and go
    problems = {line: f"{path}: {message}" for line, message in rows.problems.items()}
    problems |= {found.lines[row]: message for row, message in bad_times.items()}
    rows.problems = dict(sorted(problems.items()))
    return rows


def holds_table(path: Path | str, options: ReadOptions = AUTOMATIC) -> bool:
    """Tell whether the file is a table with a row for each sample, or an instrument's export."""
    path = Path(path)
    with source.errors_named(path):
        content, suffix = source.read_bytes(path, _HEAD), source.suffix_of(path)
        if _binary_format(content, suffix):
            return False
        if content.startswith(_WORKBOOK):
            return True
        text = Text(content, options.encoding)
        if not options.layout and _text_format(text):
            return False
        return not holds_columns(find_layout(LineReader(text.content), options), suffix)


def is_readable_name(name: str) -> bool:
    """Tell from a file's name whether it is likely to hold spectra in a format that is read."""
    suffix = source.suffix_of(Path(name))
    return not name.startswith((".", "~")) and (suffix in SUFFIXES or suffix[1:].isdigit())


def files_in(*places: Path) -> list[Path]:
    """List each file, and in a folder's place its files by name, but for hidden and lock files."""
    files = []
    for place in places:
        if not place.is_dir():
            files.append(place)
        elif found := [f for f in place.iterdir() if f.is_file() and f.name[0] not in ".~"]:
            files += sorted(found)
        else:
            raise InputError(f"{place}: the folder holds no files. Check the path.")
    return files
