"""The lock that whoever writes a journal holds. The system lets go of it when a process dies."""

from pathlib import Path

from filelock import FileLock, Timeout

from specvigil.common.errors import InputError
from specvigil.common.system import restrict


def make_data_dir(data_dir: Path) -> None:
    """Make a data directory that other users cannot write, unless there is one."""
    if not data_dir.is_dir():
        data_dir.mkdir(mode=0o750, parents=True, exist_ok=True)
        restrict(data_dir, 0o750)


def claim(data_dir: Path, patience: float = 1) -> FileLock:
    """Take a data directory's lock, waiting a moment in case another command is only looking."""
    make_data_dir(data_dir)
    lock = FileLock(data_dir / "lock", thread_local=False)
    try:
        lock.acquire(timeout=patience)
    except Timeout:
        raise InputError(
            f"another daemon is running on {data_dir}. Stop it, or choose another data_dir"
        ) from None
    return lock


def is_running(data_dir: Path) -> bool:
    """Whether a daemon runs on a data directory."""
    if not (data_dir / "lock").exists():
        return False
    try:
        claim(data_dir, 0).release()
    except InputError:
        return True
    return False
