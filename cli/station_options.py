"""The arguments and options that several of a station's commands have."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from specvigil.common.errors import InputError

if TYPE_CHECKING:
    from specvigil.daemon.journal.reader import Span

StationPath = Annotated[Path, Argument(metavar="STATION.toml", show_default=False)]
InstrumentName = Annotated[
    str | None, Option(metavar="NAME", help="Needed if there is more than one.")
]
OnlyInstrument = Annotated[str | None, Option(metavar="NAME", help="Only this one.")]
Point = Annotated[str | None, Option(metavar="NAME", help="One measuring point.")]
TextOrJson = Annotated[Literal["text", "json"], Option()]
Duration = Annotated[float | None, Option(min=0, metavar="SECONDS", help="Stop after this long.")]
ForceModel = Annotated[
    bool, Option("--force", help="Even if a new model reads very unlike the old.")
]
RunNames = Annotated[
    list[str] | None, Option(metavar="NAME", help="A run. Give it again for each further one.")
]
Saturation = Annotated[
    float | None,
    Option(min=0.01, metavar="PERCENT", help="The saturated water content, if it is known."),
]
Time = Annotated[
    str | None, Option(metavar="TIME", help="As 2027-03-01T14:30, local unless it has a zone.")
]


def time_option(option: str, text: str | None, need_clock: bool = False) -> datetime | None:
    """Read the time that an option gives, if it gives one."""
    from specvigil.spectra.times import parse_time

    try:
        return parse_time(text, need_clock=need_clock) if text else None
    except InputError as error:
        raise InputError(f"{option}: {error}") from None


def span_option(instrument: str | None, since: str | None, until: str | None) -> "Span":
    """Read the span of the journal that --instrument, --since and --until give."""
    from specvigil.daemon.journal.reader import Span

    first, last = time_option("--since", since), time_option("--until", until)
    if last and until and ":" not in until:  # a date alone means the whole of that day
        last = (last.replace(tzinfo=None) + timedelta(days=1, milliseconds=-1)).astimezone()
    return Span(instrument, first, last)
