"""The page's server over HTTP: who may do what, and what it tells monitors."""

import re
import socket
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specvigil.analysis.prediction import Prediction
from specvigil.daemon.events import Result
from specvigil.daemon.present import Latest, Present
from specvigil.daemon.records import Record
from specvigil.daemon.web import metrics, views
from specvigil.daemon.web.tokens import keep_token, reading_token
from specvigil.spectra.spectrum import Spectrum
from support.command import eventually
from support.servers import free_port
from support.station import Station
from support.syrup import replay, write_table
from support.web import SWEET, WebStation

ACKNOWLEDGE = ("/api/acknowledge", {"alarm": "sweet"})
SAMPLE = re.compile(r'(specvigil_\w+)\{((?:\w+="(?:[^"\\\n]|\\[\\"n])*",?)+)\} (\S+)')


def line(folder, syrup, **settings):
    table = write_table(folder / "run.csv", [20.0])
    return replay(table, models=[syrup.model], loop=True, interval=0.2, stale_after=200) | settings


@pytest.fixture(scope="module")
def station(tmp_path_factory, syrup):
    folder = tmp_path_factory.mktemp("web")
    with WebStation(folder, instrument=[line(folder, syrup)], alarm=[SWEET]) as station:
        eventually(lambda: station.alarm("sweet", active=True))
        yield station


def samples(text):
    lines = [line for line in text.split("\n")[:-1] if not line.startswith("#")]
    return [SAMPLE.fullmatch(line).groups() for line in lines]


def test_acting_needs_the_full_token_from_our_own_origin(station):
    token = station.token
    for refused, status in (
        ({}, 401),
        ({"token": token[:-1]}, 401),
        ({"token": "é" * 43}, 401),
        ({"token": reading_token(token)}, 401),
        ({"token": token, "Origin": "http://other.example"}, 403),
        ({"token": token, "Origin": f"http://127.0.0.1:{station.port + 1}"}, 403),
        ({"token": token, "Origin": "null"}, 403),
    ):
        assert station.request(*ACKNOWLEDGE, **refused).status == status, refused
    assert station.request("/api/acknowledge?alarm=sweet", token=token).status == 405
    assert station.alarm("sweet")["state"] == "unacknowledged"

    reply = station.request(*ACKNOWLEDGE, token, Origin=station.url.rstrip("/"))
    assert reply.json() == {"answer": "sweet is acknowledged"}
    audit = station.export("--kind", "audit")
    assert (audit[-1]["action"], audit[-1]["who"]) == ("acknowledge", "page at 127.0.0.1")


@pytest.mark.parametrize("path", ["/", "/api/status", "/metrics", "/healthz"])
def test_only_loopback_names_are_answered(station, path):
    for host in ("other.example", "127.0.0.1.other.example", "localhost.other.example:80", "[", ""):
        assert station.request(path, Host=host).status == 403
    for host in ("localhost:9000", "127.0.0.1", "[::1]:8750"):  # a tunnel has a port of its own
        assert station.request(path, Host=host).status == 200


def test_bad_requests_get_a_reason_and_change_nothing(station):
    for body, status, words in (
        ("{", 400, "JSON"),
        ({"alarm": "sweet"}, 400, "minutes"),
        ({"alarm": "sweet", "minutes": 5, "who": "someone"}, 400, "who"),
        ('{"alarm": "sweet", "minutes": NaN}', 400, "finite"),
        ({"alarm": "sweet", "minutes": 1e9}, 400, "1440 minutes"),
        ({"alarm": "sour", "minutes": 5}, 400, "no such alarm"),
        ({"alarm": "x" * 17_000, "minutes": 5}, 413, "16384 bytes"),
    ):
        reply = station.request("/api/shelve", body, station.token)
        assert (reply.status, words in reply.text) == (status, True), reply
    assert station.request("/api/instruments/line/past?events=1000000").status == 400
    assert station.request("/api/instruments/other").status == 400
    assert station.request("/static/../tokens.py").status == 404
    assert station.alarm("sweet")["shelved_until"] is None
    assert "Traceback" not in station.log()


def test_the_token_is_in_its_file_and_its_link_and_nowhere_else(station):
    token = station.token
    assert station.link() == f"{station.url}#token={token}"
    assert token not in station.link("--read-only")
    assert (station.data_dir / "page-token").stat().st_mode & 0o777 == 0o600
    for path in ("/", "/api/status", "/api/instruments/line", "/metrics", "/healthz"):
        reply = station.request(path, token=token)
        assert token not in reply.text
        assert "unsafe" not in reply.headers["content-security-policy"]
    assert token not in station.log()
    files = [path for path in station.data_dir.rglob("*") if path.is_file()]
    assert [path.name for path in files if token.encode() in path.read_bytes()] == ["page-token"]


def test_a_token_lasts_unless_it_is_empty_or_others_could_read_it(tmp_path):
    token, file = keep_token(tmp_path), tmp_path / "page-token"
    assert keep_token(tmp_path) == token
    file.chmod(0o644)
    assert keep_token(tmp_path) != token
    assert file.stat().st_mode & 0o777 == 0o600
    file.write_text("")
    assert len(keep_token(tmp_path)) == 43


