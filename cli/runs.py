"""Commands for specimens' runs: begin, end, list and report them."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from specvigil.cli.station_access import ask, data_dir, journal_of
from specvigil.cli.station_options import (
    InstrumentName,
    RunNames,
    Saturation,
    StationPath,
    TextOrJson,
    Time,
    span_option,
)
from specvigil.common.errors import InputError

app = typer.Typer()


@app.command()
def begin(
    station: StationPath,
    specimen: Annotated[str, typer.Argument(help="The specimen's name.", show_default=False)],
    notes: Annotated[str, typer.Option(metavar="TEXT", help="Kept with the run.")] = "",
    dry_mass: Annotated[
        float | None, typer.Option(metavar="GRAMS", help="By default, the first weighing.")
    ] = None,
    height: Annotated[
        list[str] | None,
        typer.Option(metavar="POINT=MM", help="A point's height above the wetted face."),
    ] = None,
    area: Annotated[
        float | None, typer.Option(metavar="CM2", help="That of the wetted face.")
    ] = None,
    instrument: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this one and its balance.")
    ] = None,
) -> None:
    """Begin a specimen's run. This resets the stages, the dry spectra and the balance's zero.

    Example: specvigil begin station.toml rock-a --dry-mass 922.6 --height low=20 --height high=80
    """
    from specvigil.daemon.commands import parse_command

    arguments = {"specimen": specimen, "instrument": instrument, "notes": notes}
    sizes = {"dry_mass_g": dry_mass, "area_cm2": area, "heights_mm": _heights(height or [])}
    # Checked here, as a number that is not finite would arrive as none at all.
    print(parse_command("begin", arguments | sizes).send(data_dir(station)))


def _heights(given: list[str]) -> dict[str, float]:
    try:
        heights = {point.strip(): float(mm) for point, mm in (each.split("=") for each in given)}
    except ValueError:
        raise InputError("give each --height as POINT=MM, such as low=20.5") from None
    if len(heights) < len(given):
        raise InputError("give each point's --height once")
    return heights


@app.command()
def end(station: StationPath, instrument: InstrumentName = None) -> None:
    """End the open run.

    Example: specvigil end station.toml
    """
    print(ask(station, "end", instrument=instrument))


@app.command()
def runs(station: StationPath, format: TextOrJson = "text") -> None:
    """List a station's runs.

    Example: specvigil runs station.toml
    """
    from specvigil.daemon.journal.runs import list_runs
    from specvigil.daemon.records import local_time, to_json

    with journal_of(station) as reader:
        found = list_runs(reader)
    if format == "json":
        sys.stdout.buffer.writelines(to_json(run.body()) + b"\n" for run in found)
        return
    for run in found:
        minutes = run.ended and (run.ended - run.began).total_seconds() / 60
        length = "still open" if minutes is None else f"for {minutes:,.1f} min"
        notes = f". {' '.join(run.notes.split())}" if run.notes else ""
        print(f"{run.name}: from {local_time(run.began)}, {length}{notes}")
    if not found:
        print("there are no runs")


@app.command()
def report(
    station: StationPath,
    run: RunNames = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="By default, it is printed.")
    ] = None,
    tables: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="A new folder, for its tables as CSV.")
    ] = None,
    instrument: InstrumentName = None,
    since: Time = None,
    until: Time = None,
    saturation: Saturation = None,
) -> None:
    """Write the report of the latest run, or of the named runs laid over each other.

    \b
    Example:
      specvigil report station.toml --run rock-a --run rock-b --output rocks.html
    """
    from specvigil.analysis.report.wetting import render_runs
    from specvigil.analysis.report.wetting_tables import csv_tables
    from specvigil.common.files import check_output, write_whole
    from specvigil.config.station_file import StationFile
    from specvigil.daemon.history.run_report import findings_of
    from specvigil.daemon.history.selection import select, with_spectrometer
    from specvigil.daemon.journal.runs import list_runs

    if output:
        check_output(output, kind="web page")
    elif sys.stdout.isatty():
        raise InputError("give --output, such as run.html")
    if tables and tables.exists() and (tables.is_file() or any(tables.iterdir())):
        raise InputError(f"{tables} exists, and is not an empty folder. Choose another --tables")
    span = span_option(instrument, since, until)
    with journal_of(station) as reader:
        latest = [] if since or until else [each.name for each in list_runs(reader)[-1:]]
        chosen = select(reader, span, run or latest)
        found = [findings_of(reader, with_spectrometer(reader, c), saturation) for c in chosen]
    files = csv_tables(found)
    page = render_runs(StationFile(station).identity().name, found, files)
    if tables:
        tables.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            write_whole(tables / name, text.encode("utf-8-sig"))
    if output:
        write_whole(output, page, "web page")
        print(f"wrote {output}")
    else:
        sys.stdout.buffer.write(page)
