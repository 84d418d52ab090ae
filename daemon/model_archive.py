"""Keeps every model version that has been in service, for rolling back and for the record."""

import copy
import logging
from pathlib import Path

from specvigil.analysis.model import Model
from specvigil.daemon.publisher import Publisher
from specvigil.daemon.state import MODELS_IN_SERVICE, versions_key
from specvigil.daemon.station import LoadedStation

log = logging.getLogger(__name__)


def archived(data_dir: Path, name: str, version: str) -> Path:
    """Where one version of a model is kept."""
    return data_dir / "models" / f"{name}@{version}.model"


def archive(data_dir: Path, model: Model) -> None:
    """Keep a copy of a model, unless there is one."""
    path = archived(data_dir, model.name, model.version)
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        copy.copy(model).save(path)  # saving gives a model its file's name


def enter_into_service(station: LoadedStation, publisher: Publisher, who: str) -> None:
    """Archive the station's models, and log each change, even one made between two runs."""
    journal = publisher.journal
    for name, instrument in station.instruments.items():
        for model in (*instrument.models, *instrument.shadows):
            try:
                archive(journal.data_dir, model)
            except OSError as error:  # a full disk must not stop the measuring
                log.error("cannot archive the model %s: %s", model.name, error)
            versions = journal.state.get(versions_key(model.name), [])
            if versions[-1:] != [model.version]:
                journal.remember({versions_key(model.name): [*versions[-99:], model.version]})
        running = [f"{model.name} {model.version}" for model in instrument.models]
        running += [f"{model.name} {model.version} (shadow)" for model in instrument.shadows]
        before = MODELS_IN_SERVICE.get(journal.state, name) or []
        if running != before:
            change = f"{', '.join(before) or 'none'} -> {', '.join(running) or 'none'}"
            publisher.audit(who, "models", change, name, MODELS_IN_SERVICE.change(name, to=running))
