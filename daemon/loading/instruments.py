"""Checks that an instrument's settings, driver and models fit together."""

from collections.abc import Iterator

from specvigil.analysis.gas_library.conditions import reading_for
from specvigil.common.errors import InputError
from specvigil.common.quantities import conversion_factor
from specvigil.config.station import (
    StationSettings,
)
from specvigil.daemon.station import LoadedInstrument
from specvigil.spectra.spectrum import NO_CHANNELS
from specvigil.spectra.units import convert_signal


def instrument_mistakes(
    instrument: LoadedInstrument, station: StationSettings | None, names: list[object]
) -> Iterator[str]:
    """The mistakes in one instrument's settings. `names` are those of all instruments."""
    settings, driver = instrument.settings, instrument.driver
    for source in settings.readings or ():
        if source not in names:
            yield f"readings: there is no instrument {source!r}"
    named = settings.stream or settings.on_demand or driver.type.names_samples(driver.settings)
    if settings.points and not named:
        yield f"points: the driver {settings.driver!r} does not name its samples. Remove the key"
    if settings.reference and not driver.type.takes:
        yield f"reference: the driver {settings.driver!r} cannot take references. Remove the table"
    reference = settings.reference
    if reference and reference.schedule and not reference.position and station and not station.mqtt:
        yield (
            "reference.schedule waits for a purge confirmation over MQTT. Add an [mqtt] table, "
            "or the position of the purge gas's valve"
        )
    targets = {target for model in instrument.models for target in model.targets}
    if settings.cell and (unknown := set(settings.cell.values or ()) - targets):
        yield f"cell.values: no model gives {', '.join(sorted(unknown))}"
    yield from _corrected_twice(instrument)
    yield from _unit_mistakes(instrument)
    yield from _signal_mistakes(instrument)


def _signal_mistakes(instrument: LoadedInstrument) -> Iterator[str]:
    signal = getattr(instrument.driver.settings, "signal", None)
    if reference := instrument.settings.reference:
        signal = reference.signal or signal
    if signal is None:
        return
    for model in (*instrument.models, *instrument.shadows):
        try:
            convert_signal(NO_CHANNELS, signal, model.signal or signal)
        except InputError:
            yield f"the model {model.name!r} needs {model.signal}, which {signal} cannot give"


def _corrected_twice(instrument: LoadedInstrument) -> Iterator[str]:
    """Find readings that both the cell correction and a model would correct for."""
    cell = instrument.settings.cell
    named = (cell.pressure, cell.temperature) if cell else ()
    for model in (*instrument.models, *instrument.shadows):
        for name in model.optional_inputs:
            if reading_for(name, filter(None, named)):
                yield (
                    f"cell: the model {model.name!r} already corrects for the reading {name!r}. "
                    "Remove it from the cell, or give the sensor's reading another name, such as p1"
                )


def _unit_mistakes(instrument: LoadedInstrument) -> Iterator[str]:
    for name, unit in instrument.settings.value_units.items():
        entries = [entry for entry in instrument.catalogue if entry.quantity.name == name]
        if not entries and not instrument.may_give_unlisted_readings:
            yield f"value_units: nothing gives {name!r}"
        for entry in entries:
            own = entry.quantity.unit
            if entry.quantity.classes:
                yield f"value_units: {name!r} is a class, which has no unit"
            elif own and not entry.shadow and conversion_factor(own, unit) != 1:
                source = entry.model or "the driver"
                yield f"value_units: {source} gives {name} in {own}, not {unit}"
