"""Notes on the broker which files' results it has had, where a restored journal can look them up.

After a restore the daemon measures again the files that came since the backup, so that its history
is whole. Subscribers have those results already, and would take them for new by their numbers.
"""

import hashlib
import logging
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from specvigil.daemon.records import Record, to_json

log = logging.getLogger(__name__)
REMEMBERED = 50  # results of one instrument


class Note(BaseModel):
    """The newest results that one instrument has delivered. Times are nanoseconds since 1970."""

    newest: dict[str, int] = {}  # their times, by their fingerprints
    all_before: int = 0  # any earlier result is taken to be delivered too


class Delivered:
    """Keeps the note of one instrument that follows files."""

    def __init__(self, retained: bytes, after_restore: bool) -> None:
        """`retained` is the note that an earlier run left on the broker, if any."""
        self._note = Note()
        with suppress(ValidationError):
            self._note = Note.model_validate_json(retained)
        self._earlier = self._note.model_copy(deep=True) if after_restore else Note()
        self._told = False

    def was_sent_before(self, record: Record) -> bool:
        """Whether the broker had this result from the journal that the restore replaced."""
        earlier = self._earlier
        if record.time >= earlier.all_before:
            earlier.all_before = 0  # the daemon has caught up, so any older file is a late one
        found = record.time < earlier.all_before or _fingerprint(record) in earlier.newest
        if found and not self._told:
            log.info("%s: results that the broker had before are not sent again", record.instrument)
            self._told = True
        return found

    def add(self, record: Record) -> None:
        """Note that a result has been delivered."""
        note = self._note
        note.newest[_fingerprint(record)] = record.time
        if len(note.newest) > REMEMBERED:
            del note.newest[min(note.newest, key=note.newest.__getitem__)]
            note.all_before = min(note.newest.values())

    def payload(self) -> bytes:
        """The note, to be retained. It is empty until there is something in it."""
        return self._note.model_dump_json().encode() if self._note.newest else b""


def _fingerprint(record: Record) -> str:
    """Identify a result by its content. A row's time may be its file's, and may have changed."""
    body = record.body
    content = to_json([record.kind, record.subject, body["id"], body["values"] or body["time"]])
    return hashlib.blake2b(content, digest_size=6).hexdigest()
