"""The OPC UA output."""

import logging
import time
from importlib.metadata import version

from asyncua import ua
from asyncua.server.server import Server

from specvigil.daemon.outputs.event_loop import EventLoop
from specvigil.daemon.outputs.opcua.access import GuardedServer, Readers
from specvigil.daemon.outputs.opcua.certificates import (
    application_uri,
    own_identity,
    read_identity,
)
from specvigil.daemon.outputs.opcua.nodes import NAMESPACE, Nodes
from specvigil.daemon.outputs.opcua.settings import OpcUaSettings
from specvigil.daemon.outputs.opcua.variables import variables
from specvigil.daemon.outputs.output import LiveOutput, cannot_listen
from specvigil.daemon.records import now

# A client's mistake is answered to the client. The library would also log it, with a traceback.
logging.getLogger("asyncua").setLevel(logging.CRITICAL)

ENCRYPTED = [
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
]
PAUSE = 0.02  # seconds after each update, so that a fast instrument does not keep it busy
LARGEST_REQUEST = 2**20  # bytes; it takes no writes


class OpcUaOutput(LiveOutput[OpcUaSettings]):
    """Serves every value, each instrument's health and the alarms, for reading alone."""

    schema = OpcUaSettings
    deadline = 60  # a small computer is slow to build the standard nodes
    _loop: EventLoop | None = None
    _server: Server | None = None

    @classmethod
    def check_secrets(cls, settings: OpcUaSettings) -> None:
        Readers(settings)
        if settings.cert_file and settings.key_file:
            read_identity(settings.cert_file, settings.key_file)

    @classmethod
    def listening_ports(cls, settings: OpcUaSettings) -> list[int]:
        return [settings.port]

    def open(self) -> None:
        self._loop = EventLoop("opcua server")
        self._loop.run(self._listen())

    async def _listen(self) -> None:
        settings, station = self.settings, self.present.station
        if settings.cert_file and settings.key_file:
            certificate, key = read_identity(settings.cert_file, settings.key_file)
        else:
            certificate, key = own_identity(station, settings.host, self.folder)
        server = Server(GuardedServer(user_manager=Readers(settings)))
        server.name, server.product_uri = f"specvigil {station}", NAMESPACE
        server.application_type = ua.ApplicationType.Server
        server.iserver.certificate, server.iserver.private_key = certificate, key
        server.limits.max_message_size = LARGEST_REQUEST
        server.allow_remote_admin(False)
        server.set_security_policy(
            ENCRYPTED if settings.restricted else [ua.SecurityPolicyType.NoSecurity, *ENCRYPTED]
        )
        server.set_identity_tokens(
            [ua.UserNameIdentityToken if settings.username else ua.AnonymousIdentityToken]
        )
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        server.set_endpoint(f"opc.tcp://{host}:{settings.port}")
        await server.init()
        await server.set_application_uri(application_uri(certificate))
        name = "specvigil"
        await server.set_build_info(NAMESPACE, name, name, version(name), "", now())
        self._nodes = Nodes(server, await server.register_namespace(NAMESPACE))
        await self._nodes.show(variables(self.present))
        try:
            await server.start()
        except OSError as error:
            raise cannot_listen(settings.host, settings.port) from error
        self._server = server

    def update(self) -> None:
        if self._loop:
            self._loop.run(self._nodes.show(variables(self.present)))
            time.sleep(PAUSE)

    def close(self) -> None:
        loop, server, self._loop, self._server = self._loop, self._server, None, None
        if loop:
            loop.close(server.stop() if server else None)
