"""A station in a scratch folder, and its daemon as a real process."""

import json
import subprocess

from specvigil.daemon.host.mailbox import NotRunningError, ask
from support.command import COMMAND, eventually, json_lines, specvigil


def toml(value):
    if isinstance(value, dict):
        pairs = (f"{json.dumps(key)} = {toml(each)}" for key, each in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, default=str, ensure_ascii=False)


class Station:
    """`Station(folder, instrument=[{...}], mqtt={...})`, with tables as in a station file."""

    def __init__(self, folder, **tables):
        folder.mkdir(parents=True, exist_ok=True)
        self.path, self.data_dir = folder / "station.toml", folder / "state"
        self.tables = {"station": {"name": "lab", "data_dir": "state"}}
        self.process = None
        self.write(**tables)

    def write(self, **tables):
        self.tables |= tables
        lines = (f"{name} = {toml(table)}\n" for name, table in self.tables.items())
        self.path.write_text("".join(lines), encoding="utf-8")

    def launch(self, *arguments, command=COMMAND, **options):
        with self.path.with_suffix(".log").open("ab") as log:
            self.process = subprocess.Popen(
                [*command, "run", self.path, *arguments], stdout=log, stderr=log, **options
            )
        return self

    def start(self, *arguments, **options):
        self.launch(*arguments, **options)
        eventually(self.answers)
        return self

    def answers(self):
        assert self.process.poll() is None, self.log()
        try:
            return self.status()
        except NotRunningError:
            return None

    def log(self):
        return self.path.with_suffix(".log").read_text(encoding="utf-8")

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def __enter__(self):
        return self if self.process and self.process.poll() is None else self.start()

    def __exit__(self, failure, *_):
        try:
            if failure:
                print(self.log())
            elif self.process.poll() is None:
                self.stop()
            else:
                assert self.process.returncode == 0, self.log()
        finally:
            self.kill()

    def ask(self, command, **arguments):
        return ask(self.data_dir, command, **arguments)

    def status(self):
        return self.ask("status")

    def counts(self):
        return self.status()["counts"]

    def health(self, instrument):
        return (self.status()["instruments"][instrument]["health"] or {}).get("state")

    def latest(self, instrument):
        return next(iter(self.status()["instruments"][instrument]["results"]), {})

    def alarm(self, name, **where):
        wanted = {"name": name, **where}.items()
        return next((a for a in self.status()["alarms"] if wanted <= a.items()), {})

    def command(self, name, *arguments, **options):
        return specvigil(name, self.path, *arguments, **options)

    def export(self, *arguments):
        return json_lines("export", self.path, *arguments)
