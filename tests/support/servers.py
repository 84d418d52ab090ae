"""Real Mosquitto and InfluxDB servers on loopback."""

import json
import math
import socket
import subprocess
import threading
import time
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
            f"user root\nset_tcp_nodelay true\nlistener {self.port} 127.0.0.1\n{extra}\n"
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


class Relay:
    """Stands before a server on loopback. `upstream` may slow or change what the client sends."""

    def __init__(self, port, upstream):
        self.port, self._target, self._upstream = free_port(), port, upstream
        self._listener = socket.create_server(("127.0.0.1", self.port))
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(("127.0.0.1", self._target))
                for ends in ((client, server, self._upstream), (server, client, copy_bytes)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    @staticmethod
    def _carry(source, target, how):
        with suppress(OSError):
            how(source, target)
        with suppress(OSError), target:
            target.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)


def copy_bytes(source, target, bits_a_second=math.inf):
    while data := source.recv(4096):
        time.sleep(8 * len(data) / bits_a_second)
        target.sendall(data)


def retained(port, **options):
    """The retained payloads, by their topics after `specvigil/lab/`."""
    with Subscriber(port, "specvigil/lab/#", **options) as subscriber:
        subscriber.client.publish(fence := "specvigil/lab/test/fence", "{}", qos=1)
        eventually(lambda: subscriber.on(fence))
    return {
        topic.removeprefix("specvigil/lab/"): json.loads(payload)
        for topic, payload in subscriber.retained.items()
    }


class Subscriber:
    """Collects (topic, payload) pairs, and is subscribed by the time that it is made."""

    def __init__(self, port, topic="specvigil/#", prepare=lambda client: None, session=""):
        """For a named `session`, the broker keeps messages while it is away."""
        self.messages, self.retained = [], {}
        self.subscribed = subscribed = threading.Event()
        self.client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, session, not session)
        self.client.reconnect_delay_set(0.1, 0.1)
        self.client.on_connect = lambda client, *_: client.subscribe(topic, qos=1)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_message = lambda _, __, message: self.receive(message)
        prepare(self.client)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        assert subscribed.wait(30)

    def receive(self, message):
        self.messages.append((message.topic, message.payload))
        if message.retain:
            self.retained[message.topic] = message.payload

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
