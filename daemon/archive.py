"""Every model version that has been in service, for rolling back and for the record."""

import copy
import logging
from pathlib import Path

from specvigil.analysis.model import Model
from specvigil.daemon import memory
from specvigil.daemon.loading import Plan
from specvigil.daemon.publisher import Bulletin

log = logging.getLogger(__name__)


def archived(data_dir: Path, name: str, version: str) -> Path:
    return data_dir / "models" / f"{name}@{version}.model"


def archive(data_dir: Path, model: Model) -> None:
    path = archived(data_dir, model.name, model.version)
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        copy.copy(model).save(path)  # saving gives a model its file's name


def history_key(model_name: str) -> str:
    """In the journal's state: the versions that a model has had, oldest first."""
    return f"versions/{model_name}"


def enter_into_service(plan: Plan, bulletin: Bulletin, who: str) -> None:
    """Archive the plan's models, and log each change, even one made between two runs."""
    journal = bulletin.journal
    for name, instrument in plan.instruments.items():
        for model in (*instrument.models, *instrument.shadows):
            try:
                archive(journal.data_dir, model)
            except OSError as error:  # a full disk must not stop the measuring
                log.error("cannot archive the model %s: %s", model.name, error)
            versions = journal.state.get(history_key(model.name), [])
            if versions[-1:] != [model.version]:
                journal.remember(history_key(model.name), [*versions[-99:], model.version])
        running = [f"{model.name} {model.version}" for model in instrument.models]
        running += [f"{model.name} {model.version} (shadow)" for model in instrument.shadows]
        before = journal.state.get(memory.key(name, "models"), [])
        if running != before:
            journal.remember(memory.key(name, "models"), running)
            change = f"{', '.join(before) or 'none'} -> {', '.join(running) or 'none'}"
            bulletin.audit(who, "models", change, name)
