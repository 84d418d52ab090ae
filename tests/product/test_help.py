"""Every command has help, with examples that its own parser accepts."""

import re
import shlex

import pytest
import typer
from typer.testing import CliRunner

from specvigil.cli.main import app

COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_examples_that_parse(name):
    shown = CliRunner().invoke(app, [name, "--help"])
    assert shown.exit_code == 0
    _, heading, text = shown.output.partition("Example")
    assert heading
    examples = re.findall(rf"specvigil {name}\b([^>|\n]*)", text.replace("\\\n", " "))
    assert examples
    for example in examples:
        COMMANDS[name].make_context(name, shlex.split(example, comments=True))
