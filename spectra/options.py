"""What a user can say of a text file, where the reader would otherwise decide for itself."""

from dataclasses import dataclass

from specvigil.spectra.times import DateOrder


@dataclass(frozen=True)
class ReadOptions:
    """Choices that overrule the reader. None leaves a choice to it."""

    date_order: DateOrder | None = None


AUTOMATIC = ReadOptions()
