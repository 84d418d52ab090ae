"""The unit, as far as systemd can judge it without running it."""

import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from support.command import eventually
from support.needs import ROOT, program
from support.station import Station
from support.web import SWEET, WebStation

NOBODY = 65534


def analyse(unit):
    """Without --recursive-errors, a misspelt key would pass."""
    analyzer = program("systemd-analyze")
    verify = [analyzer, "verify", "--recursive-errors=no", unit]
    done = subprocess.run(verify, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    security = [analyzer, "security", "--offline=true", "--threshold=25", unit]
    done = subprocess.run(security, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def values(unit, key):
    return [
        shlex.split(value) for value in re.findall(rf"^{key}=(.*)", unit.replace("%%", "%"), re.M)
    ]


def test_the_shipped_unit_is_sound_and_hardened():
    analyse(ROOT / "systemd/specvigil.service")


def test_a_fitted_unit_is_sound_and_hardened_and_holds_no_secret(tmp_path, syrup):
    folder = tmp_path / "100% my lab 水"
    mqtt = {"url": "mqtt://127.0.0.1", "username": "u", "password_file": "broker-password"}
    influx = {"url": "http://127.0.0.1", "bucket": "b", "token_env": "NOT_SET_HERE"}
    station = Station(folder, instrument=[syrup.instrument()], mqtt=mqtt, influx=influx)
    station.write(station={"name": "Süd", "data_dir": "state"}, web={"port": 80})
    (folder / "broker-password").write_text("a-made-up-secret")
    said = station.command("systemd", "--output", tmp_path / "out").stdout
    (path,) = (tmp_path / "out").glob("*.service")
    analyse(path)
    unit = path.read_text("utf-8")
    assert "made-up" not in unit
    assert f"enable --now {path.name}" in said
    assert values(unit, "ExecStart")[0][-2:] == ["run", str(station.path)]
    assert values(unit, "BindPaths") + values(unit, "ReadWritePaths") == [[str(station.data_dir)]]
    assert f"LoadCredential=broker-password:{folder}/broker-password\n" in unit.replace("%%", "%")
    assert values(unit, "EnvironmentFile") == [["/etc/specvigil/Süd.env"]]
    assert values(unit, "AmbientCapabilities") == values(unit, "CapabilityBoundingSet") != [[]]
    if tmp_path.is_relative_to("/tmp"):  # which PrivateTmp would hide
        shown = [Path(folder.removeprefix("-")) for (folder,) in values(unit, "BindReadOnlyPaths")]
        for needed in (station.path, syrup.model, syrup.table):
            assert any(needed.is_relative_to(folder) for folder in shown)


@pytest.mark.parametrize(
    ("data_dir", "line"),
    [
        ("/var/lib/specvigil/lab", 'StateDirectory="specvigil/lab"'),
        ("/srv/lab", 'ReadWritePaths="/srv/lab"'),
        ("/home/chemist/lab", 'BindPaths="/home/chemist/lab"'),
    ],
)
def test_only_the_data_directory_is_writable(tmp_path, syrup, data_dir, line):
    identity = {"name": "lab", "data_dir": data_dir}
    unit = Station(tmp_path, station=identity, instrument=[syrup.instrument()]).command("systemd")
    assert re.findall(r"^(?:StateDirectory|ReadWritePaths|BindPaths)=.*", unit.stdout, re.M) == [
        line
    ]


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"station": {"name": "lab", "data_dir": "."}}, "a folder of its own"),
        ({"station": {"name": "lab", "data_dir": "/var"}}, "a folder of its own"),
        ({"station": {"name": "lab", "data_dir": "~/state"}}, "Write paths in full"),
        ({"station": {"name": "lab", "data_dir": "a\nUser=root"}}, "a control character"),
        ({"station": {"name": "lab", "data_dir": "a$b"}}, "cannot stand in a unit"),
        ({"instrument": [{"name": "a", "driver": "replay"}]}, "path: missing"),
        (
            {
                "mqtt": {"url": "mqtt://127.0.0.1", "username": "u", "password_file": "a/secret"},
                "influx": {"url": "http://127.0.0.1", "bucket": "b", "token_file": "b/secret"},
            },
            "would be one credential",
        ),
    ],
)
def test_a_station_that_a_unit_would_get_wrong_is_refused(tmp_path, syrup, tables, words):
    station = Station(tmp_path, **{"instrument": [syrup.instrument()]} | tables)
    assert words in station.command("systemd", status=2).stderr


