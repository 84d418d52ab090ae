"""Backlogs, against slow subscribers, slow links and brokers that limit their rate."""

import http.server
import threading
import time
from collections import deque
from functools import partial

import pytest

from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.outputs import pace
from specvigil.daemon.outputs.delivery import Delivery
from specvigil.daemon.outputs.output import Sink, UnavailableError
from specvigil.daemon.records import now
from support.command import eventually
from support.journals import write_backlog
from support.servers import Mosquitto, Relay, Subscriber, copy_bytes
from support.sizes import size
from support.station import Station

OLD = "specvigil/lab/old/result/sugar"


def seqs(subscriber):
    return [result["seq"] for result in subscriber.on(OLD)]


class SlowSubscriber(Subscriber):
    """Takes 2 ms a message. Where a busy machine makes it oversleep, it sleeps less afterwards."""

    owed = 0.0

    def receive(self, message):
        self.owed, began = self.owed + 0.002, time.monotonic()
        if self.owed > 0:
            time.sleep(self.owed)
            self.owed -= time.monotonic() - began
        super().receive(message)


def test_a_slow_subscriber_gets_all_of_a_backlog(tmp_path, syrup, mosquitto):
    backlog = size(3000, 10_000)
    instrument = syrup.instrument(loop=True, interval=0.1)
    station = Station(tmp_path, instrument=[instrument], mqtt={"url": mosquitto.url})
    write_backlog(station, syrup, backlog)
    with SlowSubscriber(mosquitto.port) as subscriber, station:
        eventually(
            lambda: any("line/result" in topic for topic, _ in subscriber.messages[-9:]), 120
        )
    assert seqs(subscriber) == list(range(1, backlog + 1))
    topics = [topic for topic, _ in subscriber.messages]
    meanwhile = topics[: topics.index("specvigil/lab/line/result/sugar")]
    assert meanwhile.count("specvigil/lab/line/latest/sugar") > 5


def test_the_pace_gains_on_any_station_and_ends_with_the_backlog(monkeypatch):
    clock = [100.0]
    monkeypatch.setattr(pace.time, "monotonic", lambda: clock[0])
    for live, expected in ((0, 300), (100, 300), (8000, 10_000)):
        limit = pace.BacklogPace(300)
        limit.begin(0)
        assert (limit.take(0, 10_000), limit.take(0, 10_000)) == (pace.BURST, 0)
        assert limit.holds_back
        clock[0] += 1
        assert limit.take(live, 100_000) == expected
        assert not limit.holds_back
    assert pace.BacklogPace(0).take(0, 2000) == 2000


def test_the_database_catches_up_over_a_slow_link(tmp_path, syrup, influx, database):
    backlog = size(5000, 50_000)

    def count(instrument):
        query = f"SELECT count(seq) FROM result WHERE instrument = '{instrument}'"
        return sum(row["count"] for row in influx.query(query, database))

    with Relay(influx.port, partial(copy_bytes, bits_a_second=512_000)) as relay:
        settings = {"url": f"http://127.0.0.1:{relay.port}", "bucket": database}
        station = Station(tmp_path, instrument=[syrup.instrument(interval=3600)], influx=settings)
        write_backlog(station, syrup, backlog)
        began = time.monotonic()
        with station:
            eventually(lambda: count("old") == backlog, 300)
            assert not station.alarm("influx")
    assert count("line") == 1
    print(f"\n{backlog:,} results over 512 kbit/s in {time.monotonic() - began:.0f} s")


class Narrow(Sink):
    """Takes three records of a larger batch before it times out, or none."""

    def __init__(self, tells_progress):
        self.taken, self.tells_progress = [], tells_progress

    def write(self, records):
        if len(records) > 10:
            written = 3 * self.tells_progress
            self.taken += records[:written]
            raise UnavailableError("timed out", written=written)
        self.taken += records

    def open(self):
        pass

    close = open


