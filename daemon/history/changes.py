"""Changes that a user makes to a station, whether or not its daemon is running."""

import copy
import dataclasses
from pathlib import Path

from specvigil.analysis.files import write_whole
from specvigil.analysis.laboratory import LaboratoryCheck, corrected
from specvigil.analysis.model import Model, load_model
from specvigil.config.station import Identity, Station
from specvigil.config.station_file import load_station
from specvigil.daemon import mailbox
from specvigil.daemon.archive import archive, archived, history_key
from specvigil.daemon.bulletin import Bulletin
from specvigil.daemon.journal.format import FILE
from specvigil.daemon.journal.reader import JournalReader
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.lock import claim, is_running
from specvigil.daemon.plan import Plan, load_plan
from specvigil.daemon.records import Body
from specvigil.spectra.errors import InputError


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


def swap(station_file: Path, name: str, candidate: Model) -> str:
    """Put a model in another's place. Unless the whole station accepts it, nothing changes."""
    station = load_station(station_file)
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
    change = (
        f"{name} is now version {candidate.version}, and was {old.version if old else 'unreadable'}"
    )
    try:
        copy.copy(candidate).save(path)
        load_plan(station_file)
        if is_running(data_dir):
            mailbox.ask(data_dir, "reload")
        else:
            archive(data_dir, load_model(path))
            versions = [*_versions(data_dir, name), *(m.version for m in (old, candidate) if m)]
            note(station.station, "models", change, {history_key(name): versions})
    except BaseException:
        write_whole(path, before)
        raise
    return change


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


def previous_version(station: Station, name: str, version: str | None) -> Model:
    """By default, the version that was in service before this one first was."""
    data_dir, model = station.station.data_dir, _readable(station.model_file(name))
    current = model.version if model else "unreadable"
    versions = _versions(data_dir, name)
    trail: list[str] = []
    for each in [*versions, current]:  # going back to a version cancels those since
        trail = [*trail[: trail.index(each)], each] if each in trail else [*trail, each]
    version = version or next(reversed(trail[:-1]), None)
    if version is None or version not in versions:
        known = ", ".join(dict.fromkeys(versions)) or "none"
        raise InputError(f"{name} has no such earlier version. Those that have run are: {known}")
    return load_model(archived(data_dir, name, version))
