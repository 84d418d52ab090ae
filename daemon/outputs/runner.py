"""Keeps one output open on a thread of its own, so that its failures stop nothing else."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, TypeVar

from specvigil.common.errors import InputError
from specvigil.daemon.host.backoff import Backoff
from specvigil.daemon.host.deadline import AbandonedError, Deadline
from specvigil.daemon.outputs.output import LiveOutput, Output, UnavailableError
from specvigil.daemon.records import describe_error

log = logging.getLogger(__name__)
T = TypeVar("T")
Out = TypeVar("Out", bound=Output[Any])
REFRESH = 0.2  # seconds between updates of a live output while nothing changes


class JournalReadError(Exception):
    """Wraps an error of the journal, which reopening the output would not cure."""


class Runner(ABC, Generic[Out]):
    """Opens an output, keeps it at work, and opens it again after any error."""

    def __init__(self, name: str, output: Out, wake: threading.Event) -> None:
        self.name, self.output = name, output
        self.connected = False
        self.problem: str | None = None  # why it cannot be used
        self.deadline = Deadline()
        self._wake = wake
        self._finishing = threading.Event()
        self._backoff = Backoff(longest=5)

    def finish(self) -> None:
        """Do what is left, if the output works, and end."""
        self._finishing.set()
        self._wake.set()

    def give_up_if_overdue(self) -> bool:
        """From another thread, leave behind a call that hangs. True once that has happened."""
        if self.deadline.abandon_if_overdue():
            self._fail(f"it has not answered for {self.output.deadline:g} s")
        return self.deadline.abandoned

    def run(self) -> None:
        """Work until `finish`. This is the output's thread."""
        while True:
            last_try, pause = self._finishing.is_set(), 0.0
            try:
                self._call(self.output.open)
                self._work()
                return
            except AbandonedError:
                return
            except (UnavailableError, InputError, OSError) as error:
                self._fail(str(error) or repr(error))
                pause = error.retry_after if isinstance(error, UnavailableError) else 0
            except JournalReadError as error:
                raise error.args[0] from None
            except Exception as error:  # the output's own bug, which reopening may cure
                self._fail(f"the output failed: {describe_error(error)}", error)
            finally:
                with suppress(Exception):
                    self._call(self.output.close)
            told_to_finish = self._finishing.wait(max(pause, self._backoff.next()))
            if last_try or (told_to_finish and pause):
                return

    @abstractmethod
    def _work(self) -> None:
        """Use the open output until it is time to finish."""

    def _call(self, function: Callable[..., T], *arguments: object) -> T:
        return self.deadline.call(self.output.deadline, function, *arguments)

    def _working(self) -> None:
        if not self.connected:
            log.info("%s: connected", self.name)
            self.connected, self.problem = True, None
            self._backoff.reset()

    def _fail(self, problem: str, bug: Exception | None = None) -> None:
        if problem != self.problem:
            log.warning("%s: %s", self.name, problem, exc_info=bug)
        self.connected, self.problem = False, problem


class LiveRunner(Runner[LiveOutput[Any]]):
    """Tells a live output of each change to the present."""

    def __init__(self, name: str, output: LiveOutput[Any]) -> None:
        super().__init__(name, output, threading.Event())
        output.present.listeners.append(self._wake)

    def _work(self) -> None:
        while not self._finishing.is_set():
            self._wake.clear()
            self._call(self.output.update)
            self._working()
            self._wake.wait(REFRESH)
        self._call(self.output.update)  # so that it shows that the daemon has stopped
