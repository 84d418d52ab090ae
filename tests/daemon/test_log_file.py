from specvigil.daemon.host import log
from support.command import eventually
from support.station import Station


def test_the_log_file_rotates_and_keeps_the_last_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(log, "LARGEST_FILE", 100)
    file = log.LogFile(tmp_path)
    for number in range(95):
        file.write(f"line {number:04}\n")
    older, newer = (tmp_path / name for name in ("specvigil.log.1", "specvigil.log"))
    assert set(tmp_path.iterdir()) == {older, newer}
    assert (older.read_text() + newer.read_text()).endswith(
        "".join(f"line {number:04}\n" for number in range(84, 95))
    )


def test_stop_ends_the_daemon_in_order_and_is_logged(tmp_path, syrup):
    with Station(tmp_path, instrument=[syrup.instrument()]) as station:
        eventually(lambda: station.latest("line"))
        assert station.command("stop").stdout == "stopped\n"
        assert station.process.wait(60) == 0
    assert "asked to stop" in (station.data_dir / "specvigil.log").read_text()
    assert "no daemon is running" in station.command("stop", status=2).stderr
