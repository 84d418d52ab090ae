"""Commands that put a station in front of people and keep it running: page, grafana, systemd."""

from pathlib import Path
from typing import Annotated

import typer

from specvigil.cli.station_options import StationPath
from specvigil.common.errors import InputError

app = typer.Typer()
Force = Annotated[bool, typer.Option("--force", help="Replace files that you have edited.")]


@app.command()
def page(
    station: StationPath,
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
    if (tables := file.settings()) is None:
        raise file.refusal()
    if tables.web is None:
        raise InputError(f"{station} has no live page. Add the line [web], and restart the station")
    print(link(tables.web, tables.station.data_dir, read_only))


@app.command()
def grafana(
    station: StationPath,
    output: Annotated[Path, typer.Option(metavar="DIR", help="Several stations may share one.")],
    conf: Annotated[
        str, typer.Option(metavar="DIR", help="Where your Grafana has its folder `provisioning`.")
    ] = "/etc/grafana",
    force: Force = False,
) -> None:
    """Write Grafana's data source, dashboards and alert rules, and a Compose file.

    Example: specvigil grafana station.toml --output monitoring
    """
    from specvigil.cli.generated import write_generated
    from specvigil.cli.outlines import outline
    from specvigil.config.grafana.files import grafana_files
    from specvigil.daemon.loading import load_station

    loaded = load_station(station)
    influx = loaded.settings.influx
    if influx is None:
        raise InputError(f"{station}: Grafana reads InfluxDB. Add an [influx] table")
    if "/" in influx.bucket:
        raise InputError(
            f"{station}: [influx] bucket: the dashboards read the default retention policy. "
            "Give the database's name alone"
        )
    outlines = [outline(instrument) for instrument in loaded.instruments.values()]
    files = grafana_files(loaded.settings, influx, outlines, conf.replace("\\", "/").rstrip("/"))
    print("\n".join(write_generated(output, files, force)))


@app.command()
def systemd(
    station: StationPath,
    output: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also write udev rules, and list the install steps."),
    ] = None,
    force: Force = False,
) -> None:
    """Print a hardened systemd unit for a station, or write it to a folder.

    Example: specvigil systemd /etc/specvigil/station.toml --output service
    """
    from specvigil.cli.generated import write_generated
    from specvigil.config.station_file import StationFile
    from specvigil.daemon.outputs.registry import find_output
    from specvigil.systemd.unit import install_steps, service_files

    # Not the whole check: the service's secrets and folders need not be within reach yet.
    file = StationFile(station)
    tables, drivers = file.settings(), [driver.settings for _, driver in file.instruments()]
    if tables is None or len(drivers) != len(tables.instrument):
        raise file.refusal()
    parts, ports = [*drivers], [tables.web.port] if tables.web else []
    for table in file.outputs():
        kind = find_output(table.kind)
        settings = file.validate(kind.schema, table.keys, *table.where)
        if settings is None:
            raise file.refusal()
        parts.append(settings)
        ports += kind.listening_ports(settings)
    files = service_files(station, tables, parts, ports)
    if output is None:
        print(next(iter(files.values())), end="")
        return
    report = write_generated(output, files, force)
    print("\n".join([*report, "", "To install:", *install_steps(output, files, tables)]))
