"""Commands that start a station: check and run."""

from typing import Annotated

import typer

from specvigil.cli.station_access import data_dir
from specvigil.cli.station_options import Duration, StationPath

app = typer.Typer()


@app.command()
def check(
    station: StationPath,
    probe: Annotated[
        bool, typer.Option("--probe", help="Also try each instrument and server.")
    ] = False,
) -> None:
    """List every mistake in a station file and its models.

    Example: specvigil check station.toml --probe
    """
    from specvigil.daemon.acquisition.probe import probe_all
    from specvigil.daemon.loading import load_station

    loaded = load_station(station, secrets=True)
    for name, instrument in loaded.instruments.items():
        models = [
            f"{model.name} {model.version}{' (trained on simulation)' if model.simulated else ''}"
            for model in instrument.models
        ]
        print(f"{name}: {instrument.settings.driver}; models: {', '.join(models) or 'none'}")
        quantities = [entry.quantity for entry in instrument.catalogue if not entry.shadow]
        values = [f"{q.name} in {q.unit}" if q.unit else q.name for q in quantities]
        if values:
            print(f"  values: {', '.join(values)}")
    if probe:
        probe_all(loaded, print)
    print(f"{station} is in order")


@app.command()
def run(
    station: StationPath,
    duration: Duration = None,
) -> None:
    """Run a station until Ctrl-C, SIGTERM or `stop`. SIGHUP reloads it.

    Example: specvigil run station.toml
    """
    from specvigil.common.system import stopping_on_request
    from specvigil.daemon.commands import Reload
    from specvigil.daemon.host.log import logging_in_background
    from specvigil.daemon.loading import load_station
    from specvigil.daemon.service import Daemon, DaemonError

    loaded = load_station(station, secrets=True)
    try:
        with logging_in_background(loaded.data_dir):
            daemon = Daemon(loaded)
            with stopping_on_request(daemon.stop, lambda: daemon.command(Reload(), "signal")):
                daemon.run(duration)
    except DaemonError as error:
        raise SystemExit(f"specvigil: {error}") from None


@app.command()
def stop(station: StationPath) -> None:
    """Stop a running station in order, and wait until it has.

    Example: specvigil stop station.toml
    """
    from specvigil.daemon.commands import Stop
    from specvigil.daemon.host.lock import claim

    folder = data_dir(station)
    Stop().send(folder)
    claim(folder, patience=60).release()
    print("stopped")
