"""A copy of a data directory that is whole even while its daemon runs."""

import shutil
from contextlib import closing
from pathlib import Path

from specvigil.common.errors import InputError
from specvigil.common.files import write_whole
from specvigil.common.system import replace_file
from specvigil.daemon.journal import format
from specvigil.daemon.journal.reader import JournalReader
from specvigil.daemon.records import now, stamp, to_json

UNFINISHED = "journal.unfinished"


def back_up(reader: JournalReader, folder: Path) -> None:
    """Copy the journal and the model archive into a new folder.

    Until the copy is whole, neither the folder nor the journal has its name.
    """
    if folder.exists():
        raise InputError(f"{folder} exists. Name a new folder, so that no backup is overwritten")
    draft = folder.with_name(f".{folder.name}.unfinished")
    shutil.rmtree(draft, ignore_errors=True)  # left by a backup that was killed
    draft.mkdir(mode=0o750, parents=True)
    try:
        reader.back_up(draft / UNFINISHED)
        with closing(format.connect(draft / UNFINISHED, "rw")) as copy:
            mark = (format.BACKUP, to_json(stamp(now())).decode())
            copy.execute("INSERT OR REPLACE INTO state VALUES (?, ?)", mark)
        if (models := reader.path.with_name("models")).is_dir():
            shutil.copytree(models, draft / "models", copy_function=_copy_to_disk)
        replace_file(draft / UNFINISHED, draft / format.FILE)
        replace_file(draft, folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _copy_to_disk(source: str, target: str) -> None:
    write_whole(Path(target), Path(source).read_bytes())
