"""A station's outputs while the daemon runs."""

import threading
from typing import Any

from specvigil.common.settings import Settings
from specvigil.daemon.host.deadline import MOST_HUNG
from specvigil.daemon.host.threads import Threads, join
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.outputs.delivery import Delivery
from specvigil.daemon.outputs.output import LiveOutput, Output, SendCommand, Sink
from specvigil.daemon.outputs.runner import LiveRunner, Runner
from specvigil.daemon.present import Present

LAST_DELIVERY = 5.0  # seconds given to the sinks when stopping; the journal keeps the rest


class RunningOutputs:
    """Starts and stops the outputs' threads, and replaces those that hang."""

    def __init__(
        self, journal: Journal, present: Present, send_command: SendCommand, threads: Threads
    ) -> None:
        self.runners: dict[str, Runner[Any]] = {}
        self._journal, self._present, self._send_command = journal, present, send_command
        self._threads = threads
        self._started: dict[Runner[Any], threading.Thread] = {}

    def add(self, name: str, kind: type[Output[Any]], settings: Settings) -> None:
        """Make an output ready to start, in the place of any other of its name."""
        output = kind(settings, self._present)
        output.name, output.folder = name, self._journal.data_dir / "outputs" / name
        if isinstance(output, Sink):
            if name not in self._journal.cursors:
                self._journal.open_cursor(name, output.from_oldest)
            output.after_restore = self._journal.went_back
            self.runners[name] = Delivery(name, output, self._journal)
        elif isinstance(output, LiveOutput):
            output.send_command = self._send_command
            self.runners[name] = LiveRunner(name, output)

    def deliveries(self) -> dict[str, Delivery]:
        """The runners of the sinks, by name."""
        return {name: r for name, r in self.runners.copy().items() if isinstance(r, Delivery)}

    def start(self) -> None:
        """Start each output on its own thread."""
        for name in self.runners:
            self._start(name)

    def _start(self, name: str) -> None:
        runner = self.runners[name]
        self._started[runner] = self._threads.start(name, runner.run)

    def replace_hung(self) -> None:
        """Start afresh each output that has overrun its deadline."""
        self._started = {r: thread for r, thread in self._started.items() if thread.is_alive()}
        for name, hung in self.runners.copy().items():
            if hung.give_up_if_overdue() and sum(r.name == name for r in self._started) < MOST_HUNG:
                self.add(name, type(hung.output), hung.output.settings)
                self.runners[name].problem = hung.problem
                self._start(name)

    def stop(self) -> None:
        """Give the outputs a little time to finish."""
        for runner in self.runners.values():
            runner.finish()
        working = (t for runner, t in self._started.items() if not runner.deadline.abandoned)
        join(working, LAST_DELIVERY)
