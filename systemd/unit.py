"""Fits the shipped unit to one station: its program, folders and secrets."""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from pydantic import BaseModel

from specvigil.common.errors import InputError
from specvigil.common.server import NamesSecrets
from specvigil.common.settings import walk_settings
from specvigil.config.station import StationSettings

HERE = Path(__file__).parent
STATE = Path("/var/lib")
HIDDEN = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")  # by ProtectHome and PrivateTmp
SECRET_FILES = ("password_file", "token_file", "url_file")
SECRET_VARIABLES = ("password_env", "token_env", "url_env")


def _plain(path: Path | str) -> str:
    """Escape a path for a unit, and refuse signs that systemd's settings read differently."""
    if re.search(r"""["'\\$:]|\s$""", str(path)) or not str(path).isprintable():
        raise InputError(
            f"{str(path)!r} cannot stand in a unit. Move it to a path without quotes, \\, $ or :"
        )
    return str(path).replace("%", "%%")


def _quoted(path: Path | str) -> str:
    return f'"{_plain(path)}"'


def _hidden(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in HIDDEN)


def _writable(data_dir: Path, others: Sequence[Path]) -> list[str]:
    """The lines that let the service write its data directory, and none of the `others`."""
    for other in others:
        if other.resolve().is_relative_to(data_dir):
            raise InputError(
                f"the service would own its data_dir, {data_dir}, and with it {other}. "
                'Give it a folder of its own, such as data_dir = "/var/lib/specvigil"'
            )
    if data_dir.is_relative_to(STATE):
        return [f"StateDirectory={_quoted(data_dir.relative_to(STATE))}"]
    return [f"{'BindPaths' if _hidden(data_dir) else 'ReadWritePaths'}={_quoted(data_dir)}"]


def _readable(paths: Sequence[Path]) -> list[str]:
    """The lines that let the service read paths in hidden folders.

    They name whole folders, as a file that is replaced would not show through a mount of its own.
    """
    forms = {form for path in paths for form in (Path(os.path.normpath(path)), path.resolve())}
    folders = {path if path.is_dir() or not path.exists() else path.parent for path in forms}
    hidden = {folder for folder in folders if _hidden(folder)}
    outermost = (folder for folder in hidden if hidden.isdisjoint(folder.parents))
    return [f"BindReadOnlyPaths={_quoted(f'-{folder}')}" for folder in sorted(outermost)]


def _credentials(files: set[Path]) -> list[str]:
    named: dict[str, Path] = {}
    for file in sorted(files):
        if not re.fullmatch(r"[\w.@-]+", file.name, re.ASCII):
            raise InputError(
                f"{file}: a credential's name needs plain letters and digits. Rename it"
            )
        if (other := named.setdefault(file.name, file)).resolve() != file.resolve():
            raise InputError(f"{other} and {file} would be one credential. Rename one of them")
    return [
        f"LoadCredential={name}:{_plain(os.path.normpath(file))}" for name, file in named.items()
    ]


def _unit(
    path: Path, station: StationSettings, parts: Sequence[BaseModel], ports: Sequence[int]
) -> str:
    """Fill in the shipped unit. The service will use the Python that runs this."""
    path, data_dir = path.absolute(), station.station.data_dir
    program = [Path(sys.executable), Path(sys.prefix), Path(sys.base_prefix), HERE.parent]
    read, secrets, from_environment = [path], set(), False
    for owner, key, value in walk_settings([station, *parts]):
        if isinstance(owner, NamesSecrets) and key in SECRET_VARIABLES:
            from_environment = True
        elif isinstance(owner, NamesSecrets) and key in SECRET_FILES and isinstance(value, Path):
            secrets.add(value)
        elif isinstance(value, Path) and key != "data_dir":
            read.append(value)
    if data_dir.is_symlink():  # the link must be there to be followed
        read.append(data_dir.parent)
    lines = [
        f"ExecStart={_quoted(sys.executable)} -m specvigil.cli run {_quoted(path)}",
        *_writable(data_dir.resolve(), [path, *program, *secrets, STATE]),
        *_readable([*read, *program]),
        *_credentials(secrets),
    ]
    if from_environment:
        lines.append(f"EnvironmentFile=/etc/specvigil/{station.station.name}.env")
    text = (HERE / "specvigil.service").read_text("utf-8")
    if any(port < 1024 for port in ports):
        right = "CAP_NET_BIND_SERVICE"
        lines.append(f"AmbientCapabilities={right}")
        text = text.replace("CapabilityBoundingSet=", f"CapabilityBoundingSet={right}")
    about = (
        f"specvigil station {station.station.name}\nRequiresMountsFor={_quoted(data_dir.resolve())}"
    )
    text = text.replace("specvigil online analyser", about)
    return re.sub(r"# The station\..*?\n\n", lambda _: "\n".join(lines) + "\n\n", text, flags=re.S)


def service_files(
    path: Path, station: StationSettings, parts: Sequence[BaseModel], ports: Sequence[int]
) -> dict[str, str]:
    """Make the service's files, by name, with the unit first.

    `parts` are the drivers' and outputs' own settings, and `ports` are those that it listens on.
    """
    if re.search(r"""^[^#\n]*["']~[\w-]*/""", path.read_text("utf-8-sig"), re.M):
        raise InputError(f"{path}: ~ is another folder for the service's user. Write paths in full")
    name = re.sub(r"[^A-Za-z0-9_.-]", lambda sign: f"u{ord(sign[0]):x}", station.station.name)
    shipped = {
        file: (HERE / file).read_text("utf-8") for file in ("specvigil.conf", "60-specvigil.rules")
    }
    return {f"specvigil-{name}.service": _unit(path, station, parts, ports)} | shipped


def install_steps(folder: Path, names: Iterable[str], station: StationSettings) -> list[str]:
    """The commands that install and start the written files."""
    unit, users, rules = (folder.absolute() / name for name in names)
    data_dir = station.station.data_dir.resolve()
    steps: list[list[object]] = [
        ["install", "-Dm644", users, f"/etc/sysusers.d/{users.name}"],
        ["install", "-m644", rules, "/etc/udev/rules.d/"],
        ["install", "-m644", unit, "/etc/systemd/system/"],
        ["systemd-sysusers"],
        ["udevadm", "control", "--reload"],
        ["udevadm", "trigger", "--subsystem-match=usb"],
    ]
    if not data_dir.is_relative_to(STATE):  # there, systemd sees to it
        steps += [["mkdir", "-p", data_dir], ["chown", "-R", "specvigil:", data_dir]]
    steps += [["systemctl", "daemon-reload"], ["systemctl", "enable", "--now", unit.name]]
    return [f"  sudo {shlex.join(map(str, step))}" for step in steps]
