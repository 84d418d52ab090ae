"""`specvigil demo`: a whole station on simulated instruments."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from specvigil.cli.station_options import Duration

app = typer.Typer()


@app.command()
def demo(
    duration: Duration = None,
    data_dir: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the station file and its journal here.")
    ] = None,
    mqtt: Annotated[
        str | None, Option(metavar="URL", help="Publish to this broker, not an embedded one.")
    ] = None,
    influx: Annotated[str | None, Option(metavar="URL", help="Also write to InfluxDB.")] = None,
    bucket: Annotated[str, Option(help="The bucket or database for --influx.")] = "specvigil",
) -> None:
    """Analyse a simulated rock, gas stream and apples, until Ctrl-C.

    The drivers and the daemon are the real ones. The models are trained on simulation.

    Example: specvigil demo --duration 60 --data-dir demo
    """
    from specvigil.cli.demonstration.session import run_demo

    run_demo(duration, data_dir, mqtt, influx, bucket)
