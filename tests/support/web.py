"""A station with a live page, and plain requests to it."""

import json
from http.client import HTTPConnection
from typing import NamedTuple

from specvigil.analysis.prediction import Prediction
from specvigil.daemon.events import AlarmChange, Result
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.present import Present
from specvigil.daemon.publisher import Publisher
from support.servers import free_port
from support.station import Station

SWEET = {"name": "sweet", "instrument": "line", "value": "sugar", "kind": "high", "limit": 5}


class Reply(NamedTuple):
    status: int
    headers: object
    text: str

    def json(self):
        return json.loads(self.text)


class WebStation(Station):
    def __init__(self, folder, **tables):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        super().__init__(folder, web={"port": self.port}, **tables)

    def link(self, *options):
        return self.command("page", *options).stdout.strip()

    @property
    def token(self):
        return (self.data_dir / "page-token").read_text()

    def request(self, path, body=None, token=None, **headers):
        if token:
            headers["Authorization"] = f"Bearer {token}"
        body = json.dumps(body) if isinstance(body, dict) else body
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.request("GET" if body is None else "POST", path, body, headers)
        with connection.getresponse() as reply:
            answer = Reply(reply.status, reply.headers, reply.read().decode())
        connection.close()
        return answer


class Past:
    """Writes a journal of the instrument `line` directly, with any times."""

    def __init__(self, data_dir):
        data_dir.mkdir(exist_ok=True)
        self.publisher = Publisher(Journal(data_dir), Present("lab"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.publisher.journal.close()

    def result(self, time, status, **values):
        prediction = Prediction("good", values=values)
        if status != "good":
            judge = prediction.doubt if status == "uncertain" else prediction.refuse
            judge(f"Q is {time.second} times its limit")
        result = Result("line", prediction, "sugar", "0123abcd", time=time)
        self.publisher.publish_result(result, None, None)

    def alarm(self, time, state):
        flags = (state != "normal", state == "normal", False, None)
        change = AlarmChange("line", "sweet", None, "high", "too sweet", state, *flags, time=time)
        self.publisher.publish(change)
