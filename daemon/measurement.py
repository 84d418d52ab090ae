"""One spectrum on its way through the daemon, with all that is found out about it."""

from dataclasses import dataclass, field
from datetime import datetime

from specvigil.daemon.events import Purpose, Result
from specvigil.spectra.spectrum import Spectrum


@dataclass(slots=True)
class Measurement:
    """A spectrum or a set of readings, and its results. It is journalled in one transaction.

    The fields in `CIRCUMSTANCES` are kept with the spectrum, so that a replay judges it as the
    daemon did.
    """

    instrument: str
    time: datetime
    spectrum: Spectrum

    purpose: Purpose | None = None  # what was in the beam, if it was not the process
    run: str | None = None  # the name of the run that was open at its time
    refusal: str | None = None  # why no model may use it
    reading_units: dict[str, str] = field(default_factory=dict)
    dry_number: int | None = None  # which of the instrument's dry spectra was in force; 0 for none
    after_gap: bool | None = None  # for models with lags; None until someone has judged it
    out_of_order: bool | None = None  # older than a spectrum that was taken before it

    started: float = 0.0  # when its scan began, on the monotonic clock
    dry_mass_g: float | None = None  # of its run's specimen, if that was stated
    named_by_hand: bool = False  # someone asked for it, and said which point it is of
    current_until: float = 0.0  # on the monotonic clock; 0 if it came too late to be the present
    results: list[Result] = field(default_factory=list)
    state_changes: dict[str, object] = field(default_factory=dict)

    @property
    def is_history(self) -> bool:
        """Whether it came too late to say anything of the present."""
        return not self.current_until

    def doubt(self, reason: str) -> None:
        """Doubt the results that it already has, and any that a replay will give it."""
        self.spectrum.doubts += (reason,)
        for result in self.results:
            result.prediction.doubt(reason)


CIRCUMSTANCES = (
    "purpose",
    "run",
    "refusal",
    "reading_units",
    "dry_number",
    "after_gap",
    "out_of_order",
)
