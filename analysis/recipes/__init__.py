"""The recipes that ship, as TOML files in this folder."""

from pathlib import Path

from specvigil.common.errors import InputError

MAX_BYTES = 2**20


def shipped() -> dict[str, Path]:
    """List the files of the shipped recipes, by name."""
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def recipe_text(name_or_file: str | Path) -> str:
    """Read the text of a shipped recipe, or of a file."""
    path = shipped().get(str(name_or_file), Path(name_or_file))
    if not path.is_file():
        raise InputError(
            f"{name_or_file}: no such recipe. Name a TOML file, or one of: {', '.join(shipped())}."
        )
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: over the limit of 1 MB for a recipe. Is it the right file?")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None
