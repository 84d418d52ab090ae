"""Decides which clients may read the OPC UA server."""

import hmac
import secrets
from collections.abc import Collection
from typing import Any

from asyncua import ua
from asyncua.common.utils import ServiceError
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.internal_server import InternalServer
from asyncua.server.internal_session import InternalSession
from asyncua.server.user_managers import UserManager
from asyncua.ua.status_codes import StatusCodes

from specvigil.common.server import read_secret
from specvigil.daemon.outputs.opcua.certificates import as_der, read_certificate
from specvigil.daemon.outputs.opcua.settings import OpcUaSettings


class Readers(UserManager):
    """Admits clients, only ever to read. Each must meet every condition that is set."""

    def __init__(self, settings: OpcUaSettings) -> None:
        self._settings = settings
        self._password = read_secret(settings.password_env, settings.password_file) or ""
        self._trusted: Collection[bytes] = [
            as_der(read_certificate(path)) for path in settings.trusted_clients
        ]

    def get_user(
        self,
        iserver: InternalServer,
        username: str | None = None,
        password: str | None = None,
        certificate: Any = None,
    ) -> User | None:
        settings = self._settings
        # asyncua opens a plain channel even where it offers none. That has no certificate.
        if settings.restricted and not certificate:
            return None
        if self._trusted and certificate not in self._trusted:
            return None
        knows_password = hmac.compare_digest((password or "").encode(), self._password.encode())
        if username != settings.username or not knows_password:
            return None
        return User(UserRole.User, username)


class GuardedServer(InternalServer):
    """Refuses two things that asyncua allows to clients that have not logged in."""

    def register_external_session(self, session: InternalSession) -> None:
        """Give a session a random token. Whoever knows the token can take the session over."""
        session.auth_token = ua.ByteStringNodeId(
            ua.ByteString(secrets.token_bytes(32)), ua.Int16(0)
        )
        super().register_external_session(session)

    def register_server(self, *_: Any, **__: Any) -> None:
        """Refuse to list other servers, to which a client could then be misled."""
        raise ServiceError(StatusCodes.BadServiceUnsupported)
