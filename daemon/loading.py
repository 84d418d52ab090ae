"""Loads a station file with its drivers, models and outputs, and checks that they fit together."""

import dataclasses
from collections.abc import Iterator, Mapping
from pathlib import Path

from specvigil.analysis.gas_library.conditions import reading_for
from specvigil.analysis.model import Model, load_model
from specvigil.common.errors import InputError
from specvigil.common.quantities import Quantity, conversion_factor
from specvigil.config.station import (
    DAEMON,
    AlarmRule,
    AverageSettings,
    DerivedSettings,
    StationSettings,
    plain_name,
)
from specvigil.config.station_file import StationFile
from specvigil.daemon.catalogue import Entry, find_entry, is_reserved
from specvigil.daemon.computed_rules import with_computed_values
from specvigil.daemon.monitoring.alarms import INSTRUMENT_ALARMS, STATION_ALARMS
from specvigil.daemon.monitoring.station_monitor import OUTPUT_ALARM_ENDINGS
from specvigil.daemon.outputs.output import InstrumentNames
from specvigil.daemon.outputs.registry import find_output
from specvigil.daemon.processing.pipeline import catalogue_of
from specvigil.daemon.sampling_rules import fit_bottles, sampling_misfits, shared_misfits
from specvigil.daemon.station import LoadedInstrument, LoadedOutput, LoadedStation
from specvigil.spectra.spectrum import NO_CHANNELS
from specvigil.spectra.units import convert_signal


def load_station(
    path: Path,
    secrets: bool = False,
    text: str | None = None,
    replacing: Mapping[Path, Model] | None = None,
) -> LoadedStation:
    """Load a station, or raise one InputError that lists every mistake.

    Only the daemon need be able to read the `secrets`. `text` stands in for the file's, and
    `replacing` for some of its model files.
    """
    file = StationFile(path, text)
    settings, names = file.settings(), file.instrument_names()
    rules = file.sound_tables("alarm", AlarmRule)
    models: dict[Path, Model | None] = dict(replacing or {})
    actuators, instruments = file.actuators(), {}
    sound = file.instruments()
    for own, driver in sound:
        place = f"[[instrument]] {own.name!r}"
        paths = [*own.models, *own.shadow_models]
        models |= {p: file.attempt(place, _load_model, p) for p in paths if p not in models}
        live = [model for path in own.models if (model := models[path])]
        shadows = [model for path in own.shadow_models if (model := models[path])]
        instrument = LoadedInstrument(
            own, driver, live, shadows, actuator=actuators.get(own.sampling.actuator or "")
        )
        instrument = dataclasses.replace(instrument, catalogue=catalogue_of(instrument))
        file.unique(f"{place} models and shadow_models", (path.stem for path in paths))
        file.mistakes += [f"{place}: {each}" for each in _misfits(instrument, settings, names)]
        file.mistakes += [f"{place}: {each}" for each in sampling_misfits(instrument, actuators)]
        own_rules = [rule for rule in rules if rule.instrument == own.name]
        file.unique(f"[[alarm]] of {own.name!r}", (rule.name for rule in own_rules))
        if len(live) == len(own.models):
            others = [LoadedInstrument(*each, [], []) for each in sound if each[0] is not own]
            instrument = with_computed_values(file, instrument, others)
            fitted = (
                file.attempt(f"[[alarm]] {rule.name!r}", _fit_rule, rule, instrument)
                for rule in own_rules
            )
            instrument = dataclasses.replace(instrument, rules=tuple(filter(None, fitted)))
            instrument = dataclasses.replace(instrument, bottles=fit_bottles(file, instrument))
        instruments[own.name] = instrument
    file.mistakes += [
        f"[[{key}]] {table.name!r}: there is no instrument {table.instrument!r}"
        for key, tables in (
            ("alarm", rules),
            ("derived", file.sound_tables("derived", DerivedSettings)),
            ("average", file.sound_tables("average", AverageSettings)),
        )
        for table in tables
        if table.instrument not in names
    ]
    file.mistakes += shared_misfits(list(instruments.values()), actuators, len(names))
    outputs = list(_load_outputs(file, list(instruments.values()), secrets))
    if settings is None or file.mistakes:
        raise file.refusal()
    return LoadedStation(path, file.text, settings, instruments, outputs)


def _load_model(path: Path) -> Model:
    try:
        plain_name(path.stem)
    except ValueError as error:
        raise InputError(f"rename {path}, since {error}") from None
    if is_reserved(path.stem):
        raise InputError(f"rename {path}, since the name {path.stem!r} is kept for computed values")
    return load_model(path)


