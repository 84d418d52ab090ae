"""A copy of a data directory that is whole even while its daemon runs."""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from specvigil.common.errors import InputError
from specvigil.daemon.journal import format
from specvigil.daemon.journal.reader import JournalReader


def back_up(reader: JournalReader, folder: Path) -> None:
    """Copy the journal and the model archive into a new folder."""
    if folder.exists():
        raise InputError(f"{folder} exists. Name a new folder, so that no backup is overwritten")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        partial = Path(scratch, "backup")
        partial.mkdir(mode=0o750)
        reader.back_up(partial / format.FILE)
        with closing(format.connect(partial / format.FILE, "rw")) as copy:
            copy.execute("INSERT OR REPLACE INTO state VALUES ('backup', 'true')")
        if (models := reader.path.with_name("models")).is_dir():
            shutil.copytree(models, partial / "models")
        partial.rename(folder)
