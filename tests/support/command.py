"""Runs `specvigil` as a user does: as a process."""

import json
import subprocess
import sys
import time

COMMAND = [sys.executable, "-m", "specvigil.cli"]


def specvigil(*arguments, status=0, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", **options
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def json_lines(*arguments, **options):
    done = specvigil(*arguments, "--format", "json", **options)
    return [json.loads(line) for line in done.stdout.splitlines()]


def eventually(condition, seconds=60):
    """Wait for a true value and return it. The limit only ends a test that has failed."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value
