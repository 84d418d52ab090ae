"""Servers that are absent, silent, or refuse."""

import gzip
import http.server
import itertools
import os
import signal
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager

import pytest

from support.certificates import certificate
from support.command import eventually
from support.needs import program
from support.servers import InfluxDB, Mosquitto, Nginx, Subscriber
from support.sizes import size, usage
from support.station import Station
from support.syrup import replay, write_table

RESULTS = "specvigil/lab/+/result/#"
ALL = list(range(1, 81))
SECRET = "pä55 word"


def seqs(results):
    return list(dict.fromkeys(result["seq"] for result in results))


def stored(influx, database, **login):
    return [row["seq"] for row in influx.query("SELECT seq FROM result", database, **login)]


@contextmanager
def paused(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def test_a_backlog_drains_in_order_behind_the_present(tmp_path, syrup, influx, database):
    backlog = size(15_000, 100_000)
    broker = Mosquitto(tmp_path / "broker", "allow_anonymous true\nmax_queued_messages 0")
    unpaced = {"url": broker.url, "backlog_rate": 0}
    servers = {"mqtt": unpaced, "influx": {"url": influx.url, "bucket": database}}
    with Station(tmp_path, instrument=[syrup.instrument(loop=True)], **servers) as station:
        eventually(lambda: station.counts()["results"] > 12_000, 200)
        early = usage(station.process)[0]
        eventually(lambda: station.counts()["results"] > backlog, 600)
        station.write(instrument=[syrup.instrument(interval=3600)])
        station.ask("reload")
        eventually(lambda: station.alarm("mqtt").get("active"))
        eventually(lambda: station.counts()["influx_backlog"] == 0)
        total, late = station.counts()["results"], usage(station.process)[0]
        assert late < early + 25
        with paused(station.process):
            subscriber = Subscriber(broker.start().port)
        try:
            began = time.monotonic()
            eventually(lambda: station.counts()["mqtt_backlog"] == 0, 600)
            took = time.monotonic() - began
            eventually(lambda: len(subscriber.on(RESULTS)) >= total)
            eventually(lambda: not station.alarm("mqtt")["active"])
        finally:
            subscriber.__exit__()
            broker.stop()
    assert [result["seq"] for result in subscriber.on(RESULTS)] == list(range(1, total + 1))
    topics = [topic for topic, _ in subscriber.messages]
    assert topics.index("specvigil/lab/line/latest/sugar") < topics.index(
        "specvigil/lab/line/result/sugar"
    )
    assert subscriber.on("specvigil/lab/line/latest/sugar")[0]["seq"] == total
    assert influx.query("SELECT count(seq) FROM result", database)[0]["count"] == total
    print(f"\nbacklog of {total:,}: {early:.0f} to {late:.0f} MB, drained in {took:.0f} s")


def test_servers_that_restart_or_stop_answering(tmp_path, syrup, mosquitto, subscriber):
    with InfluxDB(tmp_path / "influx") as influx:
        influx.query("CREATE DATABASE lab")
        servers = {"mqtt": {"url": mosquitto.url}, "influx": {"url": influx.url, "bucket": "lab"}}
        instrument = syrup.instrument(loop=True, interval=0.02)
        with Station(tmp_path, instrument=[instrument], **servers) as station:
            with paused(influx.process):
                eventually(lambda: station.alarm("influx").get("active"))
                assert station.counts()["mqtt_backlog"] < station.counts()["influx_backlog"]
            with paused(mosquitto.process):
                eventually(lambda: station.alarm("mqtt").get("active"))
                assert station.counts()["influx_backlog"] < station.counts()["mqtt_backlog"]
            for restart in range(size(2, 10)):
                eventually(lambda: station.counts()["mqtt_connected"])
                eventually(lambda: station.counts()["mqtt_backlog"] < 20)
                with paused(station.process):  # so that the subscriber is back first
                    subscriber.client.publish(fence := f"specvigil/fence/{restart}", "{}", qos=1)
                    eventually(lambda fence=fence: subscriber.on(fence))
                    mosquitto.stop()
                    subscriber.subscribed.clear()
                    mosquitto.start()
                    assert subscriber.subscribed.wait(30)
            influx.stop()
            influx.start()
            seq = station.counts()["results"]
            eventually(lambda: seq in stored(influx, "lab") and seq in seqs(subscriber.on(RESULTS)))
        everything = seqs(station.export())
        assert stored(influx, "lab") == everything
        eventually(lambda: seqs(subscriber.on(RESULTS)) == everything)


def test_topics_that_are_not_permitted_are_kept_until_they_are(tmp_path, syrup):
    rules = tmp_path / "acl"
    rules.write_text("topic read #\ntopic write specvigil/lab/open/#\n")
    with Mosquitto(tmp_path / "broker", f"allow_anonymous true\nacl_file {rules}") as broker:
        instruments = [syrup.instrument(name="shut"), syrup.instrument(name="open")]
        station = Station(tmp_path, instrument=instruments, mqtt={"url": broker.url})
        with Subscriber(broker.port) as subscriber:
            with station:
                # Mosquitto hangs up after a denial, so what was in flight may come twice.
                eventually(lambda: len(seqs(subscriber.on(RESULTS))) == 80)
                eventually(lambda: station.counts()["mqtt_rejected"] >= 80)
                assert (
                    "Not authorized" in eventually(lambda: station.alarm("mqtt-refused"))["message"]
                )
            rules.write_text("topic readwrite #\n")
            broker.process.send_signal(signal.SIGHUP)
            station.write(instrument=[syrup.instrument(name="open", models=[])])
            with station:
                eventually(lambda: not station.alarm("mqtt-refused").get("active", True))
            shut = [result for result in station.export() if result["instrument"] == "shut"]
            eventually(lambda: subscriber.on("specvigil/lab/shut/result/#") == shut)


@pytest.mark.parametrize("limit", ["message_size_limit 2000", "max_packet_size 2000"])
def test_a_message_too_large_for_the_broker_is_set_aside(tmp_path, syrup, limit):
    table = write_table(tmp_path / "run.csv", [10, 20, 30])
    table.write_text(table.read_text().replace("s1,", "b" * 3000 + ","))
    with (
        Mosquitto(tmp_path / "broker", f"allow_anonymous true\n{limit}") as broker,
        Subscriber(broker.port) as subscriber,
        Station(
            tmp_path, instrument=[replay(table, models=[syrup.model])], mqtt={"url": broker.url}
        ) as station,
    ):
        eventually(lambda: seqs(subscriber.on(RESULTS)) == [1, 3])
        eventually(lambda: station.counts()["mqtt_rejected"] == 1)
        assert "gave up 1 " in station.ask("discard", sink="mqtt")
        assert station.counts()["mqtt_rejected"] == 0


def test_a_record_that_the_database_rejects_is_set_aside(tmp_path, syrup, influx, database):
    table = tmp_path / "readings.csv"
    table.write_text("id,rain,mm\na,1.5,1\n")
    influx.write(database, 'reading rain="heavy"')  # the field is text from now on
    instruments = [syrup.instrument(), {"name": "sky", "driver": "replay", "path": table}]
    with Station(
        tmp_path, instrument=instruments, influx={"url": influx.url, "bucket": database}
    ) as station:
        eventually(lambda: stored(influx, database) == ALL)
        assert "type conflict" in eventually(lambda: station.alarm("influx-refused"))["message"]
        assert station.counts()["influx_rejected"] == 1


def test_the_newer_write_address(tmp_path, syrup, influx, database):
    with (
        Nginx(tmp_path / "nginx", influx) as proxy,
        Station(
            tmp_path, instrument=[syrup.instrument()], influx={"url": proxy.url, "bucket": database}
        ),
    ):
        eventually(lambda: stored(influx, database) == ALL)


def test_replies_of_later_versions_from_a_scripted_server(tmp_path, syrup):
    script, taken, asked = [503, 429, 500, 200, 403], [], []

    class Scripted(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            lines = self.rfile.read(int(self.headers["Content-Length"]))
            lines = gzip.decompress(lines) if self.headers["Content-Encoding"] else lines
            lines = lines.decode().split("\n")
            status = script.pop(0) if script and lines[0] else 413 if len(lines) > 10 else 204
            status = 422 if status == 204 and any("seq=7i" in line for line in lines) else status
            asked.append((status, time.monotonic(), self.path, self.headers["Authorization"]))
            if status == 204:
                taken.extend(line for line in lines if line.startswith("result"))
            self.send_response(status)
            self.send_header("Retry-After", "2" if status == 429 else "")
            self.send_header("Content-Length", "0")
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Scripted) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (tmp_path / "token").write_text("t0ken\n")
        influx = {"url": f"http://127.0.0.1:{server.server_port}", "bucket": "a b", "org": "o&p"}
        with Station(
            tmp_path, instrument=[syrup.instrument()], influx=influx | {"token_file": "token"}
        ):
            eventually(lambda: len(taken) >= 79)
        server.shutdown()
    assert [int(line.split("seq=")[1].split("i")[0]) for line in taken] == ALL[:6] + ALL[7:]
    assert next(b[1] - a[1] for a, b in itertools.pairwise(asked) if a[0] == 429) >= 2
    assert asked[0][2:] == ("/api/v2/write?bucket=a+b&org=o%26p&precision=ns", "Token t0ken")


def test_tls_and_passwords(tmp_path, syrup):
    (crt, key), (stranger, _) = certificate(tmp_path, "server"), certificate(tmp_path, "stranger")
    logins = tmp_path / "logins"
    subprocess.run([program("mosquitto_passwd"), "-b", "-c", logins, "me", SECRET], check=True)
    broker = Mosquitto(
        tmp_path / "broker", f"password_file {logins}\ncertfile {crt}\nkeyfile {key}"
    )
    secured = f'auth-enabled = true\nhttps-enabled = true\nhttps-certificate = "{crt}"\n'
    influx = InfluxDB(tmp_path / "influx", f'{secured}https-private-key = "{key}"')
    influx.url = influx.url.replace("http", "https")
    trust = {"context": ssl.create_default_context(cafile=crt)}
    login = trust | {"u": "me", "p": SECRET}
    (tmp_path / "secret").write_text(SECRET + "\r\n", encoding="utf-8")
    station = Station(tmp_path, instrument=[syrup.instrument()])

    def attempt(**settings):
        mqtt = {"url": broker.url.replace("mqtt", "mqtts"), "username": "me"} | settings
        station.write(mqtt=mqtt, influx=mqtt | {"url": influx.url, "bucket": "lab"})
        return station.start(env=os.environ | {"WRONG": "not " + SECRET})

    def prepare(client):
        client.tls_set(crt)
        client.username_pw_set("me", SECRET)

    with broker, influx, Subscriber(broker.port, prepare=prepare) as subscriber:
        influx.query(f"CREATE USER me WITH PASSWORD '{SECRET}' WITH ALL PRIVILEGES", **trust)
        influx.query("CREATE DATABASE lab", **login)
        for settings, words in (
            ({"ca_file": stranger, "password_file": "secret"}, "certificate verify failed"),
            ({"ca_file": crt, "password_env": "WRONG"}, "user name and password"),
        ):
            with attempt(**settings):
                eventually(lambda words=words: station.log().count(words) >= 2)
                eventually(lambda: station.alarm("mqtt") and station.alarm("influx"))
            assert not subscriber.messages
            assert not stored(influx, "lab", **login)
        with attempt(ca_file=crt, password_file="secret"):
            eventually(lambda: seqs(subscriber.on(RESULTS)) == list(range(1, 241)))
            eventually(lambda: stored(influx, "lab", **login) == list(range(1, 241)))
    written = [station.log().encode(), *(p.read_bytes() for p in station.data_dir.glob("journal*"))]
    assert not any(SECRET.encode() in text for text in written)
