"""node-opcua as a control system. NODE_PATH must lead to its package, node-opcua-client."""

import json
import os
import subprocess
from pathlib import Path

from support.needs import missing, program


def visit(*visits):
    """Each visit has a url, a folder for its certificate, the identifiers to read, and perhaps a
    security policy and a login."""
    places = os.environ.get("NODE_PATH", "").split(os.pathsep)
    if not any(Path(place, "node-opcua-client").is_dir() for place in places):
        missing("node-opcua-client from npm, on NODE_PATH")
    script = Path(__file__).with_name("opcua_client.js")
    done = subprocess.run(
        [program("node"), script, json.dumps(visits, default=str)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])
