"""Finds a driver, an output or an actuator by its name in the station file."""

from collections.abc import Mapping
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import TypeVar

from specvigil.common.errors import InputError

T = TypeVar("T")


def find_plugin(
    kind: str, name: str, built_in: Mapping[str, str], group: str, base: type[T]
) -> type[T]:
    """Import the built-in class of this name, or one that another package offers in `group`.

    `kind` is the word for it in messages, such as "driver". `built_in` gives each class as
    "module:Class", so that a station imports only the libraries that it uses.
    """
    known = dict(built_in)
    if name not in known:
        known = {point.name: point.value for point in entry_points(group=group)} | known
    if name not in known:
        raise InputError(f"there is no {kind} {name!r}. Use one of: {', '.join(sorted(known))}")
    try:
        plugin = resolve_name(known[name])
    except Exception as error:  # another package's import can raise anything
        raise InputError(
            f"the {kind} {name!r} ({known[name]}) cannot be loaded: {error}. Reinstall its package"
        ) from error
    if not (isinstance(plugin, type) and issubclass(plugin, base)):
        raise InputError(
            f"the {kind} {name!r} ({known[name]}) must be a subclass of {base.__name__}"
        )
    return plugin
