"""Ties the station file's derived values and averages to the values that they are made from."""

import dataclasses
from collections import Counter
from collections.abc import Collection, Sequence

from specvigil.common.errors import InputError
from specvigil.common.quantities import Quantity, conversion_factor, unit_in_heading
from specvigil.config.station import AverageSettings, DerivedSettings
from specvigil.config.station_file import StationFile
from specvigil.daemon.catalogue import DERIVED, Entry, average_name, find_entry, is_average
from specvigil.daemon.formula import Formula
from specvigil.daemon.processing.pipeline import catalogue_of
from specvigil.daemon.station import AveragedValue, DerivedValue, LoadedInstrument


def with_computed_values(
    file: StationFile, instrument: LoadedInstrument, others: Sequence[LoadedInstrument]
) -> LoadedInstrument:
    """Add an instrument's derived values and averages. `others` need no models loaded."""
    readings = _readings(instrument, others)
    for table in file.valid_tables("derived", DerivedSettings):
        if table.instrument == instrument.name:
            place = f"[[derived]] {table.name!r}"
            if value := file.attempt(place, _derive, table, instrument, readings):
                instrument = dataclasses.replace(instrument, derived=(*instrument.derived, value))
                instrument = dataclasses.replace(instrument, catalogue=catalogue_of(instrument))
    for average in file.valid_tables("average", AverageSettings):
        if average.instrument == instrument.name:
            place = f"[[average]] {average.name!r}"
            if mean := file.attempt(place, _average, average, instrument):
                instrument = dataclasses.replace(instrument, averages=(*instrument.averages, mean))
                instrument = dataclasses.replace(instrument, catalogue=catalogue_of(instrument))
    return instrument


def _refuse_taken_names(instrument: LoadedInstrument, names: Sequence[str]) -> None:
    for entry in instrument.catalogue:
        if entry.quantity.name in names and not entry.shadow:
            raise InputError(
                f"{instrument.name} already has a value {entry.quantity.name!r}. Rename it"
            )


def _average(settings: AverageSettings, instrument: LoadedInstrument) -> AveragedValue:
    entry = find_entry(instrument.catalogue, instrument.name, settings.value, settings.model)
    if entry.quantity.classes:
        raise InputError(f"{settings.value!r} is a class, which has no average")
    if is_average(entry.model):
        raise InputError(f"{settings.value!r} is an average. Name the value that was measured")
    model = average_name(settings.period)
    average = AveragedValue(settings, entry, model, _definition(entry, instrument))
    _refuse_taken_names(instrument, [each.name for each in average.quantities])
    return average


def _definition(entry: Entry, instrument: LoadedInstrument) -> str:
    """Where a value comes from, with each formula that it rests on."""
    if entry.model != DERIVED:
        return f"{entry.model or entry.instrument}.{entry.quantity.name}"
    formula = next(each.formula for each in instrument.derived if each.quantity == entry.quantity)
    inputs = ", ".join(_definition(each, instrument) for each in formula.inputs)
    return f"{formula.text} of ({inputs})"


def _derive(
    settings: DerivedSettings, instrument: LoadedInstrument, readings: Sequence[Entry]
) -> DerivedValue:
    _refuse_taken_names(instrument, [settings.name])
    values = [entry for entry in instrument.catalogue if entry.model and not entry.shadow]
    # A model's value goes before a reading of its name.
    taken = {name for entry in values for name in _short_names(entry)}
    names = {name: entry for name, entry in _spellings(readings).items() if name not in taken}
    formula = Formula(settings.formula, _spellings(values) | names)
    if not formula.inputs:
        raise InputError("the formula names no value")
    unit = settings.unit or unit_in_heading(settings.name) or formula.unit
    factor = conversion_factor(formula.unit, unit) if formula.unit and unit else 1.0
    if factor is None:
        raise InputError(
            f"the formula gives {formula.unit}, which cannot be converted to {unit}. "
            f'Set unit = "{formula.unit}", or write the conversion into the formula'
        )
    return DerivedValue(Quantity(settings.name, unit), formula, factor)


def _readings(instrument: LoadedInstrument, others: Sequence[LoadedInstrument]) -> list[Entry]:
    """The readings that its measurements will hold, each under the name that it has there."""

    def listed(source: LoadedInstrument) -> Collection[str]:
        """The names of a source's readings. A replayed table lists them only by their units."""
        settings = source.settings
        return source.driver.readings or ([] if settings.models else list(settings.value_units))

    wanted = instrument.settings.readings
    sources = []
    if not instrument.driver.readings:  # others' readings are attached to spectra alone
        sources = [each for each in others if wanted is None or each.name in wanted]
    counts = Counter(name for source in sources for name in listed(source))
    found = {
        name: Entry(instrument.name, None, Quantity(name)) for name in instrument.needed_readings
    }
    for source in (*sources, instrument):
        for name in listed(source):
            key = name if counts[name] <= 1 or source is instrument else f"{source.name}.{name}"
            found[key] = Entry(source.name, None, Quantity(key, source.reading_units.get(name)))
    return list(found.values())


def _short_names(entry: Entry) -> list[str]:
    """A value's name, and that name without its unit: `methane (ppm)` and `methane`."""
    name = entry.quantity.name
    if unit := unit_in_heading(name):
        return [name, name[: name.rindex(unit)].rstrip()[:-1].rstrip()]
    return [name]


def _spellings(entries: Sequence[Entry]) -> dict[str, Entry]:
    """Each way to name one of the entries that fits no other. A whole name goes first."""
    spellings: dict[str, Entry] = {}
    for length in (2, 1):  # with short names, and then whole names alone, which overrule them
        found = [
            (spelling, entry)
            for entry in entries
            for name in _short_names(entry)[:length]
            for spelling in (name, f"{entry.model or entry.instrument}.{name}")
        ]
        counts = Counter(spelling for spelling, _ in found)
        spellings |= {spelling: entry for spelling, entry in found if counts[spelling] == 1}
    return spellings
