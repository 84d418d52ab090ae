"""Finds a station's outputs, and checks their settings against the station."""

from collections.abc import Iterator

from specvigil.config.station import (
    DAEMON,
)
from specvigil.config.station_file import StationFile
from specvigil.daemon.monitoring.alarms import INSTRUMENT_ALARMS, STATION_ALARMS
from specvigil.daemon.monitoring.station_monitor import OUTPUT_ALARM_ENDINGS
from specvigil.daemon.outputs.output import InstrumentNames
from specvigil.daemon.outputs.registry import find_output
from specvigil.daemon.station import LoadedInstrument, LoadedOutput


def load_outputs(
    file: StationFile, instruments: list[LoadedInstrument], secrets: bool
) -> Iterator[LoadedOutput]:
    """Give the valid outputs. The mistakes in the others are noted in `file`."""
    tables = file.outputs()
    catalogue = [entry for instrument in instruments for entry in instrument.catalogue]
    names = {instrument.name: _names_in(instrument) for instrument in instruments}
    of_outputs = (f"{table.name}{end}" for table in tables for end in OUTPUT_ALARM_ENDINGS)
    names[DAEMON] = InstrumentNames({*STATION_ALARMS, *of_outputs})
    file.check_unique("[[output]]", (table.name for table in tables))
    for table in tables:
        place = file.place(table.where)
        if table.name in STATION_ALARMS:
            file.note(place, [f"the name {table.name!r} is taken by a built-in alarm"])
        output = file.attempt(place, find_output, table.kind)
        if output is None:
            continue
        if settings := file.validate(output.schema, table.keys, *table.where):
            mistakes = (*output.check(settings, catalogue), *output.check_names(settings, names))
            file.note(place, mistakes)
            if secrets:
                file.attempt(place, output.check_secrets, settings)
            yield LoadedOutput(table.name, output, settings)


def _names_in(instrument: LoadedInstrument) -> InstrumentNames:
    settings = instrument.settings
    checks = [check.name for check in settings.check]
    places = [*settings.points, *checks, *instrument.positions] if settings.points else []
    alarms = {*INSTRUMENT_ALARMS, *(rule.name for rule in instrument.rules)}
    return InstrumentNames(alarms, places, checks)
