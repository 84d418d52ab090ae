"""A station with its drivers found, its models loaded and all cross-checked."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from specvigil.analysis.model import Model
from specvigil.common.errors import InputError
from specvigil.common.quantities import Quantity
from specvigil.common.settings import Settings, walk_settings
from specvigil.config.station import (
    AlarmRule,
    AverageSettings,
    InstrumentSettings,
    StationSettings,
    StreamSettings,
)
from specvigil.config.station_file import ActuatorChoice, DriverChoice
from specvigil.daemon.bottles import Bottle
from specvigil.daemon.catalogue import Entry
from specvigil.daemon.formula import Formula
from specvigil.daemon.outputs.output import Output

CELL_SETTLE = 60.0  # seconds in which a gas cell is taken to flush, unless the station file says


@dataclass(frozen=True)
class DerivedValue:
    """One [[derived]], with its formula tied to the instrument's values."""

    quantity: Quantity
    formula: Formula
    factor: float  # from the unit of the formula to that of the quantity


@dataclass(frozen=True)
class AveragedValue:
    """One [[average]], and the value that it is of."""

    settings: AverageSettings
    entry: Entry
    model: str  # the name that it is published under, with the others of its period
    definition: str  # of the value, so that two quantities of one name are never averaged together

    @property
    def quantities(self) -> tuple[Quantity, Quantity]:
        """The mean, and its coverage."""
        name = self.settings.name
        return Quantity(name, self.entry.quantity.unit), Quantity(f"{name}_coverage", "%")


@dataclass(frozen=True)
class LoadedInstrument:
    """One instrument's settings, driver, models, values and alarm rules."""

    settings: InstrumentSettings
    driver: DriverChoice
    models: list[Model]
    shadows: list[Model]
    catalogue: tuple[Entry, ...] = ()
    rules: tuple[AlarmRule, ...] = ()  # each names its model, and is in its value's unit
    actuator: ActuatorChoice | None = None
    bottles: tuple[Bottle, ...] = ()
    derived: tuple[DerivedValue, ...] = ()
    averages: tuple[AveragedValue, ...] = ()

    @property
    def name(self) -> str:
        """The instrument's name in the station file."""
        return self.settings.name

    @property
    def reading_units(self) -> dict[str, str]:
        """The units of its own readings: the driver's, or else the station file's."""
        return self.settings.value_units | dict(self.driver.type.units(self.driver.settings))

    @property
    def may_give_unlisted_readings(self) -> bool:
        """Whether it may give readings that it does not list, as a replayed table does."""
        return not self.driver.readings and not any(model.unit for model in self.models)

    @property
    def follows_water_bands(self) -> bool:
        """Whether its runs give the water bands' depths, as they must before there is a model."""
        if self.settings.water_bands is not None:
            return self.settings.water_bands
        return self.settings.driver == "xds" and all(model.simulated for model in self.models)

    @property
    def needed_readings(self) -> list[str]:
        """The readings that its live results depend on."""
        names = [
            name for model in self.models for name in model.inputs if name not in model.targets
        ]
        inputs = (entry for value in self.derived for entry in value.formula.inputs)
        names += [entry.quantity.name for entry in inputs if entry.model is None]
        if cell := self.settings.cell:
            names += filter(None, (cell.pressure, cell.temperature))
        return list(dict.fromkeys([*names, *self.settings.sampling.readings]))

    @property
    def cycles(self) -> bool:
        """Whether the daemon, and not the plant, switches among its streams."""
        return bool(self.settings.stream) and not self.settings.sampling.stream_number

    @property
    def positions(self) -> set[str]:
        """The positions of its actuator that it uses."""
        settings = self.settings
        used = [check.position for check in settings.check]
        used += [stream.valve_position for stream in settings.stream if self.cycles]
        used += [settings.reference.position] if settings.reference else []
        used += [self.actuator.rest] if self.actuator else []
        return set(filter(None, used))

    @property
    def has_cell(self) -> bool:
        """Whether its sample flows through a cell, and so takes time to displace another gas."""
        settings, reference = self.settings, self.settings.reference
        purged = reference and (reference.schedule or reference.position)
        piped = settings.sampling.flow or settings.check
        switched = settings.stream and settings.sampling.carry_over
        return bool(self.driver.type.flow_cell or settings.cell or purged or piped or switched)

    @property
    def settle(self) -> float:
        """Seconds for which nothing is a result, after the cell has begun to fill with sample."""
        reference = self.settings.reference
        stated = (self.settings.sampling.settle, reference.settle if reference else None)
        default = CELL_SETTLE if self.has_cell else 0.0
        return next((seconds for seconds in stated if seconds is not None), default)

    @property
    def settle_after_reference(self) -> float:
        """Seconds for which nothing is a result, after a reference has been taken."""
        reference = self.settings.reference
        return reference.settle if reference and reference.settle is not None else self.settle

    def settle_of(self, stream: StreamSettings | None) -> float:
        """Seconds for which nothing is a result, after a stream has been selected."""
        return stream.settle if stream and stream.settle is not None else self.settle

    def model(self, name: str | None) -> Model:
        """A live model by name, which may be left out if there is only one."""
        found = [model for model in self.models if name in (None, model.name)]
        if len(found) != 1:
            names = ", ".join(model.name for model in self.models) or "none"
            raise InputError(f"name the model, as one of those that {self.name} runs: {names}")
        return found[0]

    def units_of(self, model: Model) -> dict[str, str]:
        """The units of a model's values: its own, or else those that the station file gives."""
        units = self.settings.value_units | model.units
        numbers = [name for name in model.targets if name not in model.classes]
        return {name: units[name] for name in numbers if name in units}


@dataclass(frozen=True)
class LoadedOutput:
    """One output's class and its own settings."""

    name: str
    type: type[Output[Any]]
    settings: Settings


@dataclass(frozen=True)
class LoadedStation:
    """What the daemon runs."""

    path: Path
    text: str  # of the station file, when it was read
    settings: StationSettings
    instruments: dict[str, LoadedInstrument]
    outputs: list[LoadedOutput]

    @property
    def name(self) -> str:
        """The station's name, which is in every topic and tag."""
        return self.settings.station.name

    @property
    def data_dir(self) -> Path:
        """The folder of the journal."""
        return self.settings.station.data_dir

    @property
    def catalogue(self) -> list[Entry]:
        """Every value that the station gives."""
        return [entry for each in self.instruments.values() for entry in each.catalogue]

    def paths(self) -> list[Path]:
        """Every file and folder that its settings name."""
        drivers = [instrument.driver.settings for instrument in self.instruments.values()]
        tables = [self.settings, *drivers, *(output.settings for output in self.outputs)]
        return [value for _, _, value in walk_settings(tables) if isinstance(value, Path)]

    def instrument(self, name: str | None) -> LoadedInstrument:
        """An instrument by name, which may be left out if only one measures spectra."""
        spectral = [n for n, each in self.instruments.items() if not each.driver.readings]
        candidates = spectral or list(self.instruments)
        if name is None and len(candidates) == 1:
            name = candidates[0]
        if name not in self.instruments:
            names = ", ".join(self.instruments)
            raise InputError(f"{self.path}: name the instrument, as one of: {names}")
        return self.instruments[name]
