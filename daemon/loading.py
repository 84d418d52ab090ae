"""A station file with its models loaded and everything cross-checked: what the daemon runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from specvigil.analysis.model import Model, load_model
from specvigil.analysis.verdict.outputs import Interval
from specvigil.common.errors import InputError
from specvigil.config.station import AlarmRule, InstrumentSettings, Station, plain_name
from specvigil.config.station_file import StationFile, Wiring
from specvigil.spectra.spectrum import NO_CHANNELS
from specvigil.spectra.units import convert_signal

BUILT_IN_ALARMS = ("stale", "drift", "reference", "sample")


@dataclass(frozen=True)
class InstrumentPlan:
    settings: InstrumentSettings
    wiring: Wiring
    models: list[Model]
    shadows: list[Model]
    rules: list[AlarmRule]

    def model(self, name: str | None) -> Model:
        """A live model by name, which may be left out if there is only one."""
        found = [model for model in self.models if name in (None, model.name)]
        if len(found) != 1:
            names = ", ".join(model.name for model in self.models) or "none"
            raise InputError(
                f"give --model, as one of those that {self.settings.name} runs: {names}"
            )
        return found[0]


@dataclass(frozen=True)
class Plan:
    path: Path
    station: Station
    instruments: dict[str, InstrumentPlan]
    text: str

    def instrument(self, name: str | None) -> InstrumentPlan:
        """By name, which may be left out if only one instrument measures spectra."""
        spectral = [n for n, plan in self.instruments.items() if not plan.wiring.readings]
        if name is None and len(only := spectral or list(self.instruments)) == 1:
            (name,) = only
        if name not in self.instruments:
            names = ", ".join(self.instruments)
            raise InputError(f"{self.path}: give --instrument, as one of: {names}")
        return self.instruments[name]


def load_plan(path: Path, secrets: bool = False, text: str | None = None) -> Plan:
    """Raises one InputError that lists every mistake. Only the daemon need have the `secrets`."""
    file = StationFile(path, text)
    station, rules, names = file.station(), file.alarms(), file.names()
    if secrets:
        file.try_secrets()
    loaded: dict[Path, Model | None] = {}
    instruments = {}
    for settings, wiring in file.instruments():
        place = f"[[instrument]] {settings.name!r}"
        paths = [*settings.models, *settings.shadow_models]
        loaded |= {p: file.attempt(place, _load_named, p) for p in paths if p not in loaded}
        models, shadows = (
            [model for path in group if (model := loaded[path])]
            for group in (settings.models, settings.shadow_models)
        )
        own = [rule for rule in rules if rule.instrument == settings.name]
        instruments[settings.name] = plan = InstrumentPlan(settings, wiring, models, shadows, own)
        file.unique(f"{place} models", (path.stem for path in settings.models))
        file.unique(f"{place} shadow_models", (path.stem for path in settings.shadow_models))
        file.unique(f"[[alarm]] of {settings.name!r}", (rule.name for rule in own))
        file.mistakes += [f"{place}: {misfit}" for misfit in _misfits(plan, station, names)]
        if len(models) == len(settings.models):
            file.mistakes += [f"[[alarm]] {r.name!r}: {m}" for r in own for m in _unmet(r, plan)]
    file.mistakes += [
        f"[[alarm]] {rule.name!r}: there is no instrument {rule.instrument!r}"
        for rule in rules
        if rule.instrument not in names
    ]
    if station is None or file.mistakes:
        raise file.refusal()
    return Plan(path, station, instruments, file.text)


def _load_named(path: Path) -> Model:
    try:
        plain_name(path.stem)
    except ValueError as error:
        raise InputError(f"rename {path}, since {error}") from None
    return load_model(path)


def _misfits(plan: InstrumentPlan, station: Station | None, names: list[object]) -> Iterator[str]:
    settings, takes = plan.settings, plan.wiring.driver.takes
    for source in settings.readings or ():
        if source not in names:
            yield f"readings: there is no instrument {source!r}"
    if settings.reference and not takes:
        yield f"reference: the driver {settings.driver!r} cannot take references. Remove the table"
    if settings.reference and settings.reference.schedule and station and not station.mqtt:
        yield "reference.schedule waits for a purge confirmation over MQTT. Add an [mqtt] table"
    targets = {target for model in plan.models for target in model.targets}
    if settings.cell and (unknown := set(settings.cell.values or ()) - targets):
        yield f"cell.values: no model gives {', '.join(sorted(unknown))}"
    if signal := getattr(settings.reference, "signal", None) or getattr(
        plan.wiring.settings, "signal", None
    ):
        for model in (*plan.models, *plan.shadows):
            try:
                convert_signal(NO_CHANNELS, signal, model.signal or signal)
            except InputError:
                yield f"the model {model.name!r} needs {model.signal}, which {signal} cannot give"


def _unmet(rule: AlarmRule, plan: InstrumentPlan) -> Iterator[str]:
    """An alarm that could never be raised is worse than none."""
    if rule.name in BUILT_IN_ALARMS:
        yield f"the names {', '.join(BUILT_IN_ALARMS)} are taken by built-in alarms"
    if rule.point and plan.settings.points and rule.point not in plan.settings.points:
        yield f"point must be one of {', '.join(plan.settings.points)}"
    models = [model for model in plan.models if rule.model in (None, model.name)]
    giving = [model for model in models if rule.value in model.targets]
    if len(giving) > 1:
        yield f"several models give {rule.value!r}. Name one with model"
    elif giving:
        classes = giving[0].classes.get(rule.value, ())
        if bool(classes) != (rule.kind == "class"):
            yield f"{rule.value!r} is a {'class' if classes else 'number'}. Change kind"
        elif not set(rule.classes) <= set(classes):
            yield f"classes must be among {', '.join(classes)}"
        elif isinstance(known := giving[0].verdict.targets[rule.value], Interval):
            span = known.high - known.low + 2 * known.half_width
            if rule.kind != "rate" and rule.deadband > span:
                yield f"the deadband is over the model's whole range, {span:.6g}. Make it smaller"
    elif (readings := plan.wiring.readings) and not rule.model:
        if rule.value not in readings:
            yield f"there is no reading {rule.value!r}. The readings are: {', '.join(readings)}"
    elif rule.model or any(model.unit for model in models):  # otherwise it may name a reading
        offered = ", ".join(f"{t} ({model.name})" for model in plan.models for t in model.targets)
        yield f"no live model gives {rule.value!r}. The values are: {offered}"
