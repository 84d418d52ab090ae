"""Listens for the page on a thread of its own."""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from specvigil.common.errors import InputError
from specvigil.config.station import Web
from specvigil.daemon.host.threads import Threads
from specvigil.daemon.web.guard import Guard, is_loopback
from specvigil.daemon.web.routes import application
from specvigil.daemon.web.tokens import address, keep_token
from specvigil.daemon.web.views import PageSource

log = logging.getLogger(__name__)
CONNECTIONS = 200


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


@contextmanager
def serving(source: PageSource, web: Web, threads: Threads) -> Iterator[None]:
    """Serve the page within this."""
    with _listen(web) as listener:
        local = is_loopback(listener.getsockname()[0])
        settings = uvicorn.Config(
            Guard(application(source), keep_token(source.data_dir), local),
            loop="asyncio",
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
        )
        server = uvicorn.Server(settings)
        thread = threads.start("web", lambda: server.run([listener]))
        log.info("the live page is at %s", address(web))
        try:
            yield
        finally:
            server.should_exit = True
            thread.join(5)
