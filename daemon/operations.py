"""Carries out the commands that concern the alarms, the journal and the instruments."""

from concurrent.futures import Future
from typing import Any

from specvigil.common.errors import InputError
from specvigil.daemon import commands
from specvigil.daemon.acquisition.checks import CheckJob
from specvigil.daemon.acquisition.on_demand import MeasureJob
from specvigil.daemon.acquisition.pollers import Pollers
from specvigil.daemon.acquisition.references import DryJob, ReferenceJob
from specvigil.daemon.recorder import Recorder
from specvigil.daemon.run_control import begin_run, end_run


def carry_out(
    command: commands.Command, who: str, recorder: Recorder, pollers: Pollers
) -> Future[Any]:
    """Hand a command to the thread that owns what it changes."""
    match command:
        case commands.AlarmCommand():
            return recorder.call(_change_alarms, command, who, recorder)
        case commands.Discard():
            return recorder.call(_discard, command.sink, who, recorder)
        case commands.Note():
            audit = recorder.publisher.audit
            return recorder.call(audit, who, command.action, command.detail, keep=command.keep)
        case commands.TakeReference():
            job = ReferenceJob(command.kind, command.force, who)
            return pollers.of(command.instrument).submit(job)
        case commands.Maintenance():
            names = [pollers.of(command.instrument).instrument.name] if command.instrument else None
            return recorder.call(_set_maintenance, command.on, names, who, recorder)
        case commands.RunCheck():
            return pollers.of(command.instrument).submit(CheckJob(command.check, who))
        case commands.Measure():
            return pollers.of(command.instrument).submit(MeasureJob(command))
        case commands.BeginRun():
            return recorder.call(begin_run, command, who, recorder)
        case commands.EndRun():
            return recorder.call(end_run, command, who, recorder)
        case commands.TakeDry():
            return pollers.of(command.instrument).submit(DryJob(command.point, who))
    raise InputError(f"the daemon cannot carry out {command.name!r}")


def _change_alarms(command: commands.AlarmCommand, who: str, recorder: Recorder) -> str:
    alarms = recorder.alarms.find(command.alarm, command.instrument, command.point)
    if len({alarm.instrument for alarm in alarms}) > 1:
        raise InputError(
            f"several instruments have an alarm {command.alarm!r}. Name the instrument"
        )
    for alarm in alarms:
        action, detail = command.name, alarm.label
        if not isinstance(command, commands.Shelve):
            recorder.alarms.acknowledge(alarm)
        elif command.minutes:
            recorder.alarms.shelve(alarm, command.minutes * 60)
            detail += f" for {command.minutes:g} minutes"
        else:
            recorder.alarms.unshelve(alarm)
            action = "unshelve"
        recorder.publisher.audit(who, action, detail, alarm.instrument)
    return "; ".join(f"{alarm.label} is {alarm.state}" for alarm in alarms)


def _set_maintenance(on: bool, names: list[str] | None, who: str, recorder: Recorder) -> str:
    monitors = [each for name, each in recorder.monitors.items() if not names or name in names]
    outcomes = [monitor.sampling.set_maintenance(on, who) for monitor in monitors]
    for monitor in monitors:  # so that health has changed by the time of the answer
        monitor.review(heartbeat=False)
    return "\n".join(outcomes)


def _discard(sink: str, who: str, recorder: Recorder) -> str:
    outcome = f"gave up {recorder.journal.discard(sink)} records that {sink} refuses"
    recorder.publisher.audit(who, "discard", outcome)
    return outcome
