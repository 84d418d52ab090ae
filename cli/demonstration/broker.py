"""An MQTT broker inside the demo, so that it needs no server."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from specvigil.common.errors import InputError


def free_port() -> int:
    """Find a port on loopback that nothing listens at just now."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Run a broker for the length of a `with` block, and give its address."""
    try:
        from amqtt.broker import Broker
    except ImportError as error:
        raise InputError(
            'the demo needs a broker. Run: pip install "specvigil[demo]", or give --mqtt URL'
        ) from error
    port = free_port()  # after the slow import, in which another program might take it

    async def start() -> Any:
        broker = Broker(
            {
                # By default, amqtt listens on every interface.
                "listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}},
                "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {}},
            }
        )
        await broker.start()
        return broker

    for library in ("amqtt", "transitions"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="broker", daemon=True).start()
    broker = asyncio.run_coroutine_threadsafe(start(), loop).result()
    try:
        yield f"mqtt://127.0.0.1:{port}"
    finally:
        with suppress(TimeoutError):  # a client that lingers must not hold up the exit
            asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result(2)
