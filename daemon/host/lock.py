"""The lock that whoever writes a journal holds. The system lets go of it when a process dies."""

from pathlib import Path

from filelock import FileLock, Timeout

from specvigil.common.errors import InputError


def claim(data_dir: Path, patience: float = 1) -> FileLock:
    """Take a data directory's lock, waiting a moment in case another command is only looking."""
    data_dir.mkdir(mode=0o750, parents=True, exist_ok=True)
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
