"""The interface of an output. Order, deadlines, retries and alarms belong to the daemon."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import closing
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from specvigil.common.settings import Settings, StationPath
from specvigil.daemon.catalogue import Entry
from specvigil.daemon.commands import Command
from specvigil.daemon.present import Present
from specvigil.daemon.records import Record

__all__ = [
    "LiveOutput", "Output", "Record", "RefusedError", "Settings", "Sink", "StationPath",
    "UnavailableError",
]  # fmt: skip

RUNNING = "Check that the server runs, and the host and port in url"
S = TypeVar("S", bound=Settings)
SendCommand = Callable[[Command, str], Future[Any]]  # a command, and who gives it


class InstrumentNames(NamedTuple):
    """The names that an output's settings may use at one instrument, or at the daemon."""

    alarms: Collection[str]
    points: Collection[str] = ()  # at which an alarm can stand; empty if the data name them
    checks: Collection[str] = ()


class UnavailableError(Exception):
    """The output takes nothing just now. The message says what to fix, and becomes its alarm.

    `written` is how many of a batch's first records were safe by then. They are not sent again.
    """

    def __init__(self, message: str, retry_after: float = 0, written: int = 0) -> None:
        super().__init__(message)
        self.retry_after, self.written = retry_after, written


def cannot_listen(host: str, port: int) -> UnavailableError:
    """Make the error of a server that cannot listen on its port."""
    return UnavailableError(
        f"cannot listen on {host}, port {port}. Choose a free port, and one of this computer's "
        "addresses as host. A port below 1024 needs privileges"
    )


class RefusedError(Exception):
    """The server objects to something in a batch, without saying what."""


class Output(ABC, Generic[S]):
    """Something that takes a station's results. After any error it is closed and opened again.

    All calls come on one thread.
    """

    schema: ClassVar[type[Settings]] = Settings  # its own keys under [[output]]
    deadline: float = 30.0  # seconds within which any call returns or raises
    warning: str | None = None  # raises an alarm while the output goes on working
    # The daemon sets these two before `open`. A probe has no folder.
    name: str = ""
    folder: Path | None = None  # for any files of its own, once it has made the folder

    def __init__(self, settings: S, present: Present) -> None:
        self.settings, self.present = settings, present

    @classmethod
    def check(cls, settings: S, catalogue: Sequence[Entry]) -> Iterable[str]:
        """The mistakes in its settings that only the station's list of values shows."""
        return ()

    @classmethod
    def check_names(cls, settings: S, names: Mapping[str, InstrumentNames]) -> Iterable[str]:
        """The instruments, alarms and checks in its settings that the station does not have."""
        return ()

    @classmethod
    def check_secrets(cls, settings: S) -> None:
        """Raise an InputError if a secret that its settings name cannot be read."""

    @classmethod
    def listening_ports(cls, settings: S) -> Sequence[int]:
        """The ports that it listens on, for which a service may need privileges."""
        return ()

    def probe(self) -> str:
        """Try it once, with no daemon running, and say in a few words what was found."""
        with closing(self):
            self.open()
        if self.listening_ports(self.settings):
            return "can listen"
        return "opens" if isinstance(self, LiveOutput) else "answers"

    @abstractmethod
    def open(self) -> None:
        """Connect, or begin to listen."""

    @abstractmethod
    def close(self) -> None:
        """Let go of everything. Safe to call when it is not open."""


class Sink(Output[S]):
    """Receives the journal's records, at least once and in order."""

    kinds: Collection[str] | None = None  # of the records that it wants; all by default
    from_oldest: bool = True  # when it is first added: the whole journal, or only what follows
    batch: int = 500  # the most records in one write
    linger: float = 0.0  # seconds to let records gather, once it has caught up
    backlog_rate: float = 0.0  # records a second at which to work off a backlog; 0 for no limit
    # The daemon sets these two.
    behind = False  # more records wait after those in hand
    after_restore = False  # the server may hold results that the journal has forgotten

    @abstractmethod
    def write(self, records: Sequence[Record]) -> Mapping[int, str] | None:
        """Return when the records are safe, with the reasons for any refusals by position."""

    def idle(self) -> None:
        """Keep the link alive. This is called while there is nothing to write, and at the end."""


class LiveOutput(Output[S]):
    """Serves the present to whoever asks. It has no backlog."""

    send_command: SendCommand  # set by the daemon before `open`

    def update(self) -> None:
        """Bring what it serves up to date. This is called at each change, and often besides."""
