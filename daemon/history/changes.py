"""Changes that a user makes to a station, whether or not its daemon is running."""

import copy
from contextlib import suppress
from pathlib import Path

from specvigil.analysis.model import Model, load_model
from specvigil.common.errors import InputError
from specvigil.common.files import write_whole
from specvigil.config.station import Identity
from specvigil.config.station_file import StationFile, read_settings
from specvigil.daemon import commands
from specvigil.daemon.history.model_trial import check_gives_values, check_replacement
from specvigil.daemon.host.lock import claim, is_running
from specvigil.daemon.host.mailbox import NotRunningError, user
from specvigil.daemon.journal.format import FILE
from specvigil.daemon.journal.reader import JournalReader
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.loading import load_station
from specvigil.daemon.model_archive import archive, archived
from specvigil.daemon.present import Present
from specvigil.daemon.publisher import Publisher
from specvigil.daemon.state import Change, versions_key
from specvigil.daemon.station import LoadedStation


def note(station: Identity, action: str, detail: str, keep: Change) -> None:
    """Put an entry in the audit log, and `keep` in the journal's state."""
    if is_running(station.data_dir):
        commands.Note(action=action, detail=detail, keep=keep).send(station.data_dir)
        return
    with claim(station.data_dir):
        journal = Journal(station.data_dir)
        Publisher(journal, Present(station.name)).audit(user(), action, detail, keep=keep)
        journal.close()
        if journal.failure:
            raise InputError(f"cannot write the journal in {station.data_dir}: {journal.failure}")


def note_laboratory(station: Identity, detail: str, keep: Change) -> None:
    """Save a change to the laboratory pairs. A daemon that starts later reviews them itself."""
    note(station, "laboratory", detail, keep)
    with suppress(NotRunningError):
        commands.ReviewLaboratory().send(station.data_dir)


def _text_in_service(station_file: Path) -> str | None:
    """The station file's text as a running daemon read it, or None if none runs."""
    data_dir = StationFile(station_file).identity().data_dir
    return commands.ShowSettings().send(data_dir) if is_running(data_dir) else None


def swap(station_file: Path, name: str, candidate: Model, force: bool = False) -> str:
    """Put a model in another's place. Unless the whole station accepts it, nothing changes.

    `force` accepts a model whose values are very unlike the old one's.
    """
    text = _text_in_service(station_file)
    settings = read_settings(station_file, text)
    path, data_dir = settings.model_file(name), settings.station.data_dir
    content, old = path.read_bytes(), _readable(path)
    candidate = copy.copy(candidate)
    candidate.name = name
    if old and not _same_kind(old, candidate):
        raise InputError(
            f"{name} gives {old.targets}, and the new model {candidate.targets}. "
            "To run a different kind of model, name it in the station file and reload"
        )
    # All before the file changes, as a reload or a restart could take it up at any moment.
    new_station = load_station(station_file, text=text, replacing={path: candidate})
    if old:
        old_station = load_station(station_file, text=text)
        check_gives_values(old_station, new_station)
        check_replacement(old_station, new_station, force)
        archive(data_dir, old)
    else:
        write_whole(path.with_name(f"{path.name}.unreadable"), content)
    was = old.version if old else "unreadable"
    change = f"{name} is now version {candidate.version}"
    change += ", as it was" if was == candidate.version else f", and was {was}"
    running = is_running(data_dir)
    if running:
        commands.ExpectModels().send(data_dir)
    try:
        candidate.save(path)
        if running:
            commands.ReloadModels().send(data_dir)
        else:
            archive(data_dir, candidate)
            versions = [*_versions(data_dir, name), *(m.version for m in (old, candidate) if m)]
            note(settings.station, "models", change, {versions_key(name): versions})
    except (InputError, OSError):  # not on Ctrl-C: the daemon may already run the new one
        write_whole(path, content)
        raise
    return change


def put_correction_into_service(station: LoadedStation, model: Model, revised: Model) -> str:
    """Swap in a version of a model that has been corrected for one instrument."""
    path = station.settings.model_file(model.name)
    if sum(path in instrument.models for instrument in station.settings.instrument) > 1:
        raise InputError(f"several instruments run {path}. Give this one a copy of its own first")
    revised = revised.revised(about=revised.about | {"parent": model.version})
    return swap(station.path, model.name, revised, force=True)


def _same_kind(old: Model, new: Model) -> bool:
    both_read_spectra_or_neither = (old.unit is None) == (new.unit is None)
    return both_read_spectra_or_neither and set(old.targets) <= set(new.targets)


def _readable(path: Path) -> Model | None:
    try:
        return load_model(path)
    except InputError:
        return None


def _versions(data_dir: Path, name: str) -> list[str]:
    if not (data_dir / FILE).exists():
        return []
    with JournalReader(data_dir) as reader:
        return list(reader.state().get(versions_key(name), []))


def roll_back(station_file: Path, name: str, version: str | None) -> str:
    """Go back to a version: by default, the one in service before this one first was."""
    settings = read_settings(station_file, _text_in_service(station_file))
    data_dir, model = settings.station.data_dir, _readable(settings.model_file(name))
    current = model.version if model else "unreadable"
    versions = _versions(data_dir, name)
    trail: list[str] = []
    for each in [*versions, current]:  # going back to a version cancels those since
        if each in trail:
            del trail[trail.index(each) :]
        trail.append(each)
    if not version and len(trail) > 1:
        version = trail[-2]
    if version is None or version not in versions:
        others = ", ".join(each for each in dict.fromkeys(versions) if each != current)
        cure = f"Name one of these, oldest first: {others}" if others else "Use `swap`"
        raise InputError(
            f"{name} is version {current}, and has no {version or 'earlier one'}. {cure}",
            options=("to",) if others else (),
        )
    return swap(station_file, name, load_model(archived(data_dir, name, version)), force=True)
