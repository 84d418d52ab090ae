"""Writes the reference pages from the code: python -m specvigil.cli.reference_pages docs"""

import json
import sys
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import typer.main

from specvigil.cli.main import app
from specvigil.common.settings import Settings
from specvigil.config.station import StationSettings
from specvigil.daemon.outputs import registry as outputs
from specvigil.drivers import registry as drivers
from specvigil.drivers.actuators import registry as actuators

Schema = dict[str, Any]
GENERATED_NOTE = "This page is made from the code, by `make docs`."
TYPES = {"string": "text", "integer": "whole number", "boolean": "true or false", "object": "table"}
BOUNDS = {
    "minimum": "at least",
    "exclusiveMinimum": "over",
    "maximum": "at most",
    "exclusiveMaximum": "under",
}


def pages() -> dict[str, str]:
    """Give the text of each page, by its file's name."""
    return {"commands.md": "\n".join(_commands()), "settings.md": "\n".join(_settings())}


def _table(header: list[str], rows: Iterable[list[str]]) -> list[str]:
    lines = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in (header, *rows)]
    head, *body = (f"| {line} |" for line in lines)
    return [head, "|---" * len(header) + "|", *body, ""] if body else []


def _commands() -> Iterator[str]:
    yield f"# Commands\n\n`specvigil COMMAND --help` prints the same. {GENERATED_NOTE}\n"
    for name, command in _walk(typer.main.get_command(app)):
        words, _, example = (command.help or "").replace("\b\n", "").partition("Example:")
        context = typer.Context(command)
        usage = " ".join(["specvigil", name, *command.collect_usage_pieces(context)])
        yield f"## {name}\n\n`{usage}`\n\n{words.strip()}\n"
        if example:
            yield "\n".join(
                ["```console", *textwrap.dedent(example).strip("\n").splitlines(), "```\n"]
            )
        helps = filter(None, (parameter.get_help_record(context) for parameter in command.params))
        rows = ([f"`{flags}`", " ".join(text.split())] for flags, text in helps)
        yield from _table(["Argument or option", "Meaning"], rows)


def _walk(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _walk(command, f"{prefix}{name} ")
        elif not command.hidden:
            yield prefix + name, command


def _settings() -> Iterator[str]:
    yield (
        "# Every setting\n\nThese are all the keys that a station file may have, with what each "
        "takes.\n[Station settings](station.md) and the [instruments' pages](instruments/README.md)"
        f" say what they mean,\nand what happens where one is left out. {GENERATED_NOTE}\n"
    )
    yield from _of_model(StationSettings, "", "")
    for name in drivers.BUILT_IN:
        schema = drivers.find_driver(name).schema
        yield from _of_model(schema, "instrument", f' with `driver = "{name}"`')
    for name in actuators.BUILT_IN:
        schema = actuators.find_actuator(name).schema
        yield from _of_model(schema, "actuator", f' with `driver = "{name}"`')
    for name in sorted(outputs.BUILT_IN.keys() - StationSettings.model_fields.keys()):
        yield from _of_model(outputs.find_output(name).schema, "output", f' with `kind = "{name}"`')


def _of_model(model: type[Settings], table: str, choice: str) -> Iterator[str]:
    schema = model.model_json_schema()
    return _of_table(schema, schema.get("$defs", {}), table, f"`[[{table}]]`", choice)


def _of_table(schema: Schema, parts: Schema, path: str, heading: str, choice: str) -> Iterator[str]:
    rows, inner = [], []
    for key, field in schema["properties"].items():
        kind, within = _without_none(field), f"{path}.{key}".lstrip(".")
        if "$ref" in kind:
            inner.append((kind, within, f"`[{within}]`"))
        elif "$ref" in kind.get("items", {}):
            inner.append((kind["items"], within, f"`[[{within}]]`"))
        elif isinstance(each := kind.get("additionalProperties"), dict) and "$ref" in each:
            inner.append((each, f"{within}.NAME", f"`[{within}.NAME]`"))
        else:
            default = "" if field.get("default") is None else f"`{json.dumps(field['default'])}`"
            required = key in schema.get("required", ())
            rows.append([f"`{key}`", _in_words(kind), "required" if required else default])
    if rows:
        yield f"## {heading}{choice}\n"
        yield from _table(["Key", "Takes", "Default"], rows)
    for reference, within, inner_heading in inner:
        part = parts[reference["$ref"].rpartition("/")[2]]
        yield from _of_table(part, parts, within, inner_heading, choice)


def _without_none(field: Schema) -> Schema:
    kinds = [kind for kind in field.get("anyOf", [field]) if kind.get("type") != "null"]
    return kinds[0] if len(kinds) == 1 else {"anyOf": kinds}


def _in_words(kind: Schema) -> str:
    if "anyOf" in kind:
        return " or ".join(map(_in_words, kind["anyOf"]))
    if choices := kind.get("enum"):
        return ", ".join(f"`{json.dumps(choice)}`" for choice in choices)
    if kind.get("type") == "array":
        return f"list of {_in_words(kind['items'])}" if "items" in kind else "list"
    name = "path" if kind.get("format") == "path" else kind.get("type", "text")
    bounds = [f"{words} {kind[key]:,}" for key, words in BOUNDS.items() if key in kind]
    return ", ".join([TYPES.get(name, name), *bounds])


if __name__ == "__main__":
    for file, text in pages().items():
        Path(sys.argv[1], file).write_text(text, encoding="utf-8", newline="\n")
