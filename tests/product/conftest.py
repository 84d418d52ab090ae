"""specvigil as it ships: built from a copy of the checkout, and installed outside it."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from support.needs import ROOT, missing, program
from support.sizes import LONG

# The quick form fetches nothing. pip reads the "0" as --no-build-isolation.
OFFLINE = {} if LONG else {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}
# Git's variables, as a hook sets them, would lead it back to the checkout.
ENVIRON = {
    k: v for k, v in os.environ.items() if not k.startswith(("GIT_", "PYTHONPATH"))
} | OFFLINE


def run(*command, env=ENVIRON, **options):
    done = subprocess.run(command, env=env, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Installation:
    """A new environment. The long form fetches the dependencies, and the quick one borrows them."""

    def __init__(self, folder, requirement):
        venv.create(folder, with_pip=LONG, symlinks=True)
        self.folder = folder
        self.environ = ENVIRON | {"PATH": f"{folder / 'bin'}:{ENVIRON['PATH']}"}
        if not LONG:
            self.borrow()
        self.run("python", "-m", "pip", "install", f"specvigil[demo] @ {requirement}")

    def borrow(self):
        borrowed = self.folder / "borrowed"
        borrowed.mkdir()
        for entry in Path(sysconfig.get_path("purelib")).iterdir():
            if "specvigil" not in entry.name:
                (borrowed / entry.name).symlink_to(entry)
        (packages,) = self.folder.glob("lib/*/site-packages")
        (packages / "borrowed.pth").write_text(f"{borrowed}\n")

    def run(self, *command):
        return run(*command, env=self.environ, cwd=self.folder)


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """What a clone would hold if the working tree were committed."""
    if not (ROOT / ".git").exists():
        missing("a git checkout")
    git, copy = program("git"), tmp_path_factory.mktemp("repository")
    names = run(git, "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in names.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    author = "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"
    for arguments in ("init",), ("add", "."), (*author, "commit", "--message", "Copy"):
        run(git, *arguments, cwd=copy)
    return copy


@pytest.fixture(scope="session")
def from_wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", repository, cwd=folder)
    (wheel,) = folder.glob("*.whl")
    return Installation(folder / "venv", wheel.as_uri())


@pytest.fixture
def from_git(repository, tmp_path):
    url = repository.as_uri().replace("file://", "git+file://localhost")  # older pips need a host
    return Installation(tmp_path / "venv", url)
