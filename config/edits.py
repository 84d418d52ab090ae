"""What differs between two sound station files, for the audit log."""

import tomllib
from collections.abc import Iterator
from typing import Any

MOST = 40


def list_edits(before: str, after: str) -> list[str]:
    """Name each changed setting. Only numbers are quoted, as a plug-in's text may be a secret."""
    old, new = (dict(_settings(tomllib.loads(text))) for text in (before, after))
    found = []
    for key in old | new:
        pair = old.get(key), new.get(key)
        if pair[0] == pair[1]:
            continue
        if all(isinstance(value, int | float | None) for value in pair):
            found.append(
                "{} from {} to {}".format(key, *("none" if v is None else v for v in pair))
            )
        else:
            found.append(f"{key} {'changed' if key in new else 'removed'}")
    return found if len(found) <= MOST else [*found[:MOST], f"{len(found) - MOST} more"]


def _settings(table: dict[str, Any], place: str = "") -> Iterator[tuple[str, object]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _settings(value, f"{place}{key}.")
        elif not place and isinstance(value, list):  # such as instruments and alarms
            for entry in value:
                owner = f"{entry['instrument']}." if key == "alarm" else ""
                yield from _settings(entry, f"{key} {owner}{entry.get('name', entry.get('kind'))}.")
        else:
            yield f"{place}{key}", value
