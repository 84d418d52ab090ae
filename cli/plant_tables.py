"""Commands that make tables for a plant's staff: the shift report and the Modbus map."""

from pathlib import Path
from typing import Annotated

import typer

from specvigil.cli.station_access import journal_of
from specvigil.cli.station_options import OnlyInstrument, StationPath, Time, span_option
from specvigil.common.errors import InputError

app = typer.Typer()


@app.command()
def shift_report(
    station: StationPath,
    since: Time = None,
    until: Time = None,
    instrument: OnlyInstrument = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a web page instead of CSV.")
    ] = None,
) -> None:
    """Sum up the last eight hours, or any span: values, availability, alarms and checks.

    \b
    Example:
      specvigil shift-report station.toml --output shift.html
      specvigil shift-report station.toml --since 2027-03-01 --until 2027-03-01 > day.csv
    """
    from specvigil.common.files import check_output, write_whole
    from specvigil.config.station_file import StationFile
    from specvigil.daemon.history.shift import summarise
    from specvigil.daemon.history.shift_report import shift_page, shift_table
    from specvigil.spectra.spreadsheet import write_csv

    if output:
        check_output(output, [station], "web page")
    with journal_of(station) as reader:
        shift = summarise(reader, span_option(instrument, since, until))
        if output:
            write_whole(output, shift_page(shift, StationFile(station).identity().name), "web page")
            print(f"wrote {output}")
        else:
            write_csv(shift_table(shift))


@app.command()
def modbus_map(station: StationPath) -> None:
    """Print the addresses of the station's Modbus servers as CSV, for a PLC's programmer.

    Example: specvigil modbus-map station.toml > map.csv
    """
    from specvigil.daemon.loading import load_station
    from specvigil.daemon.outputs.modbus.address_map import Row, address_map
    from specvigil.daemon.outputs.modbus.settings import ModbusSettings
    from specvigil.spectra.spreadsheet import write_csv

    loaded = load_station(station)
    rows = [
        (output.name, *row)
        for output in loaded.outputs
        if isinstance(output.settings, ModbusSettings)
        for row in address_map(output.settings, loaded.catalogue)
    ]
    if not rows:
        raise InputError(f'{station} has no Modbus server. Add an [[output]] with kind = "modbus"')
    write_csv([("output", *Row._fields), *rows])
