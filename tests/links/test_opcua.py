"""The OPC UA server of a running daemon, as node-opcua sees it."""

import os
from datetime import datetime

import pytest
from asyncua import ua

from specvigil.daemon.outputs.opcua.access import GuardedServer, Readers
from specvigil.daemon.outputs.opcua.settings import OpcUaSettings
from support.command import eventually
from support.opcua import visit
from support.servers import free_port, listening
from support.station import Station
from support.syrup import replay, steady, write_table

SWEET = {"name": "sweet", "instrument": "line", "value": "sugar", "kind": "high", "limit": 40}


def test_on_loopback_anyone_reads_value_unit_status_and_time_and_nobody_writes(tmp_path, syrup):
    port = free_port()
    strong = write_table(tmp_path / "strong.csv", [75.0])
    instruments = [
        steady(tmp_path, syrup, value_units={"sugar": "%"}),
        replay(strong, name="strong", models=[syrup.model], loop=True, interval=0.1),
        steady(tmp_path, syrup, name="ended", loop=False, stale_after=0.2),
        steady(tmp_path, syrup, name="twins", models=[syrup.model, syrup.other]),
    ]
    output = {"kind": "opcua", "port": port}
    station = Station(tmp_path, instrument=instruments, alarm=[SWEET], output=[output])
    assert "opcua: can listen" in station.command("check", "--probe").stdout
    with station:
        eventually(lambda: listening(port) and station.health("ended") == "failure")
        names = ["line/sugar", "line/grade", "line/DeviceHealth", "line/alarms/sweet"]
        names += ["strong/sugar", "ended/sugar", "ended/DeviceHealth", "twins/other/sugar"]
        client = {"url": f"opc.tcp://127.0.0.1:{port}", "folder": tmp_path / "pki", "read": names}
        plain, encrypted, admin = visit(
            client, client | {"policy": "Basic256Sha256"}, client | {"login": ["admin", "x"]}
        )
    results = [r for r in station.export("--instrument", "line") if r["model"] == "sugar"]
    for found in (plain, encrypted):
        sugar = found["line/sugar"]
        assert (sugar["value"], sugar["status"]) == (results[0]["values"]["sugar"], "Good")
        assert sugar["unit"] == ["%", 20529]
        time = datetime.fromisoformat(sugar["time"])
        gaps = (abs(datetime.fromisoformat(result["time"]) - time) for result in results)
        assert min(gaps).total_seconds() < 0.001
        assert [found[name]["value"] for name in names[1:4]] == ["thick", 0, True]
        assert found["strong/sugar"]["status"] == "UncertainSensorNotAccurate"
        assert found["strong/sugar"]["value"] == pytest.approx(75, abs=1)
        assert found["ended/sugar"]["status"] == "BadSensorFailure"
        assert (found["ended/sugar"]["value"], found["ended/DeviceHealth"]["value"]) == (None, 1)
        assert found["twins/other/sugar"]["status"] == "Good"
        assert all("Bad" in each["write"] for each in found.values())
    assert "refused" in admin


def test_a_login_and_a_trusted_certificate_each_keep_strangers_out(tmp_path, syrup):
    by_login, by_certificate = free_port(), free_port()
    known = {"folder": tmp_path / "known", "read": ["line/sugar"], "policy": "Aes256_Sha256_RsaPss"}
    known["url"] = f"opc.tcp://127.0.0.1:{by_login}"
    (tmp_path / "password").write_text("sesame ü\n", encoding="utf-8")
    login = {"kind": "opcua", "port": by_login, "username": "dcs", "password_file": "password"}
    station = Station(tmp_path, instrument=[steady(tmp_path, syrup)], output=[login])
    with station:
        eventually(lambda: listening(by_login))
        right, *refused = visit(
            known | {"login": ["dcs", "sesame ü"]},
            known,
            known | {"login": ["dcs", "wrong"]},
            known | {"login": ["admin", "sesame ü"]},
            known | {"login": ["dcs", "sesame ü"], "policy": "None"},
        )
    assert right["line/sugar"]["status"] == "Good"
    assert "Bad" in right["line/sugar"]["write"]
    assert [list(each) for each in refused] == [["refused"]] * 4
    assert "sesame" not in station.log()

    folder = station.data_dir / "outputs" / "opcua"
    certificate = (folder / "certificate.der").read_bytes()
    assert os.name == "nt" or (folder / "server-key.pem").stat().st_mode & 0o077 == 0
    trusted = list((tmp_path / "known" / "own" / "certs").glob("*.pem"))
    station.write(output=[{"kind": "opcua", "port": by_certificate, "trusted_clients": trusted}])
    known["url"] = f"opc.tcp://127.0.0.1:{by_certificate}"
    with station:
        eventually(lambda: listening(by_certificate))
        right, stranger = visit(known, known | {"folder": tmp_path / "stranger"})
    assert right["line/sugar"]["status"] == "Good"
    assert "BadUserAccessDenied" in stranger["refused"]
    assert (folder / "certificate.der").read_bytes() == certificate


def test_an_open_server_is_refused_off_loopback(tmp_path, syrup):
    output = {"kind": "opcua", "host": "0.0.0.0"}
    station = Station(tmp_path, instrument=[syrup.instrument()], output=[output])
    assert "or trusted_clients" in station.command("check", status=2).stderr


def test_the_right_password_is_refused_on_a_channel_without_encryption(monkeypatch):
    monkeypatch.setenv("PASSWORD", "sesame")
    readers = Readers(OpcUaSettings(username="dcs", password_env="PASSWORD"))
    assert readers.get_user(None, "dcs", "sesame", b"a certificate")
    assert readers.get_user(None, "dcs", "sesame", None) is None


def test_a_session_is_known_by_a_long_random_token():
    server = GuardedServer()
    first, second = (server.create_session("client", external=True) for _ in range(2))
    assert first.auth_token != second.auth_token
    assert first.auth_token.NodeIdType == ua.NodeIdType.ByteString
    assert server.lookup_external_session(first.auth_token) is first
