"""The output that sends notifications."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Self, get_args

from apprise import Apprise, NotifyFormat, NotifyType
from pydantic import TypeAdapter, ValidationError, model_validator

from specvigil.common.errors import InputError
from specvigil.common.files import write_whole
from specvigil.common.server import NamesSecrets, read_secret
from specvigil.common.settings import StationPath
from specvigil.config.station import DAEMON, Priority
from specvigil.daemon.events import AlarmChange
from specvigil.daemon.journal.decoding import decode
from specvigil.daemon.outputs.notify.changes import Changes
from specvigil.daemon.outputs.output import Record, Sink, UnavailableError
from specvigil.daemon.present import Present

# Their lines can quote the address, which holds the secret.
for library in ("apprise", "urllib3.connectionpool"):
    logging.getLogger(library).disabled = True

GATHER = 1.0  # seconds for which a change waits for others that have the same cause
BURST, SPACING = 10, 60.0  # after so many messages in a row, one follows every so many seconds
TYPES = {"high": NotifyType.FAILURE, "medium": NotifyType.WARNING, "low": NotifyType.INFO}
SAVED = TypeAdapter(Changes)


class NotifySettings(NamesSecrets):
    """The keys of a notifying [[output]]."""

    url_env: str | None = None
    url_file: StationPath | None = None
    priority: Priority = "low"  # the lowest that is sent

    @model_validator(mode="after")
    def _one_address(self) -> Self:
        if (self.url_env is None) == (self.url_file is None):
            raise ValueError("give either url_file or url_env, as the address holds a secret")
        return self

    def service(self) -> Apprise:
        """Read the address. No error quotes it."""
        source = "the variable that url_env" if self.url_env else "the file that url_file"
        service = Apprise()
        with suppress(InputError):
            url = read_secret(self.url_env, self.url_file)
            # With two addresses, one that fails would have the other told again at each attempt.
            if url and service.add(url) and len(service) == 1:
                return service
        raise InputError(
            f"{source} names must hold one Apprise address, such as mailtos://USER:PASSWORD@HOST"
        )


class NotifySink(Sink[NotifySettings]):
    """Tells of each alarm that rises or clears. Changes that come together share a message."""

    schema = NotifySettings
    kinds = ("alarm",)
    from_oldest = False
    deadline = 90  # a mail server may be slow at each of several steps

    def __init__(self, settings: NotifySettings, present: Present) -> None:
        super().__init__(settings, present)
        self._changes: Changes | None = None
        self._untold_since = 0.0
        self._allowance, self._allowance_at = float(BURST), time.monotonic()

    @classmethod
    def check_secrets(cls, settings: NotifySettings) -> None:
        settings.service()

    def probe(self) -> str:
        self._send(f"{self.present.station}: test", "Alarms will arrive here.", NotifyType.INFO)
        return "sent a test message"

    def open(self) -> None:
        if self._changes is None:
            self._changes = Changes()
            if self.folder:  # without the file, the alarms that stand are told once more
                with suppress(FileNotFoundError, ValidationError):
                    self._changes = SAVED.validate_json((self.folder / "told.json").read_bytes())
        self._tell()  # so that the output counts as down for as long as the service is

    def write(self, records: Sequence[Record]) -> None:
        assert self._changes is not None
        if not self._changes.untold:
            self._untold_since = time.monotonic()
        alarms = (event for event in map(decode, records) if isinstance(event, AlarmChange))
        news = [self._changes.note(alarm) for alarm in alarms if self._concerns(alarm)]
        if any(news):
            self._save()
        self.idle()

    def _concerns(self, alarm: AlarmChange) -> bool:
        """Whether to tell of an alarm. This output's own could only be sent once it is over."""
        own = (alarm.instrument, alarm.name) == (DAEMON, self.name)
        order = get_args(Priority)
        return not own and order.index(alarm.priority) >= order.index(self.settings.priority)

    def idle(self) -> None:
        moment = time.monotonic()
        self._allowance = min(BURST, self._allowance + (moment - self._allowance_at) / SPACING)
        self._allowance_at = moment
        if self._allowance >= 1 and moment >= self._untold_since + GATHER:
            self._tell()

    def _tell(self) -> None:
        if self._changes and self._changes.untold:
            first = self._changes.in_order()[0]
            kind = TYPES[first.priority] if first.active else NotifyType.SUCCESS
            self._send(*self._changes.message(self.present.station), kind)
            self._changes.untold.clear()
            self._allowance -= 1
            self._save()

    def _send(self, title: str, text: str, kind: NotifyType) -> None:
        if not self.settings.service().notify(text, title, kind, NotifyFormat.TEXT):
            raise UnavailableError(
                "the service did not take a message. Check its address, its login and the network"
            )

    def _save(self) -> None:
        """Save what has been told, if that is possible. A full disk must not stop the messages."""
        if self.folder and self._changes:
            with suppress(OSError):
                self.folder.mkdir(parents=True, exist_ok=True)
                write_whole(self.folder / "told.json", SAVED.dump_json(self._changes))

    def close(self) -> None:
        """There is no connection to close."""
