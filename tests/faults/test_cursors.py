"""Whatever a server does and whenever the daemon restarts, every record gets there."""

import itertools
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from specvigil.daemon.journal import writer
from specvigil.daemon.outputs.delivery import Delivery
from specvigil.daemon.outputs.output import RefusedError, Sink, UnavailableError
from specvigil.daemon.records import now

MOODS = st.lists(st.sampled_from(["take", "take", "refuse", "down", "lose the reply"]), max_size=6)


class Server(Sink):
    batch = 4

    def __init__(self):
        self.moods, self.taken, self.refused = iter(()), [], False

    def write(self, records):
        mood = next(self.moods, "take") if records else "take"
        if mood == "refuse":
            self.refused = True
            raise RefusedError
        if mood != "down":
            self.taken += [record.body["n"] for record in records]
        if mood != "take":
            raise UnavailableError(mood)
        return {}

    def open(self):
        pass

    close = open


def open_journal(folder):
    journal = writer.Journal(Path(folder))
    journal.open_cursor("server")
    return journal


@pytest.fixture(scope="module", autouse=True)
def short_tail():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(writer, "TAIL", 5)
        yield


@given(
    st.lists(
        st.tuples(st.integers(0, 12), MOODS, st.sampled_from(["go on", "stop", "crash"])),
        max_size=6,
    )
)
def test_at_least_once_and_in_order(rounds):
    server, numbers = Server(), itertools.count()
    with tempfile.TemporaryDirectory() as folder:
        journal = open_journal(folder)
        for count, moods, ending in [*rounds, (0, [], "stop"), (0, [], "stop")]:
            for _ in range(count):
                journal.add("result", "i", "", now(), {"n": next(numbers)})
            journal.commit()
            server.moods = iter(moods)
            delivery = Delivery("server", server, journal)
            delivery.finish()
            delivery.run()
            if ending != "crash":
                journal.commit()
            if ending != "go on":
                journal.db.close()
                journal = open_journal(folder)
        assert journal.cursors["server"].set_aside == 0
        journal.close()
    first = list(dict.fromkeys(server.taken))
    assert (sorted(first) if server.refused else first) == list(range(next(numbers)))
