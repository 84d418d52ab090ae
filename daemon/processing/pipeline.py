"""The processors that a spectrum passes through, in order.

Preparation needs the running instrument, and its outcome is journalled with the spectrum. Analysis
needs only that outcome, so a replay runs it alone, and gives what the daemon gave. Review
compares the results with earlier ones, and its doubts are journalled too.
"""

from specvigil.common.quantities import Quantity
from specvigil.daemon.catalogue import Entry
from specvigil.daemon.processing.attached_readings import AttachReadings, RecentReadings
from specvigil.daemon.processing.carry_over import DoubtUnsettled, FlushCurves
from specvigil.daemon.processing.cell import CellCorrection
from specvigil.daemon.processing.derived import DeriveValues
from specvigil.daemon.processing.dry_spectra import AdoptFirstAsDry
from specvigil.daemon.processing.earlier_rows import EarlierRows
from specvigil.daemon.processing.empty_cell import DoubtEmptyCell
from specvigil.daemon.processing.memory import InstrumentMemory
from specvigil.daemon.processing.models import CheckAmounts, ReportReadings, RunModels
from specvigil.daemon.processing.processor import Processor
from specvigil.daemon.processing.runs import MASS, OF_A_RUN
from specvigil.daemon.processing.sample_state import SampleState
from specvigil.daemon.processing.sampling import AssignPurpose
from specvigil.daemon.processing.silent_readings import DoubtSilentReadings
from specvigil.daemon.processing.tidy import AssignPoint
from specvigil.daemon.station import LoadedInstrument


def preparation(
    instrument: LoadedInstrument,
    memory: InstrumentMemory,
    readings: RecentReadings,
    sample: SampleState,
) -> list[Processor]:
    """The processors that find out a spectrum's circumstances."""
    processors = [
        memory.zero,
        AttachReadings(instrument, memory.pace, readings),
        AssignPurpose(instrument, sample, readings),
    ]
    if any(model.optional_inputs for model in (*instrument.models, *instrument.shadows)):
        processors.append(DoubtSilentReadings(instrument, memory.reading_sources, readings))
    if instrument.settings.points and not instrument.settings.stream:
        processors.append(AssignPoint(instrument.settings.points))
    processors.append(memory.pace)
    if instrument.driver.type.noisy:
        processors.append(memory.repeats)
    if instrument.settings.reference:
        processors.append(memory.references)
    if any(model.needs_dry for model in (*instrument.models, *instrument.shadows)):
        processors.append(AdoptFirstAsDry(memory.dry))
    return [*processors, memory.dry]


def analysis(instrument: LoadedInstrument, memory: InstrumentMemory) -> list[Processor]:
    """The processors that give a prepared spectrum its results."""
    processors = [ReportReadings(), RunModels(instrument, memory.dry, memory.earlier)]
    if instrument.settings.cell:
        processors.append(CellCorrection(instrument.settings.cell))
    processors.append(CheckAmounts(instrument))
    if instrument.follows_water_bands:
        processors.append(memory.water_bands)
    if instrument.derived:
        processors.append(DeriveValues(instrument.derived))
    return processors


def review(
    instrument: LoadedInstrument, memory: InstrumentMemory, sample: SampleState, curves: FlushCurves
) -> list[Processor]:
    """The processors that doubt results which may be of another gas than the sample."""
    settings = instrument.settings
    processors: list[Processor] = [curves] if settings.stream or settings.check else []
    if settings.stream and settings.sampling.carry_over:
        processors.append(DoubtUnsettled(curves))
    # Valves say when they purge, and a recording holds what it holds.
    if instrument.has_cell and not (instrument.actuator or instrument.driver.type.recorded):
        processors.append(DoubtEmptyCell(instrument, sample, memory.empty_cell))
    return processors


def trial(
    instrument: LoadedInstrument, memory: InstrumentMemory, readings: RecentReadings
) -> list[Processor]:
    """The processors that show what the models make of a spectrum, and leave no trace of it."""
    earlier = EarlierRows(instrument.name, memory.pace, {})
    references = [memory.references] if instrument.settings.reference else []
    attach = AttachReadings(instrument, memory.pace, readings)
    return [attach, *references, memory.dry, RunModels(instrument, memory.dry, earlier)]


def catalogue_of(instrument: LoadedInstrument) -> tuple[Entry, ...]:
    """Every value that an instrument's driver, processors and averages give."""
    name, points = instrument.name, tuple(instrument.settings.points)
    shadows = {model.name for model in instrument.shadows}
    entries = [
        Entry(name, model, quantity, points, model in shadows)
        for processor in analysis(instrument, InstrumentMemory(instrument, {}))
        for model, quantities in processor.quantities().items()
        for quantity in quantities
    ]
    entries += [
        Entry(name, average.model, quantity, points)
        for average in instrument.averages
        for quantity in average.quantities
    ]
    units = instrument.reading_units
    readings = [Quantity(reading, units.get(reading)) for reading in instrument.driver.readings]
    if MASS in instrument.driver.readings:
        readings += [each for each in OF_A_RUN if each.name not in instrument.driver.readings]
    return (*entries, *(Entry(name, None, reading, points) for reading in readings))
