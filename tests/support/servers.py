"""Real Mosquitto and InfluxDB servers on loopback."""

import json
import socket
import subprocess
import threading
import urllib.parse
import urllib.request
from contextlib import suppress

import paho.mqtt.client as mqtt

from support.command import eventually
from support.needs import program


def unused_ports():
    """From a block that this process holds, below the ports that the system hands out itself."""
    for first in range(20_000, 32_000, 500):
        with suppress(OSError), socket.create_server(("127.0.0.1", first)):
            for port in range(first + 1, first + 500):
                with suppress(OSError):
                    socket.create_server(("127.0.0.1", port)).close()
                    yield port


free_port = unused_ports().__next__


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Server:
    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.settings = folder / "server.conf"
        self.port = free_port()
        self.process = None

    def start(self):
        with (self.folder / "server.log").open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log)
        eventually(lambda: self.process.poll() is not None or listening(self.port))
        assert self.process.poll() is None, (self.folder / "server.log").read_text()
        return self

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.stop()


class Mosquitto(Server):
    def __init__(self, folder, extra="allow_anonymous true"):
        super().__init__(folder)
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.command = [program("mosquitto"), "-c", self.settings]
        # `user root` only stops a root test run from losing access to its own folder.
        self.settings.write_text(
            f"user root\nset_tcp_nodelay true\nmax_queued_messages 0\n"
            f"listener {self.port} 127.0.0.1\n{extra}\n"
        )


class InfluxDB(Server):
    def __init__(self, folder, extra=""):
        super().__init__(folder)
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = [program("influxd"), "-config", self.settings]
        self.settings.write_text(
            f'reporting-enabled = false\nbind-address = "127.0.0.1:{free_port()}"\n'
            f'[meta]\ndir = "{folder}/meta"\n[monitor]\nstore-enabled = false\n'
            f'[data]\ndir = "{folder}/data"\nwal-dir = "{folder}/wal"\nquery-log-enabled = false\n'
            f'[http]\nbind-address = "127.0.0.1:{self.port}"\nlog-enabled = false\n{extra}\n'
        )

    def write(self, database, lines):
        urllib.request.urlopen(f"{self.url}/write?db={database}", lines.encode()).close()

    def query(self, text, database="", context=None, **login):
        """Rows as dictionaries, with their tags, and times in nanoseconds."""
        form = urllib.parse.urlencode({"q": text, "db": database, "epoch": "ns", **login})
        with urllib.request.urlopen(f"{self.url}/query?{form}", b"", context=context) as reply:
            (result,) = json.load(reply)["results"]
        assert "error" not in result, result
        return [
            dict(zip(series["columns"], row, strict=True)) | series.get("tags", {})
            for series in result.get("series", [])
            for row in series.get("values", [])
        ]


class Nginx(Server):
    """Gives InfluxDB 1.6 the write address of later versions, and no other."""

    def __init__(self, folder, influx):
        super().__init__(folder)
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = [program("nginx"), "-e", "stderr", "-p", folder, "-c", self.settings]
        temporary = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        self.settings.write_text(
            "daemon off; master_process off; pid nginx.pid; events {} http { access_log off; "
            + "".join(f"{kind}_temp_path {kind}; " for kind in temporary)
            + f"server {{ listen 127.0.0.1:{self.port}; location = /api/v2/write {{ proxy_pass "
            f"{influx.url}/write?db=$arg_bucket&precision=$arg_precision; }} }} }}"
        )


class Subscriber:
    """Collects (topic, payload) pairs, and is subscribed by the time that it is made."""

    def __init__(self, port, topic="specvigil/#", prepare=lambda client: None):
        self.messages = []
        self.subscribed = subscribed = threading.Event()
        self.client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        self.client.reconnect_delay_set(0.1, 0.1)
        self.client.on_connect = lambda client, *_: client.subscribe(topic, qos=1)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_message = lambda _, __, got: self.messages.append((got.topic, got.payload))
        prepare(self.client)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        assert subscribed.wait(30)

    def on(self, pattern):
        """The JSON payloads so far whose topics match an MQTT pattern."""
        return [
            json.loads(payload)
            for topic, payload in list(self.messages)
            if payload and mqtt.topic_matches_sub(pattern, topic)
        ]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()
