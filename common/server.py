"""The address of a server and the way to log in to it."""

import os
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, ClassVar, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator, model_validator

from specvigil.common.errors import InputError
from specvigil.common.settings import Settings, StationPath


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    return path


def _host_alone(host: str) -> str:
    if "/" in host or host.count(":") == 1:
        raise ValueError("give the computer's name or address alone, and its port as `port`")
    return host


ExistingFile = Annotated[StationPath, AfterValidator(_existing)]
Host = Annotated[str, Field(min_length=1), AfterValidator(_host_alone)]


def is_loopback(host: str) -> bool:
    """Whether a name or address is one that only this computer can reach."""
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


class NamesSecrets(Settings):
    """Settings that name secrets for `read_secret`, so that no settings object holds one."""


class Server(NamesSecrets):
    """A server's address and login."""

    ports: ClassVar[dict[str, int]]  # by scheme; a scheme that ends in "s" uses TLS

    url: str
    username: str | None = None
    password_env: str | None = None
    password_file: StationPath | None = None
    ca_file: ExistingFile | None = None
    cert_file: ExistingFile | None = None
    key_file: ExistingFile | None = None

    @field_validator("url")
    @classmethod
    def _plain_address(cls, url: str) -> str:
        if "@" in url or "?" in url:
            raise ValueError("give the address alone; log in with username and password_file")
        parts = urlsplit(url)
        if parts.scheme not in cls.ports or not parts.hostname or parts.port == 0:
            forms = " or ".join(f"{scheme}://HOST:{port}" for scheme, port in cls.ports.items())
            raise ValueError(f"write it as {forms}")
        try:
            parts.hostname.encode("idna")
        except UnicodeError:
            raise ValueError(f"{parts.hostname!r} is not a host's name or address") from None
        return url.rstrip("/")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.ca_file or self.cert_file) and not self.tls:
            scheme = next(each for each in self.ports if each.endswith("s"))
            raise ValueError(f"certificates need TLS: start the url with {scheme}://")
        if (self.password_env or self.password_file) and not self.username:
            raise ValueError("a password needs a username")
        return self

    @property
    def tls(self) -> bool:
        """Whether the connection is encrypted."""
        return urlsplit(self.url).scheme.endswith("s")

    @property
    def host(self) -> str:
        """The server's name or address."""
        return urlsplit(self.url).hostname or ""

    @property
    def port(self) -> int:
        """The port in the address, or else the scheme's usual one."""
        parts = urlsplit(self.url)
        return parts.port or self.ports[parts.scheme]

    def password(self) -> str | None:
        """Read the password, if one is set."""
        return read_secret(self.password_env, self.password_file)


def read_secret(variable: str | None, file: Path | None) -> str | None:
    """Read a secret from an environment variable or a file, or give None if neither is named.

    Under systemd, a credential of the file's name stands in for the file.
    """
    if variable:
        secret = os.environ.get(variable, "")
    elif file:
        credential = Path(os.environ.get("CREDENTIALS_DIRECTORY", file.parent), file.name)
        try:
            secret = (credential if credential.exists() else file).read_text("utf-8-sig")
        except (OSError, UnicodeError):
            # The file is not named: a user may have typed the secret itself in its place.
            raise InputError(
                "cannot read the file that password_file, token_file or the like names. "
                "Give the name of a file, and put the secret in it as UTF-8 text"
            ) from None
    else:
        return None
    secret = secret.strip()
    if not secret or not secret.isprintable():
        if variable:  # which is not named either
            raise InputError(
                "the variable that password_env or token_env names must be set to the secret, "
                "on one line"
            )
        raise InputError(f"{file} must hold the secret, on one line")
    return secret
