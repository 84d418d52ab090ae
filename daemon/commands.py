"""What can be asked of a running daemon, by the command line, the page or a plant link."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, ValidationError

from specvigil.common.errors import InputError
from specvigil.common.settings import Settings
from specvigil.config.station import Name, Positive
from specvigil.daemon.host import mailbox

COMMANDS: dict[str, type["Command"]] = {}


class Command(Settings):
    """A request with checked arguments. `operations` carries it out."""

    name: ClassVar[str]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "name" in vars(cls):
            COMMANDS[cls.name] = cls

    def send(self, data_dir: Path) -> Any:
        """Ask the daemon that runs on a data directory, and wait for its answer."""
        return mailbox.ask(data_dir, self.name, **self.model_dump())


def parse_command(name: object, arguments: object) -> Command:
    """The command of this name, or an InputError that says what is wrong with it."""
    if not isinstance(name, str) or name not in COMMANDS:
        raise InputError(f"there is no command {name!r}")
    try:
        return COMMANDS[name].model_validate(arguments)
    except ValidationError as error:
        raise InputError(describe_mistakes(error)) from None


def describe_mistakes(error: ValidationError) -> str:
    """Say in a line what is wrong with each argument of a request."""
    mistakes = []
    for found in error.errors():
        place = ".".join(map(str, found["loc"])) or "body"
        mistakes.append(f"{place}: {found['msg']}")
    return "; ".join(mistakes)


class ShowStatus(Command):
    """Describe the station as it now is."""

    name = "status"
    format: Literal["json", "text"] = "json"


class ShowSettings(Command):
    """Give the text of the station file that is in service."""

    name = "settings"


class Stop(Command):
    """End the daemon in order."""

    name = "stop"


class Reload(Command):
    """Take up the station file and its models. `force` accepts one with very different values."""

    name = "reload"
    force: bool = False


class ExpectModels(Command):
    """Take up the model files as soon as they change, even if whoever changes them then dies."""

    name = "expect-models"


class ReloadModels(Command):
    """Take up the model files, which the sender has tried, and leave the settings as they are."""

    name = "models"


class AlarmCommand(Command):
    """A command about one alarm, at one point or at all."""

    alarm: str
    instrument: str | None = None
    point: str | None = None


class Acknowledge(AlarmCommand):
    """Say that someone has seen an alarm."""

    name = "acknowledge"


class Shelve(AlarmCommand):
    """Silence an alarm for some minutes. With 0 minutes, it is taken off the shelf."""

    name = "shelve"
    minutes: float


class TakeReference(Command):
    """Take a dark or reference spectrum. `force` accepts one that is unlike the last."""

    name = "reference"
    instrument: str | None = None
    kind: Literal["dark", "reference"] = "reference"
    force: bool = False


class TakeDry(Command):
    """Make a point's latest spectrum its dry one."""

    name = "dry"
    instrument: str | None = None
    point: str | None = None


class Maintenance(Command):
    """Begin or end maintenance of one instrument, or of all."""

    name = "maintenance"
    on: bool
    instrument: str | None = None


class RunCheck(Command):
    """Run a zero or span check. Its name may be left out to run all of an instrument's in turn."""

    name = "validate"
    instrument: str | None = None
    check: str | None = None


class Measure(Command):
    """Measure now. The answer is the list of the live results, as text or as their JSON."""

    name = "measure"
    instrument: str | None = None
    id: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    point: Name | None = None
    replicates: Annotated[int, Field(ge=1, le=100)] | None = None  # the instrument's, by default
    format: Literal["json", "text"] = "json"


class BeginRun(Command):
    """Begin a specimen's run, and end any that is open on the same instruments."""

    name = "begin"
    specimen: Annotated[str, Field(max_length=1000)]
    instrument: str | None = None  # with those whose readings it takes; None for the whole station
    notes: Annotated[str, Field(max_length=2000)] = ""
    dry_mass_g: Positive | None = None
    area_cm2: Positive | None = None
    heights_mm: dict[str, Annotated[float, Field(ge=0)]] = Field({}, max_length=100)


class EndRun(Command):
    """End the open run. The instrument is needed only if several runs are open."""

    name = "end"
    instrument: str | None = None


class EnterLaboratoryValues(Command):
    """Pair one sample's values with the result of its time or id. The answer is a few lines."""

    name = "laboratory"
    instrument: str | None = None
    model: str | None = None  # needed if several of the instrument's models give these values
    time: Annotated[str, Field(max_length=100)] | None = None  # local, unless it has a zone
    sample: Annotated[str, Field(max_length=200)] | None = None
    point: Name | None = None
    values: dict[str, float | Annotated[str, Field(max_length=200)]] = Field(max_length=100)


class ReviewLaboratory(Command):
    """Compare the models with the laboratory again, and raise or clear the alarm."""

    name = "review-laboratory"


class Discard(Command):
    """Stop offering a sink the records that it refuses."""

    name = "discard"
    sink: str


class Note(Command):
    """Put an entry in the audit log, and `keep` in the journal's state."""

    name = "note"
    action: str
    detail: str
    keep: dict[str, Any]
