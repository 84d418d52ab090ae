"""Checks that a station's streams, valves, contacts and bottles fit together."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from specvigil.config.station_file import ActuatorChoice, StationFile
from specvigil.daemon.bottles import Bottle, bottle_for
from specvigil.daemon.station import LoadedInstrument

Actuators = Mapping[str, ActuatorChoice | None]  # None for one that has a mistake of its own


def load_bottles(file: StationFile, instrument: LoadedInstrument) -> tuple[Bottle, ...]:
    """An instrument's checks, tied to its models. The mistakes of the rest are noted in `file`."""
    name, versions = instrument.name, {model.name: model.version for model in instrument.models}
    place, checks = f"[[instrument]] {name!r} check", instrument.settings.check
    file.check_unique(place, (check.name for check in checks))
    bottles = []
    for check in checks:
        arguments = (check, name, instrument.catalogue, versions)
        if bottle := file.attempt(f"{place} {check.name!r}", bottle_for, *arguments):
            bottles.append(bottle)
    return tuple(bottles)


def sampling_mistakes(instrument: LoadedInstrument, actuators: Actuators) -> Iterator[str]:
    """The mistakes in one instrument's streams and in the positions that it uses."""
    settings, actuator = instrument.settings, instrument.actuator
    if settings.replicates > 1 and instrument.driver.type.drains:
        yield f"replicates: the driver {settings.driver!r} takes each file as it is. Remove the key"
    yield from _stream_mistakes(instrument)
    wanted = settings.sampling.actuator
    if wanted is None and instrument.positions:
        yield (
            f"nothing can select {', '.join(sorted(instrument.positions))}. "
            "Name an [[actuator]] as sampling.actuator, or the plant's reading as stream_number"
        )
    elif wanted is not None and wanted not in actuators:
        yield f"sampling.actuator: there is no [[actuator]] {wanted!r}"
    elif actuator:
        if unknown := instrument.positions - set(actuator.positions):
            known = ", ".join(actuator.positions)
            yield f"{actuator.name} has no position {', '.join(sorted(unknown))}. It has: {known}"
        yield from _gas_as_sample(instrument, actuator)


def _stream_mistakes(instrument: LoadedInstrument) -> Iterator[str]:
    streams, by_plant = instrument.settings.stream, instrument.settings.sampling.stream_number
    numbers = [stream.number for stream in streams]
    if len({stream.name for stream in streams}) < len(streams):
        yield "stream: give each stream its own name"
    if by_plant and (not streams or None in numbers or len(set(numbers)) < len(numbers)):
        yield "sampling.stream_number needs each [[instrument.stream]], with its own number"
    if by_plant and any(stream.position for stream in streams):
        yield "stream: the plant selects the streams, so they take no position"


def _gas_as_sample(instrument: LoadedInstrument, actuator: ActuatorChoice) -> Iterator[str]:
    """Find positions that are both a process stream and a purge or bottle gas."""
    settings = instrument.settings
    samples = {s.valve_position for s in settings.stream} if instrument.cycles else {actuator.rest}
    gases = {check.position for check in settings.check}
    gases.add(settings.reference.position if settings.reference else None)
    for position in sorted(samples & gases):
        yield (
            f"the position {position} would be measured as the process, and is also a purge or "
            "bottle gas. Without streams to switch, an actuator must rest at the sample"
        )


def shared_mistakes(
    instruments: Sequence[LoadedInstrument], actuators: Actuators, listed: int
) -> Iterator[str]:
    """The mistakes that only all instruments together show. The file lists `listed` of them."""
    users = Counter(each.settings.sampling.actuator for each in instruments)
    if len(instruments) < listed:  # what is missing may be in one that has a mistake
        return
    for name in actuators:
        if users[name] != 1:
            yield f"[[actuator]] {name!r}: exactly one instrument must name it as sampling.actuator"
    for instrument in instruments:
        sources = instrument.settings.readings
        others = [each for each in instruments if sources is None or each.name in sources]
        if any(not each.driver.readings and each.driver.type.recorded for each in others):
            continue  # a recording does not say which readings it has
        offered = Counter(name.casefold() for each in others for name in each.driver.readings)
        known = [
            name if offered[name.casefold()] == 1 else f"{each.name}.{name}"
            for each in others
            for name in each.driver.readings
        ]
        for name in instrument.settings.sampling.readings:
            if name.casefold() not in map(str.casefold, known):
                yield (
                    f"[[instrument]] {instrument.name!r} sampling: there is no reading {name!r}. "
                    f"The readings are: {', '.join(known) or 'none'}"
                )
