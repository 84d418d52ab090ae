"""A station with a live page, and plain requests to it."""

import json
from http.client import HTTPConnection
from typing import NamedTuple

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