def test_the_unit_carries_the_outputs_secrets_and_low_ports(tmp_path, syrup):
    outputs = [
        {"kind": "notify", "url_file": "alarm-url"},
        {"kind": "opcua", "username": "dcs", "password_env": "DCS_PASSWORD"},
        {"kind": "modbus", "name": "rtu", "serial_port": "/dev/ttyUSB0"},
    ]
    station = Station(tmp_path, instrument=[syrup.instrument()], output=outputs)
    unit = station.command("systemd").stdout
    assert values(unit, "LoadCredential") == [[f"alarm-url:{tmp_path}/alarm-url"]]
    assert values(unit, "EnvironmentFile") == [["/etc/specvigil/lab.env"]]
    assert not values(unit, "AmbientCapabilities")
    station.write(output=[{"kind": "modbus"}])
    assert values(station.command("systemd").stdout, "AmbientCapabilities")


def test_sysusers_makes_the_user_and_groups_that_the_unit_names(tmp_path):
    (tmp_path / "etc").mkdir()
    command = [program("systemd-sysusers"), f"--root={tmp_path}", "--dry-run", "-"]
    users = (ROOT / "systemd/specvigil.conf").read_text()
    made = subprocess.run(command, input=users, capture_output=True, text=True, check=True).stderr
    unit = (ROOT / "systemd/specvigil.service").read_text()
    assert f"user '{values(unit, 'User')[0][0]}'" in made
    assert all(f"group '{group}'" in made for group in values(unit, "SupplementaryGroups")[0])


def command_for_nobody(account):
    """This Python may lie in root's home, and then the system's must run our packages."""
    start = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r}); "
    start += "from specvigil.cli.main import main; main()"
    for python in (sys.executable, "/usr/bin/python{}.{}".format(*sys.version_info)):
        command = [python, "-c", start]
        with suppress(OSError):
            if not subprocess.run([*command, "--help"], capture_output=True, **account).returncode:
                return command
    return pytest.skip("needs a Python and a checkout that another user can read")


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to run the daemon as another user")
def test_an_administrator_can_command_a_daemon_that_has_its_own_user(syrup):
    account = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "umask": 0o027, "cwd": "/"}
    command = command_for_nobody(account)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        for file in (syrup.model, syrup.table):
            (folder / file.name).write_bytes(file.read_bytes())
        line = syrup.instrument(path="syrup.csv", models=["sugar.model"], loop=True, interval=0.2)
        station = WebStation(folder, instrument=[line], alarm=[SWEET | {"limit": -100}])
        station.data_dir.mkdir(0o750)
        os.chown(station.data_dir, NOBODY, NOBODY)
        sudo = {"env": os.environ | {"SUDO_USER": "alex"}, "umask": 0o077}
        with station.start(command=command, **account):
            eventually(lambda: station.alarm("sweet", active=True))
            station.command("acknowledge", "sweet", **sudo)
            assert station.token in station.link()
            station.command("swap", "sugar", syrup.other, **sudo)
        assert "alex" in {entry["who"] for entry in station.export("--kind", "audit")}
        station.command("rollback", "sugar", **sudo)
        assert not [path for path in station.data_dir.rglob("*") if path.stat().st_uid != NOBODY]
        with station.start(command=command, **account):
            eventually(lambda: station.latest("line"))
