"""Lists what differs between two valid station files, for the audit log."""

import tomllib
from collections.abc import Iterator
from typing import Any

MOST_LISTED = 40


def list_edits(before: str, after: str) -> list[str]:
    """Name each changed setting. Only numbers are quoted, as a plug-in's text may be a secret."""
    old = dict(_flatten(tomllib.loads(before)))
    new = dict(_flatten(tomllib.loads(after)))
    edits = [
        _describe(key, old.get(key), new.get(key))
        for key in old | new
        if old.get(key) != new.get(key)
    ]
    if len(edits) > MOST_LISTED:
        return [*edits[:MOST_LISTED], f"{len(edits) - MOST_LISTED} more"]
    return edits


def _describe(key: str, old: object, new: object) -> str:
    if isinstance(old, int | float | None) and isinstance(new, int | float | None):
        return f"{key} from {'none' if old is None else old} to {'none' if new is None else new}"
    return f"{key} removed" if new is None else f"{key} changed"


def _flatten(table: dict[str, Any], place: str = "") -> Iterator[tuple[str, object]]:
    """Give each setting with its full name, such as `alarm cell1.rich.limit`."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{place}{key}.")
        elif not place and isinstance(value, list):  # such as instruments and alarms
            for entry in value:
                name = entry.get("name", entry.get("kind"))
                if "instrument" in entry:  # a name need be unique only within its instrument
                    name = f"{entry['instrument']}.{name}"
                yield from _flatten(entry, f"{key} {name}.")
        else:
            yield f"{place}{key}", value
