"""`specvigil init`: a station to start from."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from specvigil.common.errors import InputError

app = typer.Typer()


@app.command()
def init(
    job: Literal["rock", "gas"],
    folder: Annotated[Path, typer.Argument(help="Where to put station.toml.")] = Path(),
) -> None:
    """Write a commented station that works on the simulators.

    Example: specvigil init gas analyser
    """
    from importlib.resources import files

    examples, model = files("specvigil.config") / "examples", f"{job}-simulated.model"
    station = b"".join((examples / f"{part}.toml").read_bytes() for part in (job, "servers"))
    shipped = files("specvigil.cli") / "demonstration" / "models" / model
    written = {folder / "station.toml": station, folder / model: shipped.read_bytes()}
    if taken := [str(path) for path in written if path.exists()]:
        raise InputError(f"{' and '.join(taken)} would be overwritten. Name another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in written.items():
        path.write_bytes(content)
    print(f"Wrote {' and '.join(map(str, written))}. The station's first lines say how to run it.")
