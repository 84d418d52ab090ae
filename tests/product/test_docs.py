"""The docs' Python names exist, and their links lead somewhere."""

import importlib
import re

import pytest

from specvigil.cli.reference_pages import pages
from support.needs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def public_names():
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    for module, cell in re.findall(r"^\| `(specvigil\.[\w.]+)` \| (.*?) \|", page, re.MULTILINE):
        names = re.findall(r"`(\w+)`", cell)
        if cell.startswith("Every class"):
            members = vars(importlib.import_module(module))
            names += [name for name, member in members.items() if isinstance(member, type)]
        yield from ((module, name) for name in names)


def test_the_reference_pages_are_up_to_date():
    """Run `make docs` if this fails. Typer's wording around the options varies by release."""
    made = pages()
    kept = {name: (ROOT / "docs" / name).read_text(encoding="utf-8") for name in made}
    assert kept["settings.md"] == made["settings.md"]
    named = re.compile(r"^## .*|^\| `--[\w-]+", re.MULTILINE)
    assert named.findall(kept["commands.md"]) == named.findall(made["commands.md"])


def test_every_public_name_imports_and_says_what_it_is():
    names = list(public_names())
    assert len(names) > 40
    for module, name in names:
        assert getattr(importlib.import_module(module), name).__doc__, (module, name)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_imports_only_public_names_and_its_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    imports = re.findall(r"^from (specvigil[\w.]+) import (.*)$", text, re.MULTILINE)
    imported = {(module, name.strip()) for module, names in imports for name in names.split(",")}
    assert imported <= set(public_names())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)$", target.read_text(encoding="utf-8"), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in anchors, (path, anchor)