def _load_outputs(
    file: StationFile, instruments: list[LoadedInstrument], secrets: bool
) -> Iterator[LoadedOutput]:
    tables = file.outputs()
    catalogue = [entry for instrument in instruments for entry in instrument.catalogue]
    names = {instrument.name: _names_in(instrument) for instrument in instruments}
    of_outputs = (f"{table.name}{end}" for table in tables for end in OUTPUT_ALARM_ENDINGS)
    names[DAEMON] = InstrumentNames({*STATION_ALARMS, *of_outputs})
    file.unique("[[output]]", (table.name for table in tables))
    for table in tables:
        place = file.place(table.where)
        if table.name in STATION_ALARMS:
            file.mistakes.append(f"{place}: the name {table.name!r} is taken by a built-in alarm")
        output = file.attempt(place, find_output, table.kind)
        settings = output and file.validate(output.schema, table.keys, *table.where)
        if output and settings:
            mistakes = (*output.check(settings, catalogue), *output.check_names(settings, names))
            file.mistakes += [f"{place}: {each}" for each in mistakes]
            if secrets:
                file.attempt(place, output.check_secrets, settings)
            yield LoadedOutput(table.name, output, settings)


def _names_in(instrument: LoadedInstrument) -> InstrumentNames:
    settings = instrument.settings
    checks = [check.name for check in settings.check]
    places = [*settings.points, *checks, *instrument.positions] if settings.points else []
    alarms = {*INSTRUMENT_ALARMS, *(rule.name for rule in instrument.rules)}
    return InstrumentNames(alarms, places, checks)


def _misfits(
    instrument: LoadedInstrument, station: StationSettings | None, names: list[object]
) -> Iterator[str]:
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
    yield from _misfit_units(instrument)
    signal = getattr(settings.reference, "signal", None) or getattr(driver.settings, "signal", None)
    for model in (*instrument.models, *instrument.shadows) if signal else ():
        try:
            convert_signal(NO_CHANNELS, signal, model.signal or signal)
        except InputError:
            yield f"the model {model.name!r} needs {model.signal}, which {signal} cannot give"


def _corrected_twice(instrument: LoadedInstrument) -> Iterator[str]:
    cell = instrument.settings.cell
    named = (cell.pressure, cell.temperature) if cell else ()
    for model in (*instrument.models, *instrument.shadows):
        for name in model.optional_inputs:
            if reading_for(name, filter(None, named)):
                yield (
                    f"cell: the model {model.name!r} already corrects for the reading {name!r}. "
                    "Remove it from the cell, or give the sensor's reading another name, such as p1"
                )


def _misfit_units(instrument: LoadedInstrument) -> Iterator[str]:
    for name, unit in instrument.settings.value_units.items():
        entries = [entry for entry in instrument.catalogue if entry.quantity.name == name]
        if not entries and not _may_give_unlisted_readings(instrument):
            yield f"value_units: nothing gives {name!r}"
        for entry in entries:
            own = entry.quantity.unit
            if entry.quantity.classes:
                yield f"value_units: {name!r} is a class, which has no unit"
            elif own and not entry.shadow and conversion_factor(own, unit) != 1:
                source = entry.model or "the driver"
                yield f"value_units: {source} gives {name} in {own}, not {unit}"


def _may_give_unlisted_readings(instrument: LoadedInstrument) -> bool:
    """A replayed table, or another package's driver, may not say which readings it has."""
    return not instrument.driver.readings and not any(model.unit for model in instrument.models)


def _fit_rule(rule: AlarmRule, instrument: LoadedInstrument) -> AlarmRule:
    """Tie a rule to its model and its value's unit. One that could never be met is refused."""
    if rule.name in INSTRUMENT_ALARMS:
        raise InputError(f"the names {', '.join(INSTRUMENT_ALARMS)} are taken by built-in alarms")
    catalogue = instrument.catalogue
    listed = any(entry.quantity.name == rule.value and not entry.shadow for entry in catalogue)
    if not listed and not rule.model and _may_give_unlisted_readings(instrument):
        unit = instrument.settings.value_units.get(rule.value)
        reading = Quantity(rule.value, unit)
        catalogue = (Entry(instrument.name, None, reading, tuple(instrument.settings.points)),)
    entry = find_entry(catalogue, instrument.name, rule.value, rule.model, rule.point)
    quantity = entry.quantity
    if entry.model and bool(quantity.classes) != (rule.kind == "class"):
        what = "class" if quantity.classes else "number"
        raise InputError(f"{rule.value!r} is a {what}. Change kind")
    if entry.model and not set(rule.classes) <= set(quantity.classes):
        raise InputError(f"classes must be among {', '.join(quantity.classes)}")
    factor = _factor_for_limit(rule, quantity)
    limit, deadband = rule.limit and rule.limit * factor, rule.deadband * factor
    if quantity.range and rule.kind != "rate":
        span = quantity.range[1] - quantity.range[0]
        if deadband > span > 0:
            raise InputError(
                f"the deadband is over the model's whole range, {span:.6g}. Make it smaller"
            )
    fitted = {"model": entry.model, "limit": limit, "deadband": deadband, "unit": quantity.unit}
    return rule.model_copy(update=fitted)


def _factor_for_limit(rule: AlarmRule, quantity: Quantity) -> float:
    if rule.unit is None:
        return 1.0
    if quantity.unit is None:
        raise InputError(
            f"its limit is in {rule.unit}, but {rule.value!r} has no unit. "
            "Give it one with the instrument's value_units"
        )
    factor = conversion_factor(rule.unit, quantity.unit)
    if factor is None:
        raise InputError(
            f"its limit is in {rule.unit}, which cannot be converted to {quantity.unit}, "
            f"the unit of {rule.value!r}"
        )
    return factor
