"""Follows a page of docs/tutorials as its reader does, a section at a time.

| Block | What the reader does |
|---|---|
| `sh` | Runs it; or leaves it running, if its paragraph says "another terminal" |
| `sh`, if its paragraph says "command fails" | Runs it, and sees it exit with 2 |
| any, if its paragraph says "simulator's terminal" | Types it into the first terminal |
| `diff` | Makes the change in the last file that its paragraph names |
| any other | Adds it to the end of that file, which may be new |
"""

import os
import re
import subprocess

from support.needs import ROOT

BLOCK = re.compile(r"(.*?)^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SH = ["sh", "-ec"]
# With SPECVIGIL_PWSH set to PowerShell's path, that runs each command that is waited for.
PWSH = [os.environ.get("SPECVIGIL_PWSH"), "-NoProfile", "-Command"]
STOP_ON_ERROR = """$ErrorActionPreference = 'Stop'; $PSNativeCommandUseErrorActionPreference = $true
try {{
{}
}} catch {{ exit [Math]::Max(1, $LASTEXITCODE) }}"""


class Tutorial:
    """`ports` maps those on the page, and in the station that `init` writes, to the test's own."""

    def __init__(self, name, folder, environ, ports):
        self.folder, self.environ, self.ports = folder, environ, ports
        page = self.with_ports((ROOT / "docs" / "tutorials" / f"{name}.md").read_text("utf-8"))
        self.sections = [section.split("\n", 1) for section in page.split("\n## ")[1:]]
        self.terminals = []
        folder.mkdir()

    def with_ports(self, text):
        return re.sub(
            r"\b\d{4}\b", lambda found: str(self.ports.get(int(found[0]), found[0])), text
        )

    def follow(self, heading):
        """Do the next section, and return what its finished commands printed."""
        title, text = self.sections.pop(0)
        assert title == heading
        printed = ""
        for prose, language, code in BLOCK.findall(text):
            paragraph = prose.strip().rpartition("\n\n")[2]
            if "simulator's terminal" in paragraph:
                print(code, end="", file=self.terminals[0].stdin, flush=True)
            elif language != "sh":
                self.edit(re.findall(r"`(.+?)`", paragraph)[-1], language, code)
            elif "another terminal" in paragraph:
                self.start(code)
            else:
                printed += self.run(code, 2 if "command fails" in paragraph else 0)
        return printed

    def skip(self, heading):
        """Pass over the next section."""
        assert self.sections.pop(0)[0] == heading

    def edit(self, name, language, code):
        path = self.folder / name
        text = self.with_ports(path.read_text("utf-8")) if path.exists() else ""
        if language == "diff":
            for old, new in re.findall(r"^-(.*)\n\+(.*)$", code, re.MULTILINE):
                assert text.count(old) == 1, old
                text = text.replace(old, new)
        else:
            text += f"\n{code}"
        path.write_text(text, "utf-8")

    def shell(self, code, stdin=subprocess.DEVNULL, shell=SH, **options):
        return subprocess.Popen(
            [*shell, code], cwd=self.folder, env=self.environ, stdin=stdin,
            encoding="utf-8", **options,
        )  # fmt: skip

    def run(self, code, status=0):
        shell, script = (PWSH, STOP_ON_ERROR.format(code)) if PWSH[0] else (SH, code)
        with self.shell(script, shell=shell, stdout=subprocess.PIPE) as process:
            printed = process.stdout.read()
        assert process.returncode == status, code
        return printed

    def start(self, code):
        with self.screen(len(self.terminals)).open("w") as screen:
            self.terminals.append(self.shell(f"exec {code}", subprocess.PIPE, stdout=screen))

    def kill(self):
        """End the last command that was left running, as a crash would."""
        with self.terminals.pop() as terminal:
            terminal.kill()

    def screen(self, number):
        """What a command that was left running has printed."""
        return self.folder.parent / f"terminal{number}.txt"

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        ended = [terminal.args for terminal in self.terminals if terminal.poll() is not None]
        for terminal in reversed(self.terminals):
            with terminal:
                terminal.terminate()
        if not failure:
            assert not ended
            assert not self.sections, "the test does not follow the page to its end"
