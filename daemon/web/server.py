"""The page as a live output, so that its failure raises an alarm and stops nothing else."""

import asyncio
import logging
import socket
import ssl
import threading

import uvicorn
from pydantic import InstanceOf

from specvigil.common.errors import InputError
from specvigil.common.server import is_loopback
from specvigil.config.station import Web
from specvigil.daemon.outputs.output import LiveOutput, Settings, UnavailableError
from specvigil.daemon.records import describe_error
from specvigil.daemon.web.guard import Guard
from specvigil.daemon.web.overview import Summariser
from specvigil.daemon.web.routes import application
from specvigil.daemon.web.tokens import address, keep_token
from specvigil.daemon.web.views import PageSource

log = logging.getLogger(__name__)
CONNECTIONS = 200


class PageSettings(Settings):
    """What the daemon hands the page. The port stays the daemon's while the page starts again."""

    web: Web
    source: InstanceOf[PageSource]
    listener: InstanceOf[socket.socket]
    token: str


def prepare_page(web: Web, source: PageSource) -> PageSettings:
    """Take the page's port, or refuse settings with which it could never be served."""
    if web.certificate:
        try:
            # The empty password keeps OpenSSL from asking for one at the terminal.
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(web.certificate, web.key, "")
        except OSError as error:
            raise InputError(
                f"[web] cannot use the certificate {web.certificate}: {error}. It and its key "
                "must be PEM files that belong together, and the key must have no password"
            ) from None
    token = keep_token(source.data_dir)
    return PageSettings(web=web, source=source, listener=_listen(web), token=token)


def _listen(web: Web) -> socket.socket:
    family = socket.AF_INET6 if ":" in web.host else socket.AF_INET
    try:
        listener = socket.create_server((web.host, web.port), family=family)
    except (OSError, TypeError) as error:  # a TypeError for a name that no host can have
        raise InputError(
            f"[web] cannot listen on {web.host!r}, port {web.port}: {error}. "
            "Choose a free port, and one of this computer's addresses as host"
        ) from None
    # Connections inherit it. Without it, a body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class LivePage(LiveOutput[PageSettings]):
    """Serves the page on a thread of its own, and keeps the journal's summaries up to date."""

    deadline = 120.0  # opening checks the whole file of summaries
    _summariser: Summariser | None = None
    _serving: tuple[uvicorn.Server, threading.Thread] | None = None
    _ending = "it has stopped"

    def open(self) -> None:
        settings, web = self.settings, self.settings.web
        self._summariser = Summariser(settings.source.data_dir)
        self._summariser.work()  # first, as the summaries may be of a journal since replaced
        routes = application(settings.source, self.present, self.send_command)
        server = uvicorn.Server(
            uvicorn.Config(
                Guard(routes, settings.token, is_loopback(settings.listener.getsockname()[0])),
                http="h11",
                ws="none",
                lifespan="off",
                log_config=None,
                log_level="error",
                access_log=False,
                proxy_headers=False,
                server_header=False,
                limit_concurrency=CONNECTIONS,
                timeout_graceful_shutdown=2,
                ssl_certfile=web.certificate,
                ssl_keyfile=web.key,
            )
        )
        thread = threading.Thread(target=self._serve, args=[server], name="web", daemon=True)
        thread.start()
        self._serving = server, thread
        while not server.started:
            thread.join(0.01)
            self._check_serving()
        log.info("the live page is at %s", address(web))

    def _serve(self, server: uvicorn.Server) -> None:
        try:
            # Windows's default loop closes the listening socket for good at any error in accepting.
            with (
                self.settings.listener.dup() as listener,
                asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner,
            ):
                runner.run(server.serve([listener]))
        except (Exception, SystemExit) as error:  # the output's own thread reports it
            self._ending = describe_error(error)

    def _check_serving(self) -> None:
        if not (self._serving and self._serving[1].is_alive()):
            raise UnavailableError(f"the live page cannot be served: {self._ending}")

    def update(self) -> None:
        assert self._summariser
        self._check_serving()
        self._summariser.work()

    def close(self) -> None:
        if self._serving:
            server, thread = self._serving
            server.should_exit = True
            thread.join(5)
        if self._summariser:
            self._summariser.close()
        self._serving = self._summariser = None
