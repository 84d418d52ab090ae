"""What the station file may say of an OPC UA server."""

from typing import Self

from pydantic import Field, model_validator

from specvigil.common.server import ExistingFile, Host, NamesSecrets, is_loopback
from specvigil.common.settings import StationPath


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
