"""Commands that put a station in front of people and keep it running: page, grafana, systemd."""

from typing import Annotated

import typer

from specvigil.cli.station import StationFile
from specvigil.spectra.errors import InputError

app = typer.Typer()


@app.command()
def page(
    station: StationFile,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="For a wall display or Prometheus.")
    ] = False,
) -> None:
    """Print the link to the live page, with the token that lets you acknowledge alarms.

    Example: specvigil page station.toml
    """
    from specvigil.config.station_file import StationFile
    from specvigil.daemon.web.tokens import link

    file = StationFile(station)
    if (tables := file.station()) is None:
        raise file.refusal()
    if tables.web is None:
        raise InputError(f"{station} has no live page. Add the line [web], and restart the station")
    print(link(tables.web, tables.station.data_dir, read_only))
