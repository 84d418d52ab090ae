"""The page's token, kept in the data directory where only the daemon's user can read it."""

import hmac
import os
import re
import secrets
import socket
from pathlib import Path

from specvigil.common.errors import InputError
from specvigil.common.system import others_may_read, restrict
from specvigil.config.station import Web

FILE = "page-token"
EVERY_ADDRESS = ("", "0.0.0.0", "::")


def _saved(data_dir: Path) -> str | None:
    try:
        text = (data_dir / FILE).read_text("ascii", errors="replace").strip()
    except FileNotFoundError:
        return None
    return text if re.fullmatch(r"[\w-]{32,}", text) else None


def keep_token(data_dir: Path) -> str:
    """Give the token of earlier runs, so that saved links go on working, or make a new one."""
    path = data_dir / FILE
    exposed = path.exists() and others_may_read(path)
    if not exposed and (token := _saved(data_dir)):
        return token
    token = secrets.token_urlsafe(32)
    path.unlink(missing_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        restrict(path, 0o600)  # while it is empty
        file.write(token)
    return token


def reading_token(token: str) -> str:
    """Make the read-only token. The full token cannot be worked out from it."""
    return hmac.new(token.encode(), b"reading", "sha256").hexdigest()


def address(web: Web) -> str:
    """Where a browser finds the page."""
    host = socket.gethostname() if web.host in EVERY_ADDRESS else web.host
    scheme = "https" if web.certificate else "http"
    return f"{scheme}://[{host}]:{web.port}/" if ":" in host else f"{scheme}://{host}:{web.port}/"


def link(web: Web, data_dir: Path, read_only: bool = False) -> str:
    """The page's address with a token. That is in the fragment, which reaches no server's log."""
    if not (token := _saved(data_dir)):
        raise InputError(f"there is no token in {data_dir} yet. Start the station first")
    return f"{address(web)}#token={reading_token(token) if read_only else token}"