def test_metrics_give_the_value_with_its_verdict(station):
    reply = station.request("/metrics")
    assert reply.headers["content-type"].startswith("text/plain; version=0.0.4")
    found = {(name, labels): float(value) for name, labels, value in samples(reply.text)}
    assert len(found) == len(samples(reply.text))
    source = 'station="lab",instrument="line"'
    value = found["specvigil_value", f'{source},model="sugar",name="sugar",status="good"']
    assert value == pytest.approx(20, abs=0.5)
    assert found["specvigil_alarm", f'{source},name="sweet",priority="high"'] == 1
    assert found["specvigil_results_total", 'station="lab"'] >= 1
    assert "# TYPE specvigil_missed_polls_total counter" in reply.text


@given(st.text(), st.text())
def test_any_name_stays_within_its_label(name, word):
    present, reading = Present("s"), Result("i", Prediction("good", values={name: word}))
    present.measuring.add("i")
    present.show(Latest(reading, Record(0, 0, *reading.series, b""), float("inf")))
    found = samples(metrics.exposition(present))
    assert [name for name, *_ in found][3:] == ["specvigil_class"]


def test_a_silent_instrument_fails_healthz_and_its_value_leaves_the_metrics(tmp_path, syrup):
    instrument = line(tmp_path, syrup, loop=False, stale_after=0.5)
    with WebStation(tmp_path, instrument=[instrument]) as station:
        eventually(lambda: station.latest("line") and station.health("line") == "failure")
        reply = station.request("/healthz")
        assert reply.status == 503
        assert reply.json()["faults"][0].startswith("line: no value")
        assert station.request("/livez").status == 200
        names = [name for name, *_ in samples(station.request("/metrics").text)]
        assert "specvigil_result_timestamp_seconds" in names
        assert "specvigil_value" not in names


def test_a_dead_link_fails_healthz(tmp_path, syrup):
    with socket.socket() as deaf:  # holds a port at which nothing listens
        deaf.bind(("127.0.0.1", 0))
        mqtt = {"url": f"mqtt://127.0.0.1:{deaf.getsockname()[1]}"}
        with WebStation(tmp_path, instrument=[line(tmp_path, syrup)], mqtt=mqtt) as station:
            eventually(lambda: station.alarm("mqtt", active=True))
            assert station.request("/healthz").json()["faults"][0].startswith("mqtt: ")
            assert 'sink_connected{station="lab",sink="mqtt"} 0' in station.request("/metrics").text


def test_variables_are_marked_in_the_unit_of_the_spectrum():
    read = np.array([True, True, False, False, True])
    model = SimpleNamespace(
        axis=np.array([1e3, 1250, 1500, 1600, 2e3]), unit="nm", reads={"a": read}
    )
    assert views._bands(model, "nm") == [[1000, 1250], [2000, 2000]]
    assert views._bands(model, "1/cm") == [[8000, 10_000], [5000, 5000]]
    assert views._bands(model, "pixel") == []


def test_thinning_a_long_spectrum_keeps_its_narrowest_peaks():
    y = np.zeros(100_003)
    y[[777, 100_002]] = 3, -2
    drawn = views.drawn_spectrum(Spectrum(np.arange(len(y), dtype=float), y))
    assert len(drawn["x"]) < 2100
    assert drawn["x"][drawn["y"] != 0].tolist() == [777, 100_002]


def test_a_taken_port_is_bad_input(tmp_path, syrup):
    station = WebStation(tmp_path, instrument=[line(tmp_path, syrup)])
    with socket.create_server(("127.0.0.1", station.port)):
        assert "Choose a free port" in station.command("run", status=2).stderr


def test_page_says_what_it_lacks(tmp_path, syrup):
    station = Station(tmp_path, instrument=[line(tmp_path, syrup)])
    assert "Add the line [web]" in station.command("page", status=2).stderr
    station.write(web={"port": free_port()})
    assert "Start the station first" in station.command("page", status=2).stderr


def test_serving_imports_no_heavy_library():
    script = "import sys, specvigil.daemon.web.server as s; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"plotly", "scipy", "sklearn", "jinja2"} & set(modules)


def test_a_page_that_fails_raises_an_alarm_stops_nothing_and_comes_back(tmp_path, syrup):
    broken = tmp_path / "broken"
    failing_while_the_file_exists = (
        "import os; from uvicorn import Server; serve = Server.serve\n"
        f"Server.serve = lambda *a: 1 / 0 if os.path.exists({str(broken)!r}) else serve(*a)\n"
        "from specvigil.cli.main import main; main()"
    )
    broken.touch()
    station = WebStation(tmp_path, instrument=[line(tmp_path, syrup)])
    with station.start(command=[sys.executable, "-c", failing_while_the_file_exists]):
        alarm = eventually(lambda: station.alarm("live-page", active=True))
        assert "cannot be served: ZeroDivisionError" in alarm["message"]
        before = station.counts()["results"]
        eventually(lambda: station.counts()["results"] > before)
        broken.unlink()
        eventually(lambda: station.alarm("live-page", active=False))
        assert station.request("/livez").status == 200
