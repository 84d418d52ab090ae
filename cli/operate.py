"""Commands for a running station."""

import json
from typing import Annotated

import typer

from specvigil.cli.station_access import ask
from specvigil.cli.station_options import ForceModel, InstrumentName, Point, StationPath, TextOrJson

app = typer.Typer()
AlarmName = Annotated[str, typer.Argument(help="As `specvigil status` names it.")]


@app.command()
def status(station: StationPath, format: TextOrJson = "text") -> None:
    """Show each instrument's health and latest values, the alarms and the backlog.

    Example: specvigil status station.toml
    """
    found = ask(station, "status", format=format)
    print(json.dumps(found) if format == "json" else found)


@app.command()
def reload(station: StationPath, force: ForceModel = False) -> None:
    """Take up changes to the station file and its models. A mistake leaves it running as it was.

    Example: specvigil reload station.toml
    """
    print(ask(station, "reload", force=force))


@app.command()
def acknowledge(
    station: StationPath, alarm: AlarmName, instrument: InstrumentName = None, point: Point = None
) -> None:
    """Acknowledge an alarm.

    Example: specvigil acknowledge station.toml methane-high
    """
    print(ask(station, "acknowledge", alarm=alarm, instrument=instrument, point=point))


@app.command()
def shelve(
    station: StationPath,
    alarm: AlarmName,
    minutes: Annotated[float, typer.Option(help="At most a day; 0 takes it off the shelf.")],
    instrument: InstrumentName = None,
    point: Point = None,
) -> None:
    """Silence an alarm for a time.

    Example: specvigil shelve station.toml methane-high --minutes 30
    """
    print(ask(station, "shelve", alarm=alarm, minutes=minutes, instrument=instrument, point=point))


@app.command()
def reference(
    station: StationPath,
    instrument: InstrumentName = None,
    dark: Annotated[bool, typer.Option("--dark", help="Take the dark spectrum.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Even if unlike the last.")] = False,
) -> None:
    """Take a reference (background) spectrum now. First purge the cell, or show the white tile.

    Example: specvigil reference station.toml --instrument cell1
    """
    kind = "dark" if dark else "reference"
    print(ask(station, "reference", instrument=instrument, kind=kind, force=force))


@app.command()
def dry(station: StationPath, instrument: InstrumentName = None, point: Point = None) -> None:
    """Make a point's latest spectrum its dry one, for models that compare with it.

    Example: specvigil dry station.toml --instrument xds --point low
    """
    print(ask(station, "dry", instrument=instrument, point=point))


@app.command()
def discard(
    station: StationPath, sink: Annotated[str, typer.Argument(help="The output's name.")]
) -> None:
    """Stop offering a server the records that it refuses. They stay in the journal.

    Example: specvigil discard station.toml influx
    """
    print(ask(station, "discard", sink=sink))
