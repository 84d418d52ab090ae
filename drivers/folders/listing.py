"""Notices which files of a folder have changed, at a cost that does not grow with the folder.

It polls, as a network share sends no notice of another computer's writes. A new, renamed or removed
file changes its folder's date, and the files that changed last are looked at every time. The older
files are looked at in turn, in a small share of the time.
"""

import os
import stat
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

RECENT = 100  # files and folders that are looked at on every poll
LEAST_IN_TURN = 100  # older ones that are looked at on a poll, however long that takes
TURN_SHARE = 0.007  # of the time, spent on the older ones
LISTING_SHARE = 0.004  # of the time, spent listing a folder whose date has not changed
DATE_STEP = 2.5  # seconds within which two changes may give a folder one date, as on FAT
SYSTEM_FOLDERS = ("lost+found", "system volume information", "$recycle.bin")


class Version(NamedTuple):
    """What tells one state of a file from the next."""

    modified_ns: int
    size: int

    def __str__(self) -> str:
        return f"{self.size} {self.modified_ns}"


def version_of(path: Path | str) -> Version:
    """Ask for a file's version by its path. Windows lists an old size for a file that is open."""
    status = os.stat(path)  # noqa: PTH116 (making a Path takes longer than the call)
    return Version(status.st_mtime_ns, status.st_size)


@dataclass(slots=True)
class _Folder:
    """What is known of one folder. Its times are monotonic, as a share's clock may be far off."""

    modified_ns: int | None = None
    changed: float = 0.0
    list_at: float = 0.0
    names: set[str] = field(default_factory=set)


class Listing:
    """The wanted files under a folder, by their paths from it. A folder's path ends in "/"."""

    def __init__(self, root: Path, wants: Callable[[str], bool], subfolders: bool) -> None:
        self.files: dict[str, Version] = {}
        self.unreadable: dict[str, str] = {}  # subfolders and files, each with the reason
        self._root = f"{root}{os.sep}"
        self._wants, self._subfolders = wants, subfolders
        self._folders = {"": _Folder()}
        self._recent: list[str] = []
        self._in_turn: list[str] = []
        self._changed: dict[str, int] = {}  # paths, each with its new date
        self._polled = time.monotonic()

    def changes(self) -> list[str]:
        """Find the files that are new, changed or gone. OSError if the folder cannot be listed."""
        self._changed = {}
        self._look_at_folder("")
        for path in self._recent:
            self._look_at(path)
        self._look_at_older_ones()
        present = [path for path in self._changed if path in self.files or path in self._folders]
        if present:
            present.sort(key=self._changed.__getitem__)
            earlier = [path for path in self._recent if path not in self._changed]
            self._recent = (earlier + present)[-RECENT:]
        return [path for path in self._changed if not path.endswith("/")]

    def _look_at_older_ones(self) -> None:
        now = time.monotonic()
        end = time.perf_counter() + TURN_SHARE * min(now - self._polled, 600)
        self._polled = now
        if not self._in_turn:
            self._in_turn = [*self.files, *filter(None, self._folders)]
        while self._in_turn:
            for path in self._in_turn[-LEAST_IN_TURN:]:
                self._look_at(path)
            del self._in_turn[-LEAST_IN_TURN:]
            if time.perf_counter() > end:
                break

    def _look_at(self, path: str) -> None:
        try:
            if path in self.files:
                version = version_of(self._root + path)
                if version != self.files[path]:
                    self.files[path] = version
                    self._changed[path] = version.modified_ns
            elif path in self._folders:
                self._look_at_folder(path)
        except (FileNotFoundError, NotADirectoryError):
            self._remove(path)
        except OSError as error:
            self.unreadable[path] = str(error.strerror)
        else:
            self.unreadable.pop(path, None)

    def _look_at_folder(self, path: str) -> None:
        folder, now = self._folders[path], time.monotonic()
        modified_ns = version_of(self._root + path).modified_ns
        if modified_ns != folder.modified_ns:
            folder.modified_ns, folder.changed = modified_ns, now
        elif now < folder.list_at:
            return
        folder.list_at = now  # at once again, should this listing fail
        started = time.perf_counter()
        names = set(os.listdir(self._root + path))  # noqa: PTH208 (names alone are wanted)
        if now - folder.changed > DATE_STEP:  # some shares never change a folder's date
            folder.list_at = now + (time.perf_counter() - started) / LISTING_SHARE
        if names == folder.names:
            return
        if path:
            self._changed[path] = modified_ns
        added, removed = names - folder.names, folder.names - names
        folder.names = names
        for name in removed:
            self._remove(path + name)
            self._remove(f"{path}{name}/")
        for name in added:
            self._add(path, name)

    def _add(self, parent: str, name: str) -> None:
        path, lower = parent + name, name.lower()
        wanted = self._wants(lower)
        if lower.startswith((".", "~")) or not (wanted or self._subfolders):
            return
        try:
            status = os.stat(self._root + path)  # noqa: PTH116
        except OSError as error:
            self._folders[parent].names.discard(name)  # so that the next listing tries again
            if wanted and not isinstance(error, FileNotFoundError):
                self.unreadable[path] = str(error.strerror)
            return
        self.unreadable.pop(path, None)
        if stat.S_ISREG(status.st_mode) and wanted:
            self.files[path] = Version(status.st_mtime_ns, status.st_size)
            self._changed[path] = status.st_mtime_ns
        elif stat.S_ISDIR(status.st_mode) and self._subfolders:
            if lower in SYSTEM_FOLDERS or Path(self._root + path).is_symlink():
                return
            self._folders[f"{path}/"] = _Folder()
            self._changed[f"{path}/"] = status.st_mtime_ns
            self._look_at(f"{path}/")

    def _remove(self, path: str) -> None:
        self.unreadable.pop(path, None)
        if self.files.pop(path, None):
            self._changed[path] = 0
        elif folder := self._folders.pop(path, None):
            for name in folder.names:
                self._remove(path + name)
                self._remove(f"{path}{name}/")
        parent, slash, name = path.removesuffix("/").rpartition("/")
        if listed := self._folders.get(parent + slash):
            listed.names.discard(name)  # if it is back by the next listing, it is new
