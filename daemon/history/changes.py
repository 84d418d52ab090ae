"""Changes that a user makes to a station, whether or not its daemon is running."""

import copy
import dataclasses
from pathlib import Path

from specvigil.analysis.maintenance.laboratory import LaboratoryCheck, corrected
from specvigil.analysis.model import Model, load_model
from specvigil.common.errors import InputError
from specvigil.common.files import write_whole
from specvigil.config.station import Identity
from specvigil.config.station_file import StationFile, load_station
from specvigil.daemon.archive import archive, archived, history_key
from specvigil.daemon.history.replay import replay
from specvigil.daemon.host import mailbox
from specvigil.daemon.host.lock import claim, is_running
from specvigil.daemon.journal.format import FILE
from specvigil.daemon.journal.reader import JournalReader, Span
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.loading import Plan, load_plan
from specvigil.daemon.publisher import Bulletin
from specvigil.daemon.records import Body, from_nanoseconds

TRIALS = 5  # spectra on which a model is tried before it goes into service


def note(station: Identity, action: str, detail: str, keep: Body) -> None:
    """Put an entry in the audit log, and `keep` in the journal's state."""
    if is_running(station.data_dir):
        mailbox.ask(station.data_dir, "note", action=action, detail=detail, keep=keep)
        return
    with claim(station.data_dir):
        journal = Journal(station.data_dir, [])
        Bulletin(station.name, journal).note(mailbox.user(), action, detail, keep)
        journal.close()
        if journal.failure:
            raise InputError(f"cannot write the journal in {station.data_dir}: {journal.failure}")


def _in_service(station_file: Path) -> str | None:
    """The settings of a running daemon. Edits since wait for a reload, sound or not."""
    data_dir = StationFile(station_file).identity().data_dir
    return mailbox.ask(data_dir, "settings") if is_running(data_dir) else None


def swap(station_file: Path, name: str, candidate: Model) -> str:
    """Put a model in another's place. Unless the whole station accepts it, nothing changes."""
    station = load_station(station_file, settings := _in_service(station_file))
    path, data_dir = station.model_file(name), station.station.data_dir
    before, old = path.read_bytes(), _readable(path)
    if old is None:
        write_whole(path.with_name(f"{path.name}.unreadable"), before)
    elif (old.unit is None) != (candidate.unit is None) or {*old.targets} - {*candidate.targets}:
        raise InputError(
            f"{name} gives {old.targets}, and the new model {candidate.targets}. "
            "To run a different kind of model, name it in the station file and reload"
        )
    else:
        archive(data_dir, old)
    was = old.version if old else "unreadable"
    change = f"{name} is now version {candidate.version}"
    change += ", as it was" if was == candidate.version else f", and was {was}"
    if old:  # before the file changes, as a reload or a restart could take it up at any moment
        _try_out(load_plan(station_file, text=settings), path, candidate)
    try:
        copy.copy(candidate).save(path)
        load_plan(station_file, text=settings)
        if is_running(data_dir):
            mailbox.ask(data_dir, "models")
        else:
            archive(data_dir, load_model(path))
            versions = [*_versions(data_dir, name), *(m.version for m in (old, candidate) if m)]
            note(station.station, "models", change, {history_key(name): versions})
    except BaseException:
        write_whole(path, before)
        raise
    return change


def _try_out(plan: Plan, path: Path, candidate: Model) -> None:
    """Refuse a model that gives no value for the last spectra, where the live one gave some."""
    data_dir = plan.station.station.data_dir
    if candidate.needs_dry or not (data_dir / FILE).exists():  # its dry spectrum may be yet to come
        return
    with JournalReader(data_dir) as reader:
        for name, instrument in plan.instruments.items():
            count = (candidate.lags + TRIALS) * len(instrument.models)
            count *= len(instrument.settings.points) or 1
            if path not in instrument.settings.models or not (
                last := reader.recent("result", name, count)
            ):
                continue
            span = Span(name, moments=[from_nanoseconds(record.time) for record in last])
            trials = list(replay(reader, span, candidate, instrument))
            answered = [trial for trial in trials[candidate.lags :] if trial["live"]]
            if answered and all(trial["status"] == "bad" for trial in answered):
                raise InputError(
                    f"the new model gives no value for the last spectra of {name}: "
                    f"{'; '.join(answered[-1]['reasons'])}. Train it on this instrument's spectra"
                )


def _readable(path: Path) -> Model | None:
    try:
        return load_model(path)
    except InputError:
        return None


def accept_corrections(plan: Plan, model: Model, checks: list[LaboratoryCheck]) -> str:
    path = plan.station.model_file(model.name)
    if sum(path in instrument.models for instrument in plan.station.instrument) > 1:
        raise InputError(f"several instruments run {path}. Give this one a copy of its own first")
    revised = model
    for check in checks:
        if check.proposes:
            revised = corrected(revised, dataclasses.replace(check, version=revised.version))
    if revised is model:
        raise InputError("no correction is proposed, so there is none to accept")
    return swap(
        plan.path, model.name, revised.revised(about=revised.about | {"parent": model.version})
    )


def _versions(data_dir: Path, name: str) -> list[str]:
    if not (data_dir / FILE).exists():
        return []
    with JournalReader(data_dir) as reader:
        return list(reader.state().get(history_key(name), []))


def roll_back(station_file: Path, name: str, version: str | None) -> str:
    """By default, to the version that was in service before this one first was."""
    station = load_station(station_file, _in_service(station_file))
    data_dir, model = station.station.data_dir, _readable(station.model_file(name))
    current = model.version if model else "unreadable"
    versions = _versions(data_dir, name)
    trail: list[str] = []
    for each in [*versions, current]:  # going back to a version cancels those since
        trail = [*trail[: trail.index(each)], each] if each in trail else [*trail, each]
    version = version or next(reversed(trail[:-1]), None)
    if version is None or version not in versions:
        others = ", ".join(each for each in dict.fromkeys(versions) if each != current)
        raise InputError(
            f"{name} is version {current}, and has no {version or 'earlier one'}. "
            + (f"Give --to, as one of these, oldest first: {others}" if others else "Use `swap`")
        )
    return swap(station_file, name, load_model(archived(data_dir, name, version)))