@pytest.mark.parametrize("tells_progress", [False, True])
def test_a_batch_that_times_out_shrinks_and_progress_is_kept(tmp_path, tells_progress):
    journal, sink = Journal(tmp_path), Narrow(tells_progress)
    cursor = journal.open_cursor("narrow")
    for _ in range(60):
        journal.add("result", "i", "", now(), {})
    journal.commit()
    delivery = Delivery("narrow", sink, journal)
    thread = threading.Thread(target=delivery.run, daemon=True)
    thread.start()
    eventually(lambda: cursor.position == 60)
    delivery.finish()
    thread.join()
    journal.close()
    assert [record.position for record in sink.taken] == list(range(1, 61))


def mqtt_packets(source):
    stream = source.makefile("rb")
    while head := stream.read(1):
        length = shift = 0
        while digit := stream.read(1):
            head, length, shift = head + digit, length | (digit[0] & 127) << shift, shift + 7
            if digit[0] < 128:
                break
        yield head, stream.read(length)


def limit_publishes(source, target, answers):
    """Pass on 100 publishes in any second. Drop the rest, or answer "Quota exceeded"."""
    passed = deque([0.0], maxlen=100)
    for head, body in mqtt_packets(source):
        if head[0] >> 4 == 3:
            if len(passed) == 100 and time.monotonic() < passed[0] + 1:
                number = body[2 + int.from_bytes(body[:2]) :][:2]
                source.sendall(b"\x40\x03" + number + b"\x97" if answers else b"")
                continue
            passed.append(time.monotonic())
        target.sendall(head + body)


@pytest.mark.parametrize("answers", size([True], [True, False]))
def test_a_broker_that_limits_the_rate(tmp_path, syrup, mosquitto, subscriber, answers):
    backlog = size(400, 2000)
    with Relay(mosquitto.port, partial(limit_publishes, answers=answers)) as relay:
        settings = {"url": f"mqtt://127.0.0.1:{relay.port}"}
        station = Station(tmp_path, instrument=[syrup.instrument(interval=3600)], mqtt=settings)
        write_backlog(station, syrup, backlog)
        with station:
            eventually(lambda: len(set(seqs(subscriber))) == backlog, 120)
            assert station.counts()["mqtt_rejected"] == 0
    assert len(seqs(subscriber)) < backlog + 100


def test_a_database_that_lacks_its_organisation_sets_nothing_aside(tmp_path, syrup):
    class Version2(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            cause = "writing requires points" if "org=" in self.path else "provide orgID or org"
            body = f'{{"code":"invalid","message":"{cause}"}}'.encode()
            self.send_response(400)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Version2) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = {"url": f"http://127.0.0.1:{server.server_port}", "bucket": "lab"}
        station = Station(tmp_path, instrument=[syrup.instrument()], influx=settings)
        assert "Check org" in station.command("check", "--probe", status=2).stderr
        with station:
            assert "Check org" in eventually(lambda: station.alarm("influx"))["message"]
            assert station.counts()["influx_rejected"] == 0
        station.write(influx=settings | {"org": "plant"})
        assert "in order" in station.command("check", "--probe").stdout
        server.shutdown()


def test_a_first_reading_that_is_text_spoils_no_later_number(tmp_path, influx, database):
    table = tmp_path / "readings.csv"
    table.write_text("id,kpa,kpa_text\na,ERR,1\nb,101,2\nc,101.5,3\nd,ERR,4\n")
    instrument = {"name": "gauge", "driver": "replay", "path": table, "interval": 0}
    with Station(tmp_path, instrument=[instrument], influx={"url": influx.url, "bucket": database}):
        eventually(lambda: len(influx.query("SELECT * FROM reading", database)) == 4)
    rows = influx.query("SELECT * FROM reading", database)
    assert [row["kpa"] for row in rows] == [None, 101, 101.5, None]
    assert [row["kpa_text_"] for row in rows] == ["ERR", None, None, "ERR"]


@pytest.mark.parametrize(
    ("limit", "cure"), [("retain_available false", "retained messages"), ("max_qos 0", "QoS 1")]
)
def test_a_broker_that_lacks_a_feature_gets_its_own_cure(tmp_path, syrup, limit, cure):
    with Mosquitto(tmp_path / "broker", f"allow_anonymous true\n{limit}") as broker:
        station = Station(tmp_path, instrument=[syrup.instrument()], mqtt={"url": broker.url})
        refusal = station.command("check", "--probe", status=2).stderr
    assert cure in refusal
    assert "password" not in refusal
