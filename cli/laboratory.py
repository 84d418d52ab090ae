"""`specvigil laboratory`: check a station's model against laboratory values."""

from pathlib import Path
from typing import Annotated

import typer

from specvigil.cli.station_access import journal_of
from specvigil.cli.station_options import (
    InstrumentName,
    Point,
    StationPath,
    TextOrJson,
    Time,
    time_option,
)
from specvigil.common.errors import InputError

app = typer.Typer()


@app.command()
def laboratory(
    station: StationPath,
    values: Annotated[
        list[str] | None, typer.Option("--value", metavar="TARGET=NUMBER", help="Repeatable.")
    ] = None,
    time: Time = None,
    sample: Annotated[str | None, typer.Option(metavar="ID", help="In place of --time.")] = None,
    point: Point = None,
    file: Annotated[
        Path | None, typer.Option(help="A table with `time` or `id`, and a column for each target.")
    ] = None,
    within: Annotated[
        float, typer.Option(min=0, max=1e6, metavar="SECONDS", help="Of a result, for a time.")
    ] = 300,
    bottle: Annotated[
        bool, typer.Option("--bottle", help="Of a zero or standard, in maintenance or a check.")
    ] = False,
    forget: Annotated[
        list[str] | None, typer.Option(metavar="LABEL", help="Remove a sample's values.")
    ] = None,
    instrument: InstrumentName = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="If it runs several.")] = None,
    chart: Annotated[Path | None, typer.Option(help="Write the control chart, as HTML.")] = None,
    accept: Annotated[
        bool, typer.Option("--accept", help="Put the proposed correction into service.")
    ] = False,
    format: TextOrJson = "text",
) -> None:
    """Enter laboratory values, and see how a model compares and what correction it needs.

    \b
    Example:
      specvigil laboratory station.toml --time 2027-03-01T14:30 --value methane=412000
      specvigil laboratory station.toml --file checks.csv --chart chart.html
      specvigil laboratory station.toml --accept
    """
    import json

    from specvigil.common.files import check_output
    from specvigil.daemon.history import changes
    from specvigil.daemon.history.laboratory.pairing import enter
    from specvigil.daemon.history.laboratory.review import accept_corrections, review
    from specvigil.daemon.history.laboratory.samples import read_samples, typed_sample
    from specvigil.daemon.history.laboratory.versions import PairsOfModel
    from specvigil.daemon.loading import load_station
    from specvigil.daemon.records import now

    loaded = load_station(station)
    measuring = loaded.instrument(instrument)
    live = measuring.model(model)
    if chart:
        check_output(chart, [station, file, *measuring.settings.models], "web page")
    units = measuring.units_of(live)
    samples = read_samples(file, live, units) if file else []
    if values or time or sample:
        taken = now() if time == "now" else time_option("--time", time, need_clock=True)
        typed = {name: text for name, _, text in (v.rpartition("=") for v in values or [])}
        samples.append(typed_sample(typed, taken, sample, point, live, units))
    with journal_of(station) as reader:
        if samples or forget:
            entered = enter(
                PairsOfModel(reader, measuring, live), samples, forget or [], within, bottle
            )
            changes.note_laboratory(loaded.settings.station, entered.detail, entered.keep)
            for line in (entered.detail, *(f"not entered: {each}" for each in entered.unpaired)):
                typer.echo(line, err=True)
        reviews = review(PairsOfModel(reader, measuring, live))
    if not (reviews or forget):
        raise InputError(
            f"no laboratory value is paired with a result of {live.name} {live.version}. "
            "Enter some with --value or --file"
        )
    for each in reviews:
        print(json.dumps(each.summary()) if format == "json" else "\n".join(each.in_words()))
    if chart and reviews:
        from specvigil.daemon.history.laboratory.chart import write_laboratory_chart

        subtitle = f"{loaded.name}, {measuring.name}: {live.name}, version {live.version}"
        write_laboratory_chart(chart, subtitle, reviews)
    if accept:
        typer.echo(accept_corrections(loaded, live, reviews), err=format == "json")
