"""The spectra in a file of any format. A format's library is loaded when a file needs it."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from specvigil.common.errors import InputError
from specvigil.spectra.formats import source
from specvigil.spectra.formats.columns import misplaced_axis, parse_columns
from specvigil.spectra.formats.layout import lay_out, names_axis, runs_down
from specvigil.spectra.formats.ocean import is_ocean, parse_ocean
from specvigil.spectra.formats.rows import parse_table
from specvigil.spectra.options import AUTOMATIC, ReadOptions
from specvigil.spectra.samples import Table
from specvigil.spectra.spectrum import Spectrum

_HEAD = 2**22  # bytes enough to show a file's layout
# OPUS numbers its files instead: .0, .1 and so on.
SUFFIXES = frozenset((
    ".csv", ".tsv", ".txt", ".dat", ".dpt", ".prn", ".asc", ".xy", ".xlsx", ".dx", ".jdx", ".jcm",
    ".spc", ".spa", ".da", ".nir", ".cal", ".asd", ".sed", ".sig", ".ttt", ".trt", ".tat",
    ".absorbance", ".transmission", ".scope", ".jaz",
))  # fmt: skip


def _format(content: bytes, suffix: str) -> str:
    if content.startswith(b"\n\n\xfe\xfe"):
        return "opus"
    if content.startswith(b"PK\x03\x04"):
        return "workbook"
    if suffix == ".da":
        return "da"
    if b"\0" in content[:256] and not content.startswith((b"\xff\xfe", b"\xfe\xff")):
        if suffix in (".nir", ".cal"):
            return "isi"
        if suffix == ".spc" or content[1:2] in b"KLM":
            return "spc"
    return "text"


def _is_jcamp(lines: list[str]) -> bool:
    head = "\n".join(line[:200].strip() for line in lines[:20]).upper()
    # Shimadzu's plain columns follow a few such labels, with no table declared.
    plain = re.search(r"^##YUNITS=.+\n[\d.,]+\s+-?\d", head, re.MULTILINE)
    return bool(re.search(r"^##\s*(TITLE|JCAMP.?DX)\s*=", head, re.MULTILINE)) and not plain


def _parse_binary(content: bytes, kind: str, path: Path) -> list[Spectrum]:
    if kind == "opus":
        from specvigil.spectra.formats.opus import parse_opus

        return parse_opus(content, path)
    from specvigil.spectra.formats import foss, spc

    return {"da": foss.parse_da, "isi": foss.parse_isi, "spc": spc.parse_spc}[kind](content)


def _parse(
    path: Path,
    prefer_table: bool,
    rows: "Rows | None" = None,
    finished: bool = True,
    content: bytes | None = None,
) -> Table | list[Spectrum]:
    content = source.read_bytes(path) if content is None else content
    suffix, delimiter = source.suffix_of(path), None
    kind = _format(content, suffix)
    if kind == "workbook":
        from specvigil.spectra.formats.workbook import workbook_lines

        lines, delimiter = workbook_lines(content), "\t"
    elif kind == "text":
        text = source.decode(content)
        del content  # so that a large table is in memory twice at most
        lines = source.split_lines(text)
        del text
    else:
        return _parse_binary(content, kind, path)
    if _is_jcamp(lines):
        from specvigil.spectra.formats.jcamp import parse_jcamp

        return parse_jcamp(lines)
    if is_ocean(lines):
        return parse_ocean(lines, suffix)
    layout = lay_out(lines, delimiter)
    if runs_down(layout, suffix) and not (prefer_table and layout.header != layout.numbers):
        return parse_columns(lines, layout)
    if rows is None:
        return parse_table(lines, layout, path)
    if lines[-1].strip() and not finished:
        rows.unfinished, lines[-1] = True, ""
        if layout.rows[layout.header][0] == len(lines) - 1:
            return []
    return parse_table(lines, layout, path, rows.problems)


def read_file(
    path: Path, prefer_table: bool = False, options: ReadOptions = AUTOMATIC
) -> Table | list[Spectrum]:
    """What the file holds, as it holds it. With `prefer_table`, headed columns are a table's."""
    with source.naming(path):
        found = _parse(path, prefer_table)
        if not len(found):
            raise InputError(f"it holds no spectra. {source.AGAIN}")
        axes = [found.x] if isinstance(found, Table) else {id(s.x): s.x for s in found}.values()
        if not all(np.isfinite(x).all() for x in axes):
            raise InputError(f"its axis is not all numbers. {source.AGAIN}")
        if isinstance(found, Table):
            found.date_order = options.date_order
        return found


@dataclass
class Rows:
    """What could be read of a file that may still be growing."""

    spectra: list[Spectrum] = field(default_factory=list)
    problems: dict[int, str] = field(default_factory=dict)  # a message for each bad row, by line
    unfinished: bool = False  # the last line has no line end, and was left out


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
    with source.naming(path):
        found = _parse(path, False, rows, finished, content)
    if not isinstance(found, Table):
        rows.spectra = found
        return rows
    found.date_order = options.date_order
    rows.spectra, bad_times = found.spectra_and_bad_times()
    if not found.has_ids:
        for spectrum in rows.spectra:
            spectrum.id = None  # a row's position does not name it, as rows may come and go
    problems = {line: f"{path}: {message}" for line, message in rows.problems.items()}
    problems |= {found.lines[row]: message for row, message in bad_times.items()}
    rows.problems = dict(sorted(problems.items()))
    return rows


def read_spectra(path: Path | str, options: ReadOptions = AUTOMATIC) -> list[Spectrum]:
    """The file's spectra, in its own order and scale, with whatever it states of them.

    Damage is an InputError that names the file. A file that cannot be opened is an OSError.
    """
    found = read_file(Path(path), options=options)
    if not isinstance(found, Table):
        return found
    if not found.x.size:
        with source.naming(found.path):
            if not found.has_ids and (axis := next(filter(names_axis, found.columns), None)):
                raise misplaced_axis(axis)
            if not any(map(found.is_numeric, found.columns)):
                raise InputError(
                    "it holds neither spectra nor readings. "
                    "Head each channel's column with its number."
                )
    return found.spectra()


def is_readable_name(name: str) -> bool:
    """Tell from a file's name whether it is likely to hold spectra in a format that is read."""
    suffix = source.suffix_of(Path(name))
    return not name.startswith((".", "~")) and (suffix in SUFFIXES or suffix[1:].isdigit())


def files_in(*places: Path) -> list[Path]:
    """Each file, and in a folder's place its files by name, but for hidden and lock files."""
    files = []
    for place in places:
        if not place.is_dir():
            files.append(place)
        elif found := [f for f in place.iterdir() if f.is_file() and f.name[0] not in ".~"]:
            files += sorted(found)
        else:
            raise InputError(f"{place}: the folder holds no files. Check the path.")
    return files


def holds_table(path: Path | str) -> bool:
    """Whether the file is a table with a row for each sample, and not an instrument's export."""
    path = Path(path)
    with source.naming(path):
        content, suffix = source.read_bytes(path, _HEAD), source.suffix_of(path)
        kind = _format(content, suffix)
        if kind != "text":
            return kind == "workbook"
        lines = source.split_lines(source.decode(content))
        return not (_is_jcamp(lines) or is_ocean(lines) or runs_down(lay_out(lines), suffix))
