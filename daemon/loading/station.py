"""Loads each part of a station in turn, and gathers the mistakes of all."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from specvigil.analysis.model import Model, load_model
from specvigil.common.errors import InputError
from specvigil.config.station import (
    AlarmRule,
    AverageSettings,
    DerivedSettings,
    plain_name,
)
from specvigil.config.station_file import StationFile
from specvigil.daemon.catalogue import is_reserved
from specvigil.daemon.loading.alarms import load_rules
from specvigil.daemon.loading.computed import with_computed_values
from specvigil.daemon.loading.instruments import instrument_mistakes
from specvigil.daemon.loading.outputs import load_outputs
from specvigil.daemon.loading.sampling import load_bottles, sampling_mistakes, shared_mistakes
from specvigil.daemon.processing.pipeline import catalogue_of
from specvigil.daemon.station import LoadedInstrument, LoadedStation


def load_station(
    path: Path,
    secrets: bool = False,
    text: str | None = None,
    replacing: Mapping[Path, Model] | None = None,
) -> LoadedStation:
    """Load a station, or raise one InputError that lists every mistake.

    `secrets` also checks that the passwords can be read, which only the daemon needs. `text` is
    used in place of the file's content, and `replacing` in place of some of its model files.
    """
    file = StationFile(path, text)
    settings, names = file.settings(), file.instrument_names()
    rules = file.valid_tables("alarm", AlarmRule)
    models: dict[Path, Model | None] = dict(replacing or {})
    actuators = file.actuators()
    valid = file.instruments()
    instruments = {}
    for own, driver in valid:
        place = f"[[instrument]] {own.name!r}"
        live = _load_models(file, place, own.models, models)
        shadows = _load_models(file, place, own.shadow_models, models)
        actuator = actuators.get(own.sampling.actuator or "")
        instrument = LoadedInstrument(own, driver, live, shadows, actuator=actuator)
        instrument = replace(instrument, catalogue=catalogue_of(instrument))

        model_names = [each.stem for each in (*own.models, *own.shadow_models)]
        file.check_unique(f"{place} models and shadow_models", model_names)
        file.note(place, instrument_mistakes(instrument, settings, names))
        file.note(place, sampling_mistakes(instrument, actuators))
        own_rules = [rule for rule in rules if rule.instrument == own.name]
        file.check_unique(f"[[alarm]] of {own.name!r}", (rule.name for rule in own_rules))

        if len(live) == len(own.models):  # or each use of a missing model would be a mistake too
            others = [LoadedInstrument(*each, [], []) for each in valid if each[0] is not own]
            instrument = with_computed_values(file, instrument, others)
            instrument = replace(
                instrument,
                rules=load_rules(file, instrument, own_rules),
                bottles=load_bottles(file, instrument),
            )
        instruments[own.name] = instrument

    _note_unknown_instruments(file)
    file.mistakes += shared_mistakes(list(instruments.values()), actuators, len(names))
    outputs = list(load_outputs(file, list(instruments.values()), secrets))
    if settings is None or file.mistakes:
        raise file.refusal()
    return LoadedStation(path, file.text, settings, instruments, outputs)


def _load_models(
    file: StationFile, place: str, paths: list[Path], loaded: dict[Path, Model | None]
) -> list[Model]:
    """Give the models that can be loaded. `loaded` keeps them, as instruments may share one."""
    for path in paths:
        if path not in loaded:
            loaded[path] = file.attempt(place, _load_model, path)
    return [model for path in paths if (model := loaded[path])]


def _load_model(path: Path) -> Model:
    try:
        plain_name(path.stem)
    except ValueError as error:
        raise InputError(f"rename {path}, since {error}") from None
    if is_reserved(path.stem):
        raise InputError(f"rename {path}, since the name {path.stem!r} is kept for computed values")
    return load_model(path)


def _note_unknown_instruments(file: StationFile) -> None:
    names = file.instrument_names()
    for key, tables in (
        ("alarm", file.valid_tables("alarm", AlarmRule)),
        ("derived", file.valid_tables("derived", DerivedSettings)),
        ("average", file.valid_tables("average", AverageSettings)),
    ):
        for table in tables:
            if table.instrument not in names:
                mistake = f"there is no instrument {table.instrument!r}"
                file.note(f"[[{key}]] {table.name!r}", [mistake])
