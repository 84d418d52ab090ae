"""Simulated instruments and simulated training data."""

import signal
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from specvigil.common.errors import InputError

if TYPE_CHECKING:
    from specvigil.simulators.device import Simulator
    from specvigil.simulators.manifold import Manifold

app = typer.Typer()
VIEWS = ("sample", "reference", "dark")


@app.command()
def simulate(
    names: Annotated[list[str], Argument(metavar="NAME...", show_default=False)],
    output: Annotated[Path | None, Option(help="For a material: the table to write.")] = None,
    count: Annotated[int, Option(min=1, max=100_000, help="Samples to write.")] = 200,
    opus_files: Annotated[
        bool, Option("--opus-files", help="Write gas as a folder of OPUS files and a spreadsheet.")
    ] = False,
    speed: Annotated[float, Option(min=0.001, help="Simulated seconds in a real one.")] = 60,
    interval: Annotated[float, Option(min=0.001, help="Seconds between exported spectra.")] = 1,
    folder: Annotated[Path, Option(help="Where exports and terminals go.")] = Path("simulated"),
    port: Annotated[
        int, Option(min=0, max=65500, help="The first instrument's TCP port; 0 takes free ones.")
    ] = 0,
    terminals: Annotated[
        bool, Option("--terminals", help="Serve serial instruments on pseudo-terminals.")
    ] = False,
    fault: Annotated[
        list[str] | None, Option(metavar="NAME=RATE", help="Inject a fault, as in hang=0.05.")
    ] = None,
    delay: Annotated[float, Option(min=0, max=86400, help="Seconds that a late reply takes.")] = 15,
    seed: Annotated[int, Option(min=0)] = 0,
    duration: Annotated[float | None, Option(min=0, help="Stop after so many seconds.")] = None,
) -> None:
    """Run simulated instruments, or write simulated training data.

    \b
    Instruments: opus, opus-folder, xds, usb2000-serial, usb2000, visa, balance, balance-sbi,
      modbus, modbus-rtu. The valves in front of the gas cell: manifold.
    Materials, with --output: rock, gas, single-gases, fruit.
    Faults: hang, disconnect, garbage, babble, short, late, saturation, ageing, drift.

    Instruments print their blocks for a station file, then run until Ctrl-C. Meanwhile, type
    reference, dark or sample to change what they see, or a fault's name to cause it once. For the
    manifold, type leak, stuck or empty and a valve; no-flow, fault or maintenance; or mend.

    \b
    Examples:
      specvigil simulate xds balance --speed 100
      specvigil simulate opus --fault hang=0.05
      specvigil simulate opus manifold modbus
      specvigil simulate gas --output gas.csv
    """
    from specvigil.simulators.laboratory import ACTUATORS, NAMES, Laboratory, toml_table
    from specvigil.simulators.training import MATERIALS

    if output or opus_files or set(names) & set(MATERIALS):
        if not output or len(names) > 1 or names[0] not in MATERIALS:
            raise InputError(f"to write data, give --output and one of: {', '.join(MATERIALS)}")
        _write(names[0], output, count, opus_files, seed)
        return
    if len(set(names)) < len(names) or not set(names) <= set(NAMES + ACTUATORS):
        raise InputError(f"name each instrument once, from: {', '.join(NAMES + ACTUATORS)}")
    laboratory = Laboratory(
        folder, speed, interval, seed, terminals=terminals, rates=_rates(fault or []), delay=delay
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as running:
        simulators = [
            running.enter_context(laboratory.build(name, port + index if port else 0))
            for index, name in enumerate(names)
        ]
        for name, simulator in zip(names, simulators, strict=True):
            keys = {"name": name, **simulator.settings()}
            print(toml_table(f"[[{simulator.table}]]", keys), flush=True)
        print("Simulating. Ctrl-C stops.", file=sys.stderr)
        targets = (simulators, laboratory.manifold)
        threading.Thread(target=_read_keyboard, args=targets, daemon=True).start()
        start = time.monotonic()
        while duration is None or time.monotonic() - start < duration:
            time.sleep(0.1)


def _rates(faults: list[str]) -> dict[str, float]:
    try:
        return {name: float(rate) for name, rate in (fault.split("=") for fault in faults)}
    except ValueError as error:
        raise InputError("give each --fault as NAME=RATE, such as hang=0.05") from error


def _read_keyboard(simulators: "list[Simulator]", manifold: "Manifold") -> None:
    if hasattr(signal, "SIGTTIN"):  # in a shell's background, reading would suspend the process
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTTIN})
    # Unbuffered, as a thread that waits on sys.stdin's lock breaks Python's exit.
    with suppress(OSError), open(0, "rb", buffering=0, closefd=False) as keyboard:
        for line in keyboard:
            typed = " ".join(line.decode(errors="replace").lower().split())
            try:
                _apply_typed(typed, simulators, manifold)
                print(f"Now: {typed}", file=sys.stderr)
            except InputError as error:
                print(error, file=sys.stderr)


def _apply_typed(typed: str, simulators: "list[Simulator]", manifold: "Manifold") -> None:
    from specvigil.simulators.faults import SUDDEN
    from specvigil.simulators.manifold import TROUBLES

    word, _, valve = typed.partition(" ")
    if word in TROUBLES:
        manifold.cause(word, valve or None)
    elif typed in VIEWS:
        for simulator in simulators:
            simulator.view = typed
    elif typed in SUDDEN:
        for simulator in simulators:
            simulator.faults.pending.append(typed)
    else:
        raise InputError(f"Type: {', '.join(VIEWS + SUDDEN + TROUBLES)}")


def _write(name: str, output: Path, count: int, opus_files: bool, seed: int) -> None:
    from specvigil.simulators.training import MATERIALS, write_opus_files, write_table

    if opus_files and name != "gas":
        raise InputError("only gas is measured with OPUS. Leave out --opus-files")
    if not opus_files and not output.name.endswith((".csv", ".csv.gz")):
        raise InputError(f"{output}: a table's name must end in .csv or .csv.gz")
    if output.exists():
        raise InputError(f"{output} exists. Remove it, or choose another --output")
    output.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=output.parent) as scratch:
        draft = Path(scratch, output.name)
        if opus_files:
            write_opus_files(draft, count, seed)
        else:
            write_table(draft, name, count, seed)
        draft.rename(output)
    material = MATERIALS[name]
    options = f"--unit {material.unit} --signal {material.signal}"
    hint = f"{output / 'concentrations.csv'} --spectra {output}" if output.is_dir() else options
    print(f"Wrote {count} simulated samples to {output}. Train with: {hint}", file=sys.stderr)
