"""What an instrument must remember across restarts, as keys and JSON in the journal's state."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any
from urllib.parse import quote, unquote

import numpy as np

from specvigil.daemon.journal.format import details
from specvigil.daemon.records import Body, now, stamp
from specvigil.spectra.spectrum import Spectrum


def key(instrument: str, topic: str, *names: str) -> str:
    levels = (quote(name, safe="", errors="surrogatepass") for name in names)
    return "/".join(("instrument", instrument, topic, *levels))


def recall(
    state: Mapping[str, Any], instrument: str, topic: str, read: Callable[[Any], Any] = lambda v: v
) -> dict[tuple[str, ...], Any]:
    """The values under a topic, by the names that `key` was given."""
    prefix = key(instrument, topic) + "/"
    return {
        tuple(unquote(n, errors="surrogatepass") for n in at[len(prefix) :].split("/")): read(value)
        for at, value in state.items()
        if at.startswith(prefix)
    }


def of_all(state: Mapping[str, Any], topic: str) -> list[Any]:
    """Every instrument's values under a topic."""
    return [value for at, value in state.items() if at.split("/")[2:3] == [topic]]


def spectrum_to_json(spectrum: Spectrum) -> Body:
    arrays = {"x": spectrum.x.tolist(), "y": spectrum.y.tolist()}
    return details(spectrum) | arrays | {"time": stamp(spectrum.time or now())}


def spectrum_from_json(body: Body) -> Spectrum:
    fields: Body = body | {axis: np.array(body[axis], dtype=float) for axis in "xy"}
    fields |= {"time": datetime.fromisoformat(body["time"]), "doubts": tuple(body["doubts"])}
    return Spectrum(**fields)
