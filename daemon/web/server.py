"""Listens for the page on a thread of its own."""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import uvicorn

from specvigil.common.errors import InputError
from specvigil.config.station import Web
from specvigil.daemon.host.threads import Crew
from specvigil.daemon.web.guard import Guard, is_loopback
from specvigil.daemon.web.routes import application
from specvigil.daemon.web.tokens import address, keep_token

if TYPE_CHECKING:
    from specvigil.daemon.service import Daemon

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
def serving(daemon: "Daemon", web: Web, crew: Crew) -> Iterator[str]:
    """Yields the page's address, which holds no token."""
    with _listen(web) as listener:
        local = is_loopback(listener.getsockname()[0])
        settings = uvicorn.Config(
            Guard(application(daemon), keep_token(daemon.data_dir), local),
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
        thread = crew.start("web", lambda: server.run([listener]))
        log.info("the live page is at %s", address(web))
        try:
            yield address(web)
        finally:
            server.should_exit = True
            thread.join(5)
