"""Commands for a running station."""

import json
import time
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from specvigil.cli.station import InstrumentName, StationFile, data_dir

app = typer.Typer()
AlarmName = Annotated[str, typer.Argument(help="As `specvigil status` names it.")]
Point = Annotated[str | None, typer.Option(metavar="NAME", help="One measuring point.")]


def ask(station: Path, command: str, **arguments: object) -> Any:
    from specvigil.daemon.host import mailbox

    return mailbox.ask(data_dir(station), command, **arguments)


@app.command()
def status(
    station: StationFile, format: Annotated[Literal["text", "json"], typer.Option()] = "text"
) -> None:
    """Show each instrument's health and latest values, the alarms and the backlog.

    Example: specvigil status station.toml
    """
    from specvigil.daemon.records import listed

    found = ask(station, "status")
    if format == "json":
        print(json.dumps(found))
        return
    for name, instrument in found["instruments"].items():
        health = instrument["health"] or {"state": "starting", "reasons": []}
        print(f"{name}: {'; '.join([health['state'].replace('_', ' '), *health['reasons']])}")
        for latest in (*instrument["readings"], *instrument["results"]):
            model = f"{latest['model']} {latest['model_version']}" if "model" in latest else None
            source = " at ".join(filter(None, (model, latest.get("point")))) or "reading"
            values = listed(latest["values"])
            print(f"  {latest['time'][:19]}Z {source} [{latest['status']}] {values}")
    alarms = [alarm for alarm in found["alarms"] if alarm["state"] != "normal"]
    print("alarms:" if alarms else "alarms: none")
    for alarm in alarms:
        place = " at ".join(filter(None, (alarm["instrument"], alarm["point"])))
        message = alarm["message"] if alarm["active"] else f"cleared, after {alarm['message']}"
        state = alarm["state"]
        if until := alarm["shelved_until"]:
            state += time.strftime(" until %H:%MZ", time.gmtime(until))
        print(f"  {alarm['name']} ({place}) {alarm['priority']}, {state}: {message}")
    print(", ".join(f"{name} {count:,}" for name, count in found["counts"].items()))


@app.command()
def reload(station: StationFile) -> None:
    """Take up changes to the station file and its models. A mistake leaves it running as it was.

    Example: specvigil reload station.toml
    """
    print(ask(station, "reload"))


@app.command()
def acknowledge(
    station: StationFile, alarm: AlarmName, instrument: InstrumentName = None, point: Point = None
) -> None:
    """Acknowledge an alarm.

    Example: specvigil acknowledge station.toml methane-high
    """
    print(ask(station, "acknowledge", alarm=alarm, instrument=instrument, point=point))


@app.command()
def shelve(
    station: StationFile,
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
    station: StationFile,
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
def dry(station: StationFile, instrument: InstrumentName = None, point: Point = None) -> None:
    """Make a point's latest spectrum its dry one, for models that compare with it.

    Example: specvigil dry station.toml --instrument xds --point low
    """
    print(ask(station, "dry", instrument=instrument, point=point))


@app.command()
def discard(station: StationFile, sink: Literal["mqtt", "influx"]) -> None:
    """Stop offering a server the records that it refuses. They stay in the journal.

    Example: specvigil discard station.toml influx
    """
    print(ask(station, "discard", sink=sink))
