"""Who may read the OPC UA server, and the certificate by which clients know it."""

import hmac
import secrets
import socket
from collections.abc import Collection
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from asyncua import ua
from asyncua.common.utils import ServiceError
from asyncua.crypto import cert_gen
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.internal_server import InternalServer
from asyncua.server.internal_session import InternalSession
from asyncua.server.user_managers import UserManager
from asyncua.ua.status_codes import StatusCodes
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.x509.oid import ExtendedKeyUsageOID
from pydantic import Field, model_validator

from specvigil.common.errors import InputError
from specvigil.common.files import write_whole
from specvigil.common.server import ExistingFile, Host, NamesSecrets, is_loopback, read_secret
from specvigil.common.settings import StationPath
from specvigil.common.system import restrict

DAYS_VALID = 20 * 365  # an analyser's life: each client must be told to trust a new certificate
Identity = tuple[x509.Certificate, RSAPrivateKey]


class OpcUaSettings(NamesSecrets):
    """The keys of an OPC UA [[output]]."""

    host: Host = "127.0.0.1"
    port: int = Field(4840, ge=1, le=65535)
    username: str | None = Field(None, min_length=1)
    password_env: str | None = None
    password_file: StationPath | None = None
    trusted_clients: list[ExistingFile] = Field(default_factory=list)  # their certificates
    cert_file: ExistingFile | None = None  # the server's; it makes its own by default
    key_file: ExistingFile | None = None

    @model_validator(mode="after")
    def _closed_to_strangers(self) -> Self:
        if bool(self.username) != bool(self.password_env or self.password_file):
            raise ValueError("give username together with password_file or password_env")
        if bool(self.cert_file) != bool(self.key_file):
            raise ValueError("give cert_file and key_file together")
        if not (self.restricted or is_loopback(self.host)):
            raise ValueError(
                "other computers could reach this host. "
                "Give username and password_file, or trusted_clients"
            )
        return self

    @property
    def restricted(self) -> bool:
        """Whether a client must encrypt, and prove who it is."""
        return bool(self.username or self.trusted_clients)


def read_certificate(path: Path) -> x509.Certificate:
    """Read a certificate in PEM or DER form."""
    data = path.read_bytes()
    pem = b"-----BEGIN" in data
    try:
        return (x509.load_pem_x509_certificate if pem else x509.load_der_x509_certificate)(data)
    except ValueError:
        raise InputError(f"{path} is not a certificate in PEM or DER form") from None


def read_identity(cert_file: Path, key_file: Path) -> Identity:
    """Read the server's certificate and key, and check that they are fit for OPC UA."""
    certificate = read_certificate(cert_file)
    try:
        key = serialization.load_pem_private_key(key_file.read_bytes(), None)
    except (ValueError, TypeError):
        raise InputError(f"{key_file} must hold a key in PEM form, with no passphrase") from None
    if not isinstance(key, RSAPrivateKey) or key.public_key() != certificate.public_key():
        raise InputError(f"{key_file} must hold the RSA key of {cert_file}")
    application_uri(certificate)
    return certificate, key


def application_uri(certificate: x509.Certificate) -> str:
    """The name of the server in its certificate, which clients compare with the name it gives."""
    with suppress(x509.ExtensionNotFound, IndexError):
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        return names.get_values_for_type(x509.UniformResourceIdentifier)[0]
    raise InputError("OPC UA needs a URI among the subject's alternative names in cert_file")


def own_identity(station: str, host: str, folder: Path | None) -> Identity:
    """The certificate and key that are kept in a folder. They are made at the first start."""
    if folder and (folder / "certificate.der").exists():
        return read_identity(folder / "certificate.der", folder / "server-key.pem")
    computer, key = socket.gethostname(), cert_gen.generate_private_key()
    uri = f"urn:{quote(computer)}:specvigil:{quote(station)}"
    names: list[x509.GeneralName] = [x509.UniformResourceIdentifier(uri)]
    for name in dict.fromkeys([computer, host, "localhost", "127.0.0.1"]):
        try:
            names.append(x509.IPAddress(ip_address(name)))
        except ValueError:
            names.append(x509.DNSName(name.encode("idna").decode()))
    certificate = cert_gen.generate_self_signed_app_certificate(
        key, "specvigil", {}, names, [ExtendedKeyUsageOID.SERVER_AUTH], DAYS_VALID
    )
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        key_file = folder / "server-key.pem"
        key_file.touch(0o600)
        restrict(key_file, 0o600)
        key_file.write_bytes(cert_gen.dump_private_key_as_pem(key))
        write_whole(folder / "certificate.der", as_der(certificate))  # last: it marks both as whole
    return certificate, key


def as_der(certificate: x509.Certificate) -> bytes:
    """A certificate in the form that it has on the wire."""
    return certificate.public_bytes(serialization.Encoding.DER)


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
    """Closes two doors that asyncua leaves open to clients that have not logged in."""

    def register_external_session(self, session: InternalSession) -> None:
        """Give a session a random token. Whoever knows the token can take the session over."""
        session.auth_token = ua.ByteStringNodeId(
            ua.ByteString(secrets.token_bytes(32)), ua.Int16(0)
        )
        super().register_external_session(session)

    def register_server(self, *_: Any, **__: Any) -> None:
        """Refuse to list other servers, to which a client could then be misled."""
        raise ServiceError(StatusCodes.BadServiceUnsupported)
