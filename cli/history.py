"""Commands that read a station's journal."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from specvigil.cli.station_access import journal_of
from specvigil.cli.station_options import InstrumentName, StationPath, Time, span_option

app = typer.Typer()


@app.command()
def replay(
    station: StationPath,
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
    from specvigil.daemon.history.export import as_table, replayed_fields, replayed_json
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
            write_csv(as_table([replayed_fields(each, loaded.name) for each in results]))


@app.command()
def backup(
    station: StationPath, folder: Annotated[Path, typer.Argument(help="A new folder.")]
) -> None:
    """Copy the journal and every model version. It is safe while the station runs.

    Example: specvigil backup station.toml backups/2027-03-01
    """
    from specvigil.daemon.history.backup import back_up

    with journal_of(station) as reader:
        back_up(reader, folder)
    print(f"backed up to {folder}")
