"""The page on a network: the daemon and its client are in two namespaces, joined by a cable."""

import json
import os
import subprocess

import pytest

from support.certificates import certificate
from support.command import COMMAND, eventually
from support.needs import missing, program
from support.syrup import replay, write_table
from support.web import SWEET, WebStation

ANALYSER, VISITOR = "192.0.2.1", "192.0.2.2"  # reserved for examples, and seen by no one else
READING = (
    "/api/status", "/api/instruments/line", "/api/instruments/line/past", "/metrics", "/healthz",
    "/livez",
)  # fmt: skip
ACKNOWLEDGE = ("/api/acknowledge", {"alarm": "sweet"})
EXPORT = ("/api/instruments/line/export", {"kind": "result"})


@pytest.fixture(scope="module")
def inside():
    """For each of the two addresses, the words that run a command on its computer."""
    ip = program("ip")
    names = {address: f"specvigil-{os.getpid()}-{address}" for address in (ANALYSER, VISITOR)}

    def run(words, check=True):
        return subprocess.run([ip, *words.split()], check=check, capture_output=True)

    try:
        if any(run(f"netns add {name}", check=False).returncode for name in names.values()):
            missing("the right to make network namespaces")
        run(f"-n {names[ANALYSER]} link add cable type veth peer name cable netns {names[VISITOR]}")
        for address, name in names.items():
            run(f"-n {name} address add {address}/24 dev cable")
            run(f"-n {name} link set cable up")
        yield {address: [ip, "netns", "exec", name] for address, name in names.items()}
    finally:
        for name in names.values():
            run(f"netns delete {name}", check=False)


def start(folder, syrup, inside, **web):
    table = write_table(folder / "run.csv", [20.0])
    line = replay(table, models=[syrup.model], loop=True, interval=0.5, stale_after=200)
    station = WebStation(folder, instrument=[line], alarm=[SWEET])
    station.write(web=web)
    station.start(command=[*inside[ANALYSER], *COMMAND])
    eventually(lambda: station.alarm("sweet", active=True))
    return station


def visitor(inside, scheme, *options):
    def request(path, body=None, token=None):
        """The status and the text of the answer. The status is 0 if there is none."""
        words = [program("curl"), "-q", "--silent", "--noproxy", "*", "--max-time", "60", *options]
        words += ["--json", json.dumps(body)] if body else []
        words += ["--header", f"Authorization: Bearer {token}"] if token else []
        words += ["--write-out", "%{http_code}", f"{scheme}://{ANALYSER}:8750{path}"]
        text = subprocess.run([*inside[VISITOR], *words], capture_output=True, text=True).stdout
        return int(text[-3:]), text[:-3]

    return request


def test_reading_needs_a_token_and_only_alarms_can_be_handled_without_tls(tmp_path, syrup, inside):
    request = visitor(inside, "http")
    with start(tmp_path, syrup, inside, host="0.0.0.0") as station:
        reader = station.link("--read-only").partition("#token=")[2]
        assert request("/")[0] == 200
        for path in READING:
            assert [request(path, token=each)[0] for each in (None, reader)] == [401, 200], path
        assert request("/api/results/1")[0] == 401
        assert [request(*ACKNOWLEDGE, each)[0] for each in (None, reader)] == [401, 401]
        assert request(*ACKNOWLEDGE, station.token)[0] == 200
        assert station.export("--kind", "audit")[-1]["who"] == f"page at {VISITOR}"
        for control in (EXPORT, ("/api/reference", {"kind": "dark"})):
            status, text = request(*control, station.token)
            assert (status, "needs TLS" in text) == (403, True)


def test_with_tls_the_operator_may_use_every_control(tmp_path, syrup, inside):
    public, private = certificate(tmp_path, "page", ANALYSER)
    request = visitor(inside, "https", "--cacert", public)
    with start(tmp_path, syrup, inside, host=ANALYSER, certificate=public, key=private) as station:
        assert station.link() == f"https://{ANALYSER}:8750/#token={station.token}"
        reader = station.link("--read-only").partition("#token=")[2]
        assert [request(*EXPORT, each)[0] for each in (None, reader)] == [401, 401]
        status, table = request(*EXPORT, station.token)
        assert (status, table.startswith("seq,time,")) == (200, True)
        assert visitor(inside, "http")("/")[0] == 0


def test_by_default_the_page_cannot_be_reached_from_the_network(tmp_path, syrup, inside):
    subprocess.run([*inside[ANALYSER], program("ip"), "link", "set", "lo", "up"], check=True)
    with start(tmp_path, syrup, inside) as station:
        assert visitor(inside, "http")("/api/status", token=station.token)[0] == 0


def test_a_certificate_that_cannot_be_used_is_bad_input(tmp_path):
    (public, _), (_, other) = certificate(tmp_path, "page"), certificate(tmp_path, "other")
    station = WebStation(tmp_path, instrument=[replay(write_table(tmp_path / "run.csv", [20.0]))])
    station.write(web={"port": station.port, "certificate": public})
    assert "both certificate and key" in station.command("run", status=2).stderr
    station.write(web={"port": station.port, "certificate": public, "key": other})
    assert "belong together" in station.command("run", status=2).stderr
