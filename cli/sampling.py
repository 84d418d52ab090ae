"""Commands about what is in the beam: maintenance, measuring on demand, zero and span checks."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from specvigil.cli.station_access import ask, journal_of
from specvigil.cli.station_options import InstrumentName, Point, StationPath, TextOrJson

app = typer.Typer()


@app.command()
def maintenance(
    station: StationPath,
    state: Annotated[Literal["on", "off"], typer.Argument(help="on or off.")],
    instrument: Annotated[str | None, typer.Option(metavar="NAME", help="All, by default.")] = None,
) -> None:
    """Begin or end maintenance, in which nothing that is measured counts as the process.

    Example: specvigil maintenance station.toml on --instrument cell1
    """
    print(ask(station, "maintenance", on=state == "on", instrument=instrument))


@app.command()
def measure(
    station: StationPath,
    instrument: InstrumentName = None,
    id: Annotated[str | None, typer.Option(metavar="NAME", help="The sample's name.")] = None,
    point: Point = None,
    replicates: Annotated[
        int | None, typer.Option(min=1, max=100, help="Scans to average into one result.")
    ] = None,
    format: TextOrJson = "text",
) -> None:
    """Measure now, and print the result.

    \b
    Example:
      specvigil measure station.toml --instrument probe --id core-7 --point low
    """
    options = {"id": id, "point": point, "replicates": replicates, "format": format}
    found = ask(station, "measure", instrument=instrument, **options)
    print("\n".join(map(json.dumps, found)) if format == "json" else found)


@app.command()
def validate(
    station: StationPath,
    instrument: InstrumentName = None,
    check: Annotated[str | None, typer.Option(metavar="NAME", help="All, by default.")] = None,
) -> None:
    """Run the zero and span checks now, and wait for their outcome.

    Example: specvigil validate station.toml --check span
    """
    print(ask(station, "validate", instrument=instrument, check=check))


@app.command()
def validations(
    station: StationPath,
    instrument: InstrumentName = None,
    chart: Annotated[Path | None, typer.Option(help="Write the control chart, as HTML.")] = None,
    accept: Annotated[
        bool, typer.Option("--accept", help="Put the zero and span factors into service.")
    ] = False,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="If it runs several.")] = None,
) -> None:
    """Show the past zero and span checks, and the adjustment that the last ones propose.

    Example: specvigil validations station.toml --chart checks.html
    """
    from specvigil.common.files import check_output
    from specvigil.daemon.history import checks
    from specvigil.daemon.loading import load_station

    loaded = load_station(station)
    measuring = loaded.instrument(instrument)
    if chart:
        check_output(chart, [station, *measuring.settings.models])
    with journal_of(station) as reader:
        history = checks.read_checks(reader, measuring)
    print("\n".join(checks.in_words(history, measuring)))
    if chart:
        from specvigil.daemon.history.check_chart import write_check_chart

        write_check_chart(chart, measuring.name, history)
    if accept:
        print(checks.accept_adjustments(loaded, measuring.model(model), history))
