"""How commands reach a station: its data directory, its running daemon and its journal."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from specvigil.common.errors import InputError

if TYPE_CHECKING:
    from specvigil.daemon.journal.reader import JournalReader


def data_dir(station: Path) -> Path:
    """Find a station's data directory, whatever is wrong with the rest of its file."""
    from specvigil.config.station_file import StationFile

    return StationFile(station).identity().data_dir


def ask(station: Path, command: str, **arguments: object) -> Any:
    """Send one of the daemon's commands, by its name, and wait for the answer."""
    from specvigil.daemon.host import mailbox

    return mailbox.ask(data_dir(station), command, **arguments)


@contextmanager
def journal_of(station: Path) -> Iterator["JournalReader"]:
    """Open a station's journal, and turn its failures into messages."""
    import sqlite3

    from specvigil.daemon.journal.format import explain, is_damage
    from specvigil.daemon.journal.reader import JournalReader

    folder = data_dir(station)
    try:
        with JournalReader(folder) as reader:
            yield reader
    except sqlite3.DatabaseError as error:
        problem = (
            f"{error}. Start the station, which salvages it" if is_damage(error) else explain(error)
        )
        raise InputError(f"cannot read the journal in {folder}: {problem}") from None
    if reader.damaged:
        raise InputError(
            f"{reader.path}: {reader.damaged} damaged rows were left out. Check the disk"
        )
