"""A table that two processes have made is the table that one would make."""

import io
import sqlite3
from contextlib import closing

import pytest

from specvigil.analysis.prediction import Prediction
from specvigil.daemon.events import Result
from specvigil.daemon.history import record_export
from specvigil.daemon.history.selection import Selection
from specvigil.daemon.journal import reader as reader_module
from specvigil.daemon.journal.reader import JournalReader, Span
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.present import Present
from specvigil.daemon.publisher import Publisher


def fill(folder, extra_values):
    publisher = Publisher(Journal(folder), Present("lab"))
    for n in range(100):
        values = {"fat": n + 0.5} | ({extra_values[n]: 1.5} if n in extra_values else {})
        result = Result("cell", Prediction("good", [], values), "m", "1", f"=s{n}")
        publisher.publish_result(result, None, 0.0)
    publisher.release()
    publisher.journal.close()


def export(folder, monkeypatch, own_share):
    """Give the table, the pages that this process read, and the damaged rows that it found."""
    monkeypatch.setattr(reader_module, "PAGE", 10)
    monkeypatch.setattr(record_export, "_own_share", lambda *_: own_share)
    out, read = io.BytesIO(), []
    with JournalReader(folder) as reader:
        json_page = reader.json_page
        reader.json_page = lambda *arguments: read.append(1) or json_page(*arguments)
        record_export.write_table(reader, Selection(Span()).pages(reader, "result"), out)
    return out.getvalue(), len(read), reader.damaged


@pytest.mark.parametrize(
    ("extra_values", "pages_read"),
    [({25: "salt"}, 5), ({75: "salt"}, 5), ({25: "salt", 75: "water"}, 10)],
    ids=["early column", "late column", "columns in another order"],
)
def test_two_processes(tmp_path, monkeypatch, extra_values, pages_read):
    fill(tmp_path, extra_values)
    alone, _, _ = export(tmp_path, monkeypatch, 10)
    assert alone.count(b"\r\n") == 101 and alone.count(b",'=s") == 100
    assert export(tmp_path, monkeypatch, 5) == (alone, pages_read, 0)


def test_damage_in_the_second_half_is_counted(tmp_path, monkeypatch):
    fill(tmp_path, {})
    with closing(sqlite3.connect(tmp_path / "journal.db")) as db, db:
        db.execute("UPDATE records SET crc = 0 WHERE position = 80")
    table, _, damaged = export(tmp_path, monkeypatch, 5)
    assert (table.count(b"\r\n"), damaged) == (100, 1)


def test_no_records_give_a_header(tmp_path, monkeypatch):
    Journal(tmp_path).close()
    assert export(tmp_path, monkeypatch, 0)[0] == b"seq,time,station,instrument\r\n"
