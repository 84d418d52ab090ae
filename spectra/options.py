"""What a user can say of a text file, where the reader would otherwise decide for itself."""

import codecs
from dataclasses import dataclass
from typing import Literal

from specvigil.common.errors import InputError
from specvigil.spectra.times import DateOrder

# Each row is a spectrum; each column is one, after an axis; or rows hold sensors' readings alone.
Layout = Literal["rows", "columns", "readings"]


@dataclass(frozen=True)
class ReadOptions:
    """Choices that overrule the reader. None leaves a choice to it."""

    date_order: DateOrder | None = None
    layout: Layout | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.delimiter not in (None, ",", ";", "|", "\t", " "):
            raise InputError("the delimiter must be a comma, semicolon, bar, tab or space.")
        if self.decimal not in (None, ".", ","):
            raise InputError("the decimal mark must be a point or a comma.")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except (LookupError, UnicodeError):
            raise InputError(
                f"{self.encoding!r} is not an encoding. Give one such as utf-8 or gb18030."
            ) from None


AUTOMATIC = ReadOptions()
