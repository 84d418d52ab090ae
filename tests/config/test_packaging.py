import tomllib

from support.needs import ROOT


def test_every_source_folder_is_listed_to_ship():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    folders = {
        file.parent.relative_to(ROOT).parts
        for top in listed["package-dir"].values()
        for file in (ROOT / top).rglob("*.*")
        if file.parent.name != "__pycache__"
    }
    assert {".".join(("specvigil", *parts)) for parts in folders} <= set(listed["packages"])
