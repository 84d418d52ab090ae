"""The command that prints a station's journal as tables."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Literal

import typer

from specvigil.cli.station_access import journal_of
from specvigil.cli.station_options import (
    OnlyInstrument,
    RunNames,
    Saturation,
    StationPath,
    Time,
    span_option,
)
from specvigil.common.errors import InputError

if TYPE_CHECKING:
    from specvigil.daemon.history.selection import Selection
    from specvigil.daemon.journal.reader import JournalReader
    from specvigil.spectra.spectrum import Spectrum

app = typer.Typer()
Format = Literal["csv", "json"]
Kind = Literal[
    "result",
    "shadow",
    "reading",
    "stage",
    "run",
    "alarm",
    "health",
    "audit",
    "check",
    "nonprocess",
    "laboratory",
    "spectra",
]


@app.command()
def export(
    station: StationPath,
    format: Annotated[Format, typer.Option()] = "csv",
    kind: Annotated[Kind, typer.Option(help="What to print.")] = "result",
    instrument: OnlyInstrument = None,
    since: Time = None,
    until: Time = None,
    run: RunNames = None,
    stages: Annotated[
        bool, typer.Option("--stages", help="The spectra of wetting runs, with proposed stages.")
    ] = False,
    saturation: Saturation = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new file. By default, it is printed.")
    ] = None,
) -> None:
    """Print a station's results, events or spectra. It is safe while the station runs.

    \b
    Example:
      specvigil export station.toml --since 2027-03-01T00:00 > results.csv
      specvigil export station.toml --run rock-a --run rock-b --stages --output rocks.csv
    """
    from specvigil.daemon.history.record_export import write_json, write_table
    from specvigil.daemon.history.selection import Selection, select, with_spectrometer

    if saturation and not stages:
        raise InputError("--saturation is for --stages. Give both, or neither")
    span = span_option(instrument, since, until)
    with journal_of(station) as reader, _opened(output) as out:
        names = reader.instruments()
        if instrument not in (None, *names, "daemon"):
            raise InputError(f"give --instrument, as one of: {', '.join(names)}")
        chosen = select(reader, span, run or []) if run or stages else [Selection(span)]
        if stages or kind == "spectra":
            chosen = [with_spectrometer(reader, each) for each in chosen]
            rows = _staged(reader, chosen, saturation) if stages else _spectra(reader, chosen)
            _write_spectra(rows, format, out)
        elif kind == "laboratory":
            _write_pairs(reader, chosen, format, out)
        else:
            pages = [page for each in chosen for page in each.pages(reader, kind)]
            write = write_json if format == "json" else write_table
            write(reader, pages, out)


@contextmanager
def _opened(output: Path | None) -> Iterator[IO[bytes]]:
    """Open a new file, which gets its name only when it is whole, or else standard output."""
    from specvigil.common.files import check_output, whole_file

    if output is None:
        yield sys.stdout.buffer
        return
    if output.exists():  # it may be a table that someone has corrected by hand
        raise InputError(f"{output} exists. Remove it, or choose another --output")
    check_output(output)
    with whole_file(output) as file:
        yield file


def _spectra(
    reader: "JournalReader", chosen: Sequence["Selection"]
) -> Callable[[], Iterator["Spectrum"]]:
    from specvigil.daemon.history.export import as_row
    from specvigil.daemon.journal.runs import list_runs

    specimens = {run.name: run.specimen for run in list_runs(reader)}
    return lambda: (as_row(m, specimens) for each in chosen for m in each.measurements(reader))


def _staged(
    reader: "JournalReader", chosen: Sequence["Selection"], saturation: float | None
) -> Callable[[], Iterator["Spectrum"]]:
    from specvigil.daemon.history import wetting

    staged = [wetting.read_run(reader, each, saturation) for each in chosen]
    wetting.check_staged(staged)
    lines = [line for run in staged for line in wetting.describe_stages(run)]
    print(
        *lines, "Check these, and correct the column `stage` if need be.", sep="\n", file=sys.stderr
    )
    runs = list(zip(chosen, staged, strict=True))
    return lambda: (row for each, run in runs for row in wetting.with_stages(reader, each, run))


def _write_spectra(
    rows: Callable[[], Iterator["Spectrum"]], format: Format, out: IO[bytes]
) -> None:
    from specvigil.daemon.history.export import as_stored, spectra_table
    from specvigil.spectra.printing import json_lines

    if format == "json":
        out.writelines(json_lines((None, as_stored(spectrum)) for spectrum in rows()))
    else:
        out.writelines(spectra_table(rows))


def _write_pairs(
    reader: "JournalReader", chosen: Sequence["Selection"], format: Format, out: IO[bytes]
) -> None:
    from specvigil.daemon.history.export import as_table
    from specvigil.daemon.history.laboratory.pairs import exported
    from specvigil.daemon.records import to_json
    from specvigil.spectra.spreadsheet import csv_line

    state, names = reader.state(), reader.instruments()
    pairs = [pair for each in chosen for pair in exported(state, names, each.span)]
    if format == "json":
        out.writelines(to_json(pair) + b"\n" for pair in pairs)
    else:
        out.writelines(csv_line(row) + b"\r\n" for row in as_table(pairs))
