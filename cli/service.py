"""Commands that install a station as a Windows service, and remove it."""

import sys
from pathlib import Path

import typer

from specvigil.cli.station_options import StationPath
from specvigil.common.errors import InputError

app = typer.Typer()
service = typer.Typer(no_args_is_help=True)
app.add_typer(service, name="service")


@service.callback()
def needs_windows() -> None:
    """Install or remove a station's Windows service.

    Example: specvigil service install station.toml
    """
    if sys.platform != "win32":
        raise InputError("this makes a Windows service. On Linux, use `specvigil systemd`")


@service.command()
def install(station: StationPath) -> None:
    """Install and start a service that starts at boot, and restarts when it fails.

    Example: specvigil service install station.toml
    """
    from specvigil.daemon.host import windows
    from specvigil.daemon.host.lock import is_running
    from specvigil.daemon.host.log import LogFile
    from specvigil.daemon.loading import load_station

    loaded = load_station(station, secrets=True)
    if is_running(loaded.data_dir):
        raise InputError("the station is running. Stop it with `specvigil stop` first")
    name, data_dir = windows.service_name(loaded.name), loaded.data_dir
    program = [Path(sys.prefix), Path(sys.base_prefix), Path(__file__).parents[1]]
    folders = {_folder_of(path) for path in (station, *program, *loaded.paths()) if path.exists()}
    shares = sorted(folder for folder in folders if folder.drive.startswith("\\\\"))
    local = folders.difference(shares)
    outermost = sorted(folder for folder in local if local.isdisjoint(folder.parents))
    windows.install(name, station, data_dir, outermost)
    print(f"Installed and started {name}. Its log is {LogFile(data_dir).path}")
    for share in shares:
        print(f"Let this computer's account read {share}, and name it so in the station file.")


def _folder_of(path: Path) -> Path:
    """Give a file's folder, so that a replaced file stays readable, but never a whole drive."""
    path = path.resolve()
    return path if path.is_dir() or path.parent == Path(path.anchor) else path.parent


@service.command()
def remove(station: StationPath) -> None:
    """Stop and remove a station's service. Its journal and other files stay.

    Example: specvigil service remove station.toml
    """
    from specvigil.config.station_file import StationFile
    from specvigil.daemon.host import windows

    name = windows.service_name(StationFile(station).identity().name)
    windows.remove(name)
    print(f"Removed {name}")
