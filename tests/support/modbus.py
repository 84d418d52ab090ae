"""Debian's mbpoll, as a PLC that owes nothing to pymodbus."""

import re
import subprocess
from contextlib import contextmanager

from support.command import eventually
from support.needs import program


class Plc:
    """`Plc(port)` for TCP, or `Plc(device)` for RTU. Addresses count from 0."""

    def __init__(self, where, device_id=1):
        if isinstance(where, int):
            wire = ["-p", str(where), "127.0.0.1"]
        else:
            wire = ["-m", "rtu", "-P", "none", where]
        self.wire = ["-0", "-1", "-o", "2", "-a", str(device_id), *wire]

    def run(self, *options, write=()):
        command = [program("mbpoll"), *options, *self.wire, *write]
        return subprocess.run(list(map(str, command)), capture_output=True, text=True)

    def _read(self, address, count, *options):
        done = self.run("-r", address, "-c", count, *options)
        return [float(word) for word in re.findall(r"^\[\d+\]:\s+(\S+)", done.stdout, re.M)]

    def registers(self, address, count=1, table=3):
        """Input registers, or none if the server does not give them. Table 0 is the coils."""
        return self._read(address, count, "-t", table)

    def number(self, address, high_word_first=True):
        found = self._read(address, 1, "-t", "3:float", *(["-B"] if high_word_first else []))
        return found[0] if found else None

    def write_coil(self, address, on):
        return self.run("-t", 0, "-r", address, write=[int(on)]).returncode == 0


@contextmanager
def null_modem(one, other):
    """Two serial ports at these paths, wired to each other."""
    ends = (f"pty,raw,echo=0,link={path}" for path in (one, other))
    with subprocess.Popen([program("socat"), *ends]) as process:
        try:
            eventually(lambda: one.exists() and other.exists())
            yield
        finally:
            process.terminate()
