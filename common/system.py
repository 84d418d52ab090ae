"""What differs between Windows and other systems. Its service is in `daemon/host/windows.py`."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

IN_USE = 3.0  # seconds to wait on Windows for a reader, or a virus scanner, to close a file
CLOSING_CONSOLE = 4.5  # seconds: Windows ends the process 5 s after its window is closed


def replace_file(source: Path, target: Path) -> None:
    """Move a file over another in one step. Windows refuses that while either is open."""
    until = time.monotonic() + (IN_USE if sys.platform == "win32" else 0)
    while True:
        try:
            source.replace(target)
            return
        except PermissionError:
            if time.monotonic() >= until:
                raise
            time.sleep(0.05)


def copy_permissions(source: Path, target: Path) -> None:
    """Give a file's replacement its mode and owner. On Windows it inherits its folder's."""
    if sys.platform != "win32":
        old = source.stat()
        target.chmod(old.st_mode)
        if os.geteuid() == 0:  # or sudo would lock the daemon out
            os.chown(target, old.st_uid, old.st_gid)


def restrict(path: Path, mode: int) -> None:
    """Keep other users out of a file or folder.

    Windows ignores a mode. There, only this user, administrators and the system are let in.
    """
    if sys.platform != "win32":
        path.chmod(mode)
        return
    import win32api
    import win32security as security

    token = security.OpenProcessToken(win32api.GetCurrentProcess(), security.TOKEN_QUERY)
    user = security.ConvertSidToStringSid(
        security.GetTokenInformation(token, security.TokenUser)[0]
    )
    inherited = "OICI" if path.is_dir() else ""
    entries = "".join(f"(A;{inherited};FA;;;{who})" for who in (user, "BA", "SY"))
    descriptor = security.ConvertStringSecurityDescriptorToSecurityDescriptor(
        f"D:P{entries}", security.SDDL_REVISION_1
    )
    security.SetNamedSecurityInfo(
        str(path),
        security.SE_FILE_OBJECT,
        security.DACL_SECURITY_INFORMATION | security.PROTECTED_DACL_SECURITY_INFORMATION,
        None,
        None,
        descriptor.GetSecurityDescriptorDacl(),
        None,
    )


def others_may_read(path: Path) -> bool:
    """Whether a file's mode lets other users in. Windows has access lists, and no such mode."""
    return sys.platform != "win32" and bool(path.stat().st_mode & 0o077)


@contextmanager
def stopping_on_request(
    stop: Callable[[], object], reload: Callable[[], object] | None = None
) -> Iterator[None]:
    """Call `stop` if the system asks the program to end, for the length of a `with` block.

    SIGHUP calls `reload`, on the systems that have it.
    """
    signal.signal(signal.SIGINT, lambda *_: stop())
    signal.signal(signal.SIGTERM, lambda *_: stop())
    ended = threading.Event()
    if sys.platform == "win32":
        import win32api
        import win32con

        def on_console_event(event: int) -> bool:
            if event in (win32con.CTRL_C_EVENT, win32con.CTRL_BREAK_EVENT):
                return False  # Python makes signals of these
            stop()
            ended.wait(CLOSING_CONSOLE)  # the process is ended as soon as this returns
            return True

        signal.signal(signal.SIGBREAK, lambda *_: stop())
        win32api.SetConsoleCtrlHandler(on_console_event, True)
    elif reload:
        signal.signal(signal.SIGHUP, lambda *_: reload())
    try:
        yield
    finally:
        ended.set()


def ask_for_fine_timers() -> None:
    """Have waits end within a millisecond. Windows otherwise rounds them up to 16 ms."""
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.winmm.timeBeginPeriod(1)
