"""`specvigil swap` and `rollback`: change the model that a station runs."""

from pathlib import Path
from typing import Annotated

import typer

from specvigil.cli.station_options import ForceModel, StationPath

app = typer.Typer()
ModelName = Annotated[str, typer.Argument(help="The model in service: its file's stem.")]


@app.command()
def swap(
    station: StationPath,
    name: ModelName,
    model_file: Annotated[Path, typer.Argument(metavar="MODEL", help="Its new version.")],
    force: ForceModel = False,
) -> None:
    """Put a new version of a model into service, without missing a spectrum.

    Example: specvigil swap station.toml gas candidate.model
    """
    from specvigil.analysis.model import load_model
    from specvigil.daemon.history import changes

    print(changes.swap(station, name, load_model(model_file), force))


@app.command()
def rollback(
    station: StationPath,
    name: ModelName,
    to: Annotated[str | None, typer.Option(metavar="VERSION", help="Not just the last.")] = None,
) -> None:
    """Go back to an earlier version of a model.

    Example: specvigil rollback station.toml gas
    """
    from specvigil.daemon.history import changes

    print(changes.roll_back(station, name, to))
