"""Begins and ends runs, on the recorder's thread."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from specvigil.common.errors import InputError
from specvigil.daemon.commands import BeginRun, EndRun
from specvigil.daemon.events import Event, Result, RunChange
from specvigil.daemon.journal.runs import Run, runs_in
from specvigil.daemon.recorder import Recorder
from specvigil.daemon.records import now

LONGEST_NAME = 100


def begin_run(command: BeginRun, who: str, recorder: Recorder) -> str:
    """Begin a run, and end any that is open on one of its instruments."""
    specimen = _specimen_name(command.specimen)
    instruments = _covered(command.instrument, recorder)
    _check_points(list(command.heights_mm), instruments, recorder)
    runs, moment = runs_in(recorder.journal.state), now()
    outcomes = [_end(run, moment, who, recorder) for run in _open(runs, instruments)]

    run = Run(
        _unused_name(specimen, runs),
        specimen,
        instruments,
        moment,
        notes=command.notes.encode(errors="replace").decode(),
        dry_mass_g=command.dry_mass_g,
        area_cm2=command.area_cm2,
        heights_mm=command.heights_mm,
    )
    outcomes.append(_record(run, command.name, f"began the run {run.name}", who, recorder))
    recorder.publisher.keep_only(lambda event: not _is_of_earlier_run(event, run))
    return "\n".join(outcomes)


def _unused_name(specimen: str, runs: Sequence[Run]) -> str:
    """Name a run after its specimen, with a number if that has had a run before."""
    taken = {run.name for run in runs}
    name, number = specimen, 1
    while name in taken:
        number += 1
        name = f"{specimen} ({number})"
    return name


def _is_of_earlier_run(event: Event, run: Run) -> bool:
    """Whether an event is a result of the last specimen, which must not stay current."""
    return isinstance(event, Result) and bool(event.run) and event.instrument in run.instruments


def end_run(command: EndRun, who: str, recorder: Recorder) -> str:
    """End the run that is open."""
    runs = _open(
        runs_in(recorder.journal.state), [command.instrument] if command.instrument else []
    )
    if not runs:
        place = f" on {command.instrument}" if command.instrument else ""
        raise InputError(f"no run is open{place}")
    if len(runs) > 1:
        names = " and ".join(run.name for run in runs)
        raise InputError(f"the runs {names} are open. Name an instrument of the one to end")
    return _end(runs[0], now(), who, recorder)


def _specimen_name(given: str) -> str:
    """Tidy a name, so that two that look the same are not taken for two specimens."""
    name = unicodedata.normalize("NFC", " ".join(given.split()))
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise InputError(f"give the specimen a name of 1 to {LONGEST_NAME} printable characters")
    return name


def _covered(instrument: str | None, recorder: Recorder) -> list[str]:
    """The instruments of a run: one and those whose readings it takes, or else all."""
    loaded = {name: monitor.instrument.loaded for name, monitor in recorder.monitors.items()}
    if instrument is None:
        return list(loaded)
    if instrument not in loaded:
        raise InputError(f"name the instrument, as one of: {', '.join(loaded)}")
    sources = loaded[instrument].settings.readings
    if sources is None:
        sources = [name for name, each in loaded.items() if each.driver.readings]
    return list(dict.fromkeys([instrument, *sources]))


def _check_points(points: Sequence[str], instruments: Sequence[str], recorder: Recorder) -> None:
    named = [p for i in instruments for p in recorder.monitors[i].instrument.loaded.settings.points]
    if named and (unknown := [point for point in points if point not in named]):
        raise InputError(f"there is no point {unknown[0]!r}. The points are: {', '.join(named)}")


def _open(runs: Sequence[Run], instruments: Sequence[str]) -> list[Run]:
    """The runs that are open on any of some instruments. With none named, all that are open."""
    wanted = set(instruments)
    return [r for r in runs if not r.ended and (not wanted or wanted & set(r.instruments))]


def _end(run: Run, moment: datetime, who: str, recorder: Recorder) -> str:
    for name in recorder.monitors.keys() & run.instruments:
        recorder.monitors[name].stages.conclude()
    ended = replace(run, ended=max(moment, run.began))  # the clock may have been set back
    return _record(ended, EndRun.name, f"ended the run {run.name}", who, recorder)


def _record(run: Run, action: str, outcome: str, who: str, recorder: Recorder) -> str:
    publisher, details = recorder.publisher, (run.name, run.specimen, run.notes, not run.ended)
    publisher.audit(who, action, outcome, keep=run.change())
    for name in run.instruments:
        publisher.publish(RunChange(name, *details))
    recorder.follow({name: monitor.instrument for name, monitor in recorder.monitors.items()})
    return outcome
