"""Windows Python under Wine, in the environment that `make wine` builds."""

import os
import subprocess
import threading

from support.command import eventually
from support.needs import ROOT, missing, program

FOLDER = ROOT / ".venv" / "wine"


class Wine:
    """Runs Windows programs. Their output goes to a pipe, as Wine cannot write it to a file."""

    def __init__(self):
        if not (FOLDER / "ready").exists():
            missing("the Wine environment of `make wine`")
        self.python = [program("wine"), FOLDER / "python" / "python.exe"]
        # Wine takes a symbolic link for its target. So a pytest under it must never be given this
        # one's temporary folder to empty, which holds links to the real Python.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
        self.environment = inherited | {"WINEPREFIX": str(FOLDER / "prefix"), "WINEDEBUG": "-all"}
        self.environment |= {"PYTHONPATH": "", "PYTHONUTF8": "0"}
        # Wine's own services would otherwise inherit a command's pipe, and hold it open.
        subprocess.run([program("wineserver"), "--persistent"], env=self.environment)
        self._quietly(program("wine"), "wineboot")

    def _quietly(self, *command):
        nowhere = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(command, env=self.environment, **nowhere)

    def close(self):
        self._quietly(program("wineserver"), "--kill")  # the server of this environment alone

    def start(self, *arguments, folder=None):
        return Process([*self.python, *map(str, arguments)], self.environment, folder)

    def run(self, *arguments, folder=None, status=0):
        process = self.start(*arguments, folder=folder)
        assert process.finish() == status, process.printed
        return process.printed

    def specvigil(self, *arguments, **options):
        return self.run("-m", "specvigil.cli", *arguments, **options)


class Process(subprocess.Popen):
    def __init__(self, command, environment, folder):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        super().__init__(command, env=environment, cwd=folder, **pipes)
        self.printed = ""
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        for line in self.stdout:
            self.printed += line.decode(errors="replace")

    def finish(self, seconds=200):
        eventually(lambda: self.poll() is not None, seconds)
        self._reader.join(2)
        return self.returncode
