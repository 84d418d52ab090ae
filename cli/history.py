"""Commands that read a station's journal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from specvigil.cli.station import InstrumentName, StationFile, data_dir
from specvigil.common.errors import InputError

if TYPE_CHECKING:
    from specvigil.daemon.journal.reader import JournalReader, Span

app = typer.Typer()
Time = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="As 2027-03-01T14:30, local unless it has a zone."),
]


@contextmanager
def journal_of(station: Path) -> Iterator["JournalReader"]:
    """Open a station's journal, and turn its failures into messages."""
    import sqlite3

    from specvigil.daemon.journal.format import explain, is_damage
    from specvigil.daemon.journal.reader import JournalReader

    folder = data_dir(station)
    try:
        with JournalReader(folder) as reader:
            yield reader
    except sqlite3.DatabaseError as error:
        problem = (
            f"{error}. Start the station, which salvages it" if is_damage(error) else explain(error)
        )
        raise InputError(f"cannot read the journal in {folder}: {problem}") from None
    if reader.damaged:
        raise InputError(
            f"{reader.path}: {reader.damaged} damaged rows were left out. Check the disk"
        )


def time_option(option: str, text: str | None, need_clock: bool = False) -> datetime | None:
    """The time that an option gives, if it gives one."""
    from specvigil.spectra.times import parse_time

    try:
        return parse_time(text, need_clock=need_clock) if text else None
    except InputError as error:
        raise InputError(f"{option}: {error}") from None


def span_option(instrument: str | None, since: str | None, until: str | None) -> "Span":
    """The span of the journal that some options give."""
    from specvigil.daemon.journal.reader import Span

    first, last = time_option("--since", since), time_option("--until", until)
    if last and until and ":" not in until:  # a date alone means the whole of that day
        last = (last.replace(tzinfo=None) + timedelta(days=1, milliseconds=-1)).astimezone()
    return Span(instrument, first, last)


@app.command()
def replay(
    station: StationFile,
    model_file: Annotated[Path, typer.Argument(metavar="MODEL", show_default=False)],
    instrument: InstrumentName = None,
    since: Time = None,
    until: Time = None,
    format: Annotated[
        Literal["text", "csv", "json"], typer.Option(help="A summary, or each result.")
    ] = "text",
) -> None:
    """Run any model over journalled spectra, and compare it with the live results.

    \b
    Example:
      specvigil replay station.toml candidate.model --since 2027-03-01T00:00
    """
    from specvigil.analysis.model import load_model
    from specvigil.daemon.history.export import replayed_fields, replayed_json, rows
    from specvigil.daemon.history.replay import comparison, replay
    from specvigil.daemon.loading import load_station
    from specvigil.daemon.records import to_json
    from specvigil.spectra.spreadsheet import write_csv

    model, loaded = load_model(model_file), load_station(station)
    measuring = loaded.instrument(instrument)
    span = span_option(measuring.name, since, until)
    with journal_of(station) as reader:
        results = replay(reader, span, model, measuring)
        if format == "text":
            print(*comparison(results), sep="\n")
        elif format == "json":
            bodies = (replayed_json(each, loaded.name) for each in results)
            sys.stdout.buffer.writelines(to_json(body) + b"\n" for body in bodies)
        else:
            write_csv(rows([replayed_fields(each, loaded.name) for each in results].copy))


@app.command()
def backup(
    station: StationFile, folder: Annotated[Path, typer.Argument(help="A new folder.")]
) -> None:
    """Copy the journal and every model version. It is safe while the station runs.

    Example: specvigil backup station.toml backups/2027-03-01
    """
    from specvigil.daemon.history.backup import back_up

    with journal_of(station) as reader:
        back_up(reader, folder)
    print(f"backed up to {folder}")
