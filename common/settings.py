"""The base of every table in a station file."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo


class Settings(BaseModel):
    """A part of the station file. Unknown keys and values of the wrong type are mistakes."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, hide_input_in_errors=True
    )


def _beside_station(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    if re.search(r"[\x00-\x1f]", str(path)):
        raise ValueError(
            "a path cannot hold a control character, which is what \\n or \\t becomes between "
            "double quotes. Put a Windows path in 'single' quotes"
        )
    return folder / os.path.expanduser(path)  # noqa: PTH111 (Path's raises for "~nobody")


def walk_settings(
    value: object, key: str = "", owner: object = None
) -> Iterator[tuple[object, str, object]]:
    """Every value that is set, with its table and key, whichever plug-in it belongs to."""
    if isinstance(value, BaseModel):
        for name, part in value:
            yield from walk_settings(part, name, value)
    elif isinstance(value, list | tuple | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from walk_settings(part, key, owner)
    elif value is not None:
        yield owner, key, value


StationPath = Annotated[Path, Field(strict=False), AfterValidator(_beside_station)]
