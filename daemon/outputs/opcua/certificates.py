"""Reads or makes the certificate by which clients know the OPC UA server."""

import socket
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import quote

from asyncua.crypto import cert_gen
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.x509.oid import ExtendedKeyUsageOID

from specvigil.common.errors import InputError
from specvigil.common.files import write_whole
from specvigil.common.system import restrict

DAYS_VALID = 20 * 365  # an analyser's life: each client must be told to trust a new certificate
Identity = tuple[x509.Certificate, RSAPrivateKey]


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
