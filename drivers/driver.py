"""The interface of a driver. Pacing, deadlines and reconnection belong to the daemon."""

from abc import abstractmethod
from collections.abc import Collection, Mapping
from typing import ClassVar, Literal, TypeVar

from specvigil.common.settings import Settings, StationPath
from specvigil.drivers.equipment import Equipment
from specvigil.spectra.spectrum import Spectrum

__all__ = ["Driver", "InstrumentError", "ReferenceKind", "SampleError", "Settings", "StationPath"]

ReferenceKind = Literal["dark", "reference"]


class InstrumentError(Exception):
    """The instrument failed, and the message says what to fix. The daemon closes and reopens it."""


class SampleError(Exception):
    """One measurement or file is unusable. The daemon reports it and keeps the instrument open."""


S = TypeVar("S", bound=Settings)


class Driver(Equipment[S]):
    """Connects to one instrument and takes its measurements. All calls come on one thread."""

    drains: ClassVar[bool] = False  # a folder: at each poll, acquire until nothing is waiting
    takes: ClassVar[tuple[ReferenceKind, ...]] = ()  # what `measure_reference` can measure
    flow_cell: ClassVar[bool] = False  # its sample is a gas, which takes time to displace another
    noisy: ClassVar[bool] = False  # no two scans are alike, unless its detector has frozen
    recorded: ClassVar[bool] = False  # it plays a recording, and measures no process
    in_run = False  # set by the daemon: the specimen is a run's, and not the one of the settings

    def __init__(self, settings: S, bookmarks: Mapping[str, str] | None = None) -> None:
        super().__init__(settings)
        # Where earlier runs got to. The daemon journals each spectrum's `bookmark` (key, value)
        # in the same transaction as its results, so a crash neither skips nor repeats one.
        self.bookmarks = dict(bookmarks or {})

    @classmethod
    def readings(cls, settings: S) -> Collection[str]:
        """The names of the readings that it gives, if they are known beforehand."""
        return ()

    @classmethod
    def units(cls, settings: S) -> Mapping[str, str]:
        """The unit of each reading that has one, by the reading's name."""
        return {}

    @classmethod
    def names_samples(cls, settings: S) -> bool:
        """Whether its spectra can have an `id` or a `point`, which `points` needs."""
        return True

    @abstractmethod
    def acquire(self) -> Spectrum | None:
        """Take the next measurement, or give None when there is nothing new."""

    def has_waiting(self) -> bool:
        """Say whether the next spectrum is in memory, so that `acquire` can neither wait nor fail.

        The daemon may then take it through the models together with the last, which is faster.
        """
        return False

    def measure_reference(self, kind: ReferenceKind) -> Spectrum:
        """Measure a candidate dark or reference spectrum in counts, without putting it to use."""
        raise SampleError(f"this instrument cannot take a {kind} spectrum")

    def adopt_reference(self, kind: ReferenceKind) -> None:
        """Put the accepted candidate to use, if the instrument keeps its own background."""

    def changed_bookmarks(self) -> Mapping[str, str]:
        """Hand over, once, the bookmarks that changed without a spectrum to carry them.

        The daemon journals them after `acquire` has returned None. An empty value deletes one.
        """
        return {}

    def advice(self) -> str | None:
        """Say what maintenance the instrument asks for, while its spectra are still valid."""
        return None
