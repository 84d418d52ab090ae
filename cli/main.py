"""The `specvigil` command."""

import io
import sys
from typing import Annotated

import typer

from specvigil.cli import (
    calibrate,
    convert,
    demo,
    deploy,
    explore,
    export,
    history,
    import_model,
    init,
    laboratory,
    operate,
    plant_tables,
    residual,
    runs,
    sampling,
    select,
    service,
    simulate,
    station,
    swap,
    transfer,
    update,
)
from specvigil.common.errors import InputError

CURES: dict[type, str] = {
    FileNotFoundError: "Check the path.",
    IsADirectoryError: "Name a file, not a folder.",
    PermissionError: "Check its permissions, and that no other program has it open.",
}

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
    explore,
    calibrate,
    import_model,
    residual,
    select,
    transfer,
    station,
    operate,
    export,
    history,
    plant_tables,
    init,
    swap,
    laboratory,
    update,
    runs,
    sampling,
    deploy,
    service,
    simulate,
):
    app.add_typer(commands.app)
    for command in commands.app.registered_commands:  # whole, where typer would cut it short
        command.short_help = (command.callback.__doc__ or "").partition("\n")[0]


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"specvigil {version('specvigil')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Take the options that come before a command."""


def _flags_for(error: BaseException | None) -> str:
    """Name the flags that would settle an error, or the error that it rewords."""
    while isinstance(error, InputError):
        if error.options:
            flags = (f"--{name.replace('_', '-')}" for name in error.options)
            return f" See {' and '.join(flags)}."
        error = error.__context__
    return ""


def main() -> None:
    """Run the command line, and print bad input and file errors without a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows would redirect it in a code page
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app()
    except InputError as error:
        print(f"specvigil: {error}{_flags_for(error)}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        cure = CURES.get(type(error), "Check the path, its permissions and the free space.")
        print(f"specvigil: {place}{error.strerror or error}. {cure}", file=sys.stderr)
        sys.exit(2)
