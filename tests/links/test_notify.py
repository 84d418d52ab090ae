"""Notifications, as a webhook receives them."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st

from specvigil.daemon.events import AlarmChange
from specvigil.daemon.outputs.notify import sink
from specvigil.daemon.outputs.notify.changes import Changes
from specvigil.daemon.present import Present
from specvigil.daemon.records import Record, to_json
from support.command import eventually
from support.station import Station
from support.syrup import steady


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.server.working:
            self.server.messages.append(message)
        self.send_response(200 if self.server.working else 503)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def webhook(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Webhook) as server:
        server.messages, server.working = [], True
        monkeypatch.setitem(
            os.environ, "ALARM_URL", f"json://127.0.0.1:{server.server_port}/s3cr3t"
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def rules(limit):
    rule = {"instrument": "line", "value": "sugar", "kind": "high", "limit": limit}
    return [rule | {"name": "sweet"}, rule | {"name": "minor", "priority": "low"}]


def test_each_change_is_told_once_through_a_restart_and_an_outage(tmp_path, syrup, webhook):
    def set_limit(limit):
        station.write(alarm=rules(limit))
        station.ask("reload")
        eventually(lambda: station.alarm("sweet", active=limit < 42))

    output = {"kind": "notify", "url_env": "ALARM_URL", "priority": "medium"}
    station = Station(
        tmp_path, instrument=[steady(tmp_path, syrup)], alarm=rules(40), output=[output]
    )
    assert "notify: sent a test message" in station.command("check", "--probe").stdout
    assert webhook.messages.pop()["title"] == "lab: test"
    with station:
        eventually(lambda: webhook.messages)
        station.ask("acknowledge", alarm="sweet")
    with station:
        set_limit(50)
        eventually(lambda: len(webhook.messages) > 1)
        webhook.working = False
        set_limit(40)
        eventually(lambda: station.alarm("notify", active=True))
        for limit in (50, 40) * 4:
            set_limit(limit)
        webhook.working = True
        eventually(lambda: "rose 4 times" in webhook.messages[-1]["message"])
        eventually(lambda: station.alarm("notify", active=False))
    assert [(each["type"], each["title"]) for each in webhook.messages] == [
        ("failure", "lab: alarm: line: sweet"),
        ("success", "lab: cleared: line: sweet"),
        ("failure", "lab: alarm: line: sweet"),
        ("failure", "lab: alarm: line: sweet"),
    ]
    assert "s3cr3t" not in station.log() + json.dumps(station.export("--kind", "alarm"))


@pytest.mark.parametrize("url", ["", "s3cr3t", "nothing://s3cr3t", "json://a/s3cr3t json://b"])
def test_a_wrong_address_is_refused_and_never_quoted(tmp_path, syrup, url):
    (tmp_path / "url").write_text(url)
    output = {"kind": "notify", "url_file": "url"}
    station = Station(tmp_path, instrument=[syrup.instrument()], output=[output])
    said = station.command("check", status=2).stderr
    assert "one Apprise address" in said
    assert "s3cr3t" not in said


def alarm(active, shelved=False, message="too sweet", latched=False):
    until = 1e10 if shelved else None
    return AlarmChange(
        "line", "sweet", None, "high", message, "normal", active, False, latched, until
    )


def test_a_chattering_alarm_is_held_to_a_burst_and_nothing_is_dropped(webhook, monkeypatch):
    monkeypatch.setattr(sink, "GATHER", 0)
    output = sink.NotifySink(sink.NotifySettings(url_env="ALARM_URL"), Present("lab"))
    output.open()
    for number in range(41):
        event = alarm(active=number % 2 == 0)
        output.write([Record(number, 0, *event.series, to_json(event.body("lab")))])
    assert len(webhook.messages) == sink.BURST
    monkeypatch.setattr(sink, "SPACING", 1e-9)
    output.idle()
    assert "rose 16 times" in webhook.messages[-1]["message"]


@given(st.lists(st.tuples(st.booleans(), st.booleans())))
def test_off_the_shelf_people_have_been_told_the_true_state_and_on_it_nothing(states):
    changes, told = Changes(), False
    for active, shelved in states:
        changes.note(alarm(active, shelved))
        assert not changes.note(alarm(active, shelved))
        assert not (shelved and changes.untold)
        for change in changes.untold.values():
            told = change.active
        changes.untold.clear()
        assert shelved or told == active


def test_only_a_latched_alarm_is_told_again_for_a_new_message():
    for latched in (False, True):
        changes = Changes()
        changes.note(alarm(True, latched=latched))
        assert changes.note(alarm(True, message="another", latched=latched)) == latched
