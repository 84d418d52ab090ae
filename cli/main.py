"""The `specvigil` command."""

import io
import sys

import typer

from specvigil.cli import (
    calibrate,
    convert,
    demo,
    deploy,
    history,
    init,
    operate,
    revise,
    select,
    simulate,
    station,
    transfer,
)
from specvigil.spectra.errors import InputError

app = typer.Typer(
    help="Turn a spectrometer into an online analyser. Start with: specvigil demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # rich would double the time that --help takes
    pretty_exceptions_enable=False,  # they print local variables, which may hold secrets
)
for commands in (
    demo,
    convert,
    calibrate,
    select,
    transfer,
    station,
    operate,
    history,
    init,
    revise,
    deploy,
    simulate,
):
    app.add_typer(commands.app)
    for command in commands.app.registered_commands:  # whole, where typer would cut it short
        command.short_help = (command.callback.__doc__ or "").partition("\n")[0]


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows would redirect it in a code page
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app()
    except InputError as error:
        print(f"specvigil: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        cure = "Check the path, its permissions and the free space."
        print(f"specvigil: {place}{error.strerror or error}. {cure}", file=sys.stderr)
        sys.exit(2)
