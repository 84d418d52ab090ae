"""What an operator can ask of a running daemon, from the command line or the page."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, Any

from specvigil.common.errors import InputError
from specvigil.daemon import memory
from specvigil.daemon.acquisition.jobs import take_reference
from specvigil.daemon.acquisition.poller import Poller
from specvigil.daemon.monitoring.alarms import Alarm
from specvigil.daemon.records import Body
from specvigil.drivers.driver import ReferenceKind

if TYPE_CHECKING:
    from specvigil.daemon.service import Daemon


def carry_out(daemon: "Daemon", name: str, who: str, arguments: dict[str, Any]) -> Future[Any]:
    answer: Future[Any] = Future()
    try:
        if name not in COMMANDS:
            raise InputError(f"there is no command {name!r}")
        return COMMANDS[name](daemon, who, **arguments)
    except (InputError, TypeError) as error:
        answer.set_exception(InputError(str(error)))
        return answer


def _at_once(value: object) -> Future[Any]:
    answer: Future[Any] = Future()
    answer.set_result(value)
    return answer


def _on_alarms(
    daemon: "Daemon",
    who: str,
    action: str,
    which: tuple[str, str | None, str | None],
    change: Callable[[Alarm], None],
    note: str = "",
) -> Future[str]:
    def run() -> str:
        alarms, states = daemon.bulletin.alarms.find(*which), []
        if len({alarm.instrument for alarm in alarms}) > 1:
            raise InputError(f"several instruments have an alarm {which[0]!r}. Name the instrument")
        for alarm in alarms:
            change(alarm)
            place = f"{alarm.name} at {alarm.point}" if alarm.point else alarm.name
            daemon.bulletin.audit(who, action, place + note, alarm.instrument)
            states.append(f"{place} is {alarm.state}")
        return "; ".join(states)

    return daemon.recorder.ask(run)


def _acknowledge(
    daemon: "Daemon", who: str, alarm: str, instrument: str | None = None, point: str | None = None
) -> Future[str]:
    change = daemon.bulletin.alarms.acknowledge
    return _on_alarms(daemon, who, "acknowledge", (alarm, instrument, point), change)


def _shelve(
    daemon: "Daemon",
    who: str,
    alarm: str,
    minutes: float,
    instrument: str | None = None,
    point: str | None = None,
) -> Future[str]:
    change = partial(daemon.bulletin.alarms.shelve, seconds=minutes * 60.0)
    note = f" for {minutes:g} minutes"
    return _on_alarms(daemon, who, "shelve", (alarm, instrument, point), change, note)


def _poller(daemon: "Daemon", instrument: str | None) -> Poller:
    return daemon.bench.pollers[daemon.plan.instrument(instrument).settings.name]


def _reference(
    daemon: "Daemon",
    who: str,
    instrument: str | None = None,
    kind: ReferenceKind = "reference",
    force: bool = False,
) -> Future[str]:
    task = partial(take_reference, kind=kind, force=force, who=who)
    return _poller(daemon, instrument).between_polls(task)


def _dry(
    daemon: "Daemon", who: str, instrument: str | None = None, point: str | None = None
) -> Future[str]:
    def task(poller: Poller) -> str:
        key, spectrum = poller.instrument.take_dry(point)
        outcome = f"the spectrum of {spectrum.time:%Y-%m-%d %H:%M:%S %Z} is the dry one"
        outcome += f" at {point}" if point else ""

        def keep() -> None:
            daemon.bulletin.journal.remember(key, memory.spectrum_to_json(spectrum))
            daemon.bulletin.audit(who, "dry", outcome, poller.instrument.name)

        daemon.recorder.ask(keep).result()
        return outcome

    return _poller(daemon, instrument).between_polls(task)


def _discard(daemon: "Daemon", who: str, sink: str) -> Future[str]:
    def run() -> str:
        outcome = f"gave up {daemon.bulletin.journal.discard(sink)} records that {sink} refuses"
        daemon.bulletin.audit(who, "discard", outcome)
        return outcome

    return daemon.recorder.ask(run)


def _note(daemon: "Daemon", who: str, action: str, detail: str, keep: Body) -> Future[None]:
    return daemon.recorder.ask(lambda: daemon.bulletin.note(who, action, detail, keep))


COMMANDS: dict[str, Callable[..., Future[Any]]] = {
    "status": lambda daemon, who: _at_once(daemon.status()),
    "settings": lambda daemon, who: _at_once(daemon.plan.text),
    "reload": lambda daemon, who: daemon.reload(who),
    "models": lambda daemon, who: daemon.reload(who, models_only=True),
    "acknowledge": _acknowledge,
    "shelve": _shelve,
    "reference": _reference,
    "dry": _dry,
    "discard": _discard,
    "note": _note,
}
