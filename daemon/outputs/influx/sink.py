"""Writes records to InfluxDB 1, 2 or 3 in synchronous batches."""

import gzip
import re
import time
from collections.abc import Sequence
from contextlib import suppress

import urllib3
from influxdb_client import InfluxDBClient
from influxdb_client.rest import ApiException

from specvigil.config.station import Influx
from specvigil.daemon.outputs.influx.line_protocol import lines_of
from specvigil.daemon.outputs.output import RUNNING, RefusedError, Sink, UnavailableError
from specvigil.daemon.records import Record

TIMEOUT_MS = 10_000
COMPRESS_FROM = 4096  # bytes
SHOW_PRESENT = 1.0  # seconds between writes of the latest values, ahead of a backlog
LATE = 2 * 10**9  # nanoseconds by which delivery may lag before the latest values go ahead
# Words in a refusal of no lines which show that any write would be refused.
ABOUT_SETTINGS = re.compile(r"\borg|bucket|precision|(database|db) name", re.IGNORECASE)
CURES = {
    0: "Check that url starts with http:// or https:// as the server does, and check ca_file",
    401: "Check the token, or the user name and password",
    403: "Give this login the right to write to the bucket",
    404: "Create the bucket (the database, on InfluxDB 1), and check org and url",
}


class InfluxSink(Sink[Influx]):
    """Writes each record as one point."""

    schema = Influx
    batch = 2000
    linger = 0.25
    _client: InfluxDBClient | None = None

    @classmethod
    def check_secrets(cls, settings: Influx) -> None:
        settings.password()
        settings.token()

    def open(self) -> None:
        self._present_at = time.monotonic()
        self._shown: set[Record] = set()
        server = self.settings
        self._headers = {"Content-Type": "text/plain; charset=utf-8"}
        if token := server.token():
            self._headers["Authorization"] = f"Token {token}"
        elif server.username:
            login = f"{server.username}:{server.password() or ''}"
            encoded = urllib3.make_headers(basic_auth=login.encode().decode("latin-1"))
            self._headers["Authorization"] = encoded["authorization"]
        files = {"ssl_ca_cert": server.ca_file, "cert_file": server.cert_file}
        files["cert_key_file"] = server.key_file
        options = {name: str(path) for name, path in files.items() if path}
        self._client = InfluxDBClient(server.url, timeout=TIMEOUT_MS, **options)
        organisation = [("org", server.org)] if server.org else []
        self._routes = [
            ("/api/v2/write", [("bucket", server.bucket), *organisation]),
            ("/write", [("db", server.bucket)]),  # all that versions before 1.8 have
        ]
        try:
            self._post(b"\n")
        except RefusedError as error:  # some versions object to no lines, once past the login
            if ABOUT_SETTINGS.search(str(error)):
                cure = "Check org, which InfluxDB 2 needs, and bucket"
                raise UnavailableError(f"{server.url} answered {error}. {cure}") from None

    def write(self, records: Sequence[Record]) -> None:
        if self.behind and time.monotonic() >= self._present_at:
            self._show_present(records[-1].time)
        self._post(lines_of(records))

    def _show_present(self, reached: int) -> None:
        """Write the latest records early. In their turn, they overwrite these same points."""
        latest = {record for record in self.present.records() if record.time > reached + LATE}
        if new := latest - self._shown:
            with suppress(RefusedError):
                self._post(lines_of(new))
        self._shown, self._present_at = latest, time.monotonic() + SHOW_PRESENT

    def _post(self, lines: bytes) -> None:
        assert self._client
        url, (path, query) = self.settings.url, self._routes[0]
        headers, body = dict(self._headers), lines
        if len(lines) >= COMPRESS_FROM:
            headers["Content-Encoding"], body = "gzip", gzip.compress(lines, compresslevel=1)
        try:
            _, status, _ = self._client.api_client.call_api(
                path,
                "POST",
                query_params=[*query, ("precision", "ns")],
                header_params=headers,
                body=body,
            )
        except ApiException as error:
            if error.status == 404 and len(self._routes) > 1:
                del self._routes[0]
                return self._post(lines)
            raise _meaning(url, error) from None
        except urllib3.exceptions.HTTPError as error:
            cause = error.__context__ or error
            raise UnavailableError(f"cannot reach {url}: {cause}. {RUNNING}") from None
        if status != 204:  # a login page, say, which has stored nothing
            raise UnavailableError(f"{url} answered {status}, not as InfluxDB does. Check url")
        return None

    def close(self) -> None:
        if self._client:
            self._client.close()
            self._client = None


def _meaning(url: str, error: ApiException) -> Exception:
    if error.status in (400, 413, 422):
        return RefusedError(f"{error.status} {error.message}"[:300])
    wait = str(error.retry_after or "")
    cure = CURES.get(error.status, "The records are kept, and will be sent again")
    return UnavailableError(
        f"{url} answered {error.status or 'with'} {' '.join(str(error.reason).split())}. {cure}",
        retry_after=min(int(wait), 3600) if wait.isdecimal() else 0,
    )
