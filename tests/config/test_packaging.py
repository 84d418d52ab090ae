import tomllib

from support.needs import ROOT


def test_every_source_folder_ships_and_is_marked_as_typed():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    folders = {file.parent.name for file in ROOT.glob("*/__init__.py")} - {"benchmarks"}
    assert folders == set(settings["package-dir"].values())
    assert all((ROOT / folder / "py.typed").exists() for folder in folders)
