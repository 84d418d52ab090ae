"""Checks generated dashboards against Grafana's own schema. It needs npm, so it is no test.

python tests/deploy/check_dashboard_schema.py DIR
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import jsonschema

PACKAGES = ["@grafana/schema@13.2.3", "ts-json-schema-generator@2.4.0"]
TYPES = "import { Dashboard } from '@grafana/schema';\nexport type D = Dashboard;\n"


def grafana_schema():
    with TemporaryDirectory() as folder:
        subprocess.run(["npm", "install", "--ignore-scripts", *PACKAGES], cwd=folder, check=True)
        Path(folder, "d.ts").write_text(TYPES)
        generator = ["npx", "ts-json-schema-generator", "--path", "d.ts", "--type", "D"]
        options = ["--expose", "none", "--no-type-check"]
        return json.loads(subprocess.check_output([*generator, *options], cwd=folder))


def main(folder):
    validator = jsonschema.Draft7Validator(grafana_schema())
    paths = sorted(Path(folder).glob("provisioning/dashboards/specvigil/*.json"))
    faults = 0
    for path in paths:
        board = json.loads(path.read_bytes())
        assert not validator.is_valid(board | {"panel": []}), "the schema lets anything through"
        error = jsonschema.exceptions.best_match(validator.iter_errors(board))
        print(f"{path.name}: {f'{error.json_path}: {error.message[:300]}' if error else 'valid'}")
        faults += bool(error)
    sys.exit(bool(faults or not paths))


if __name__ == "__main__":
    main(*sys.argv[1:])
