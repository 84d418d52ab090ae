"""What the pipeline knows of an instrument's earlier spectra. It outlasts a change of models."""

from specvigil.daemon.processing.dry_spectra import DrySpectra
from specvigil.daemon.processing.earlier_rows import EarlierRows
from specvigil.daemon.processing.empty_cell import EmptyCellHistory
from specvigil.daemon.processing.pace import Pace
from specvigil.daemon.processing.references import References
from specvigil.daemon.processing.runs import ZeroBalance
from specvigil.daemon.processing.tidy import DoubtRepeats
from specvigil.daemon.processing.water_bands import FollowWaterBands
from specvigil.daemon.state import READING_SOURCES, REFERENCES, State
from specvigil.daemon.station import LoadedInstrument


class InstrumentMemory:
    """The parts of the pipeline that remember, each restored from the journal's state."""

    def __init__(self, instrument: LoadedInstrument, state: State, replaying: bool = False) -> None:
        """Restore each part. A replay gathers its own earlier rows, and not the saved ones."""
        name = instrument.name
        kept = {kind: spectrum for (kind,), spectrum in REFERENCES.entries(state, name).items()}
        self.references = References(
            instrument.settings.reference, instrument.driver.type.takes, kept
        )
        self.pace = Pace(instrument.settings, instrument.driver.type.drains, state)
        self.dry = DrySpectra(name, state)
        self.earlier = EarlierRows(name, self.pace, {} if replaying else state)
        self.empty_cell = EmptyCellHistory(name, state)
        self.zero = ZeroBalance(name, state)
        self.water_bands = FollowWaterBands(name, state)
        self.repeats = DoubtRepeats()
        sources = READING_SOURCES.entries(state, name)
        self.reading_sources = {reading: source for (reading,), source in sources.items()}
