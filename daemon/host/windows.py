"""A station as a Windows service. Only Windows can import this.

The service is a small process that runs the daemon as its child, and starts it again if it fails.
"""

import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pywintypes
import servicemanager
import win32con
import win32service
import win32serviceutil
import winerror

from specvigil.common.errors import InputError
from specvigil.daemon.host import mailbox
from specvigil.daemon.host.lock import make_data_dir
from specvigil.daemon.host.log import LogFile

COMMAND = [sys.executable, "-m", "specvigil.cli"]
RESTART = 5  # seconds before the daemon, or the service itself, is started again
STOPPING = 45  # seconds given to the daemon to stop in order
LAST_LINES = 30  # of a daemon that has failed, which may not have reached its log
CURES = {
    winerror.ERROR_ACCESS_DENIED: "Use a terminal that was opened with 'Run as administrator'",
    winerror.ERROR_SERVICE_EXISTS: "Remove it first, or give this station another name",
    winerror.ERROR_SERVICE_DOES_NOT_EXIST: "Check the station's name",
    winerror.ERROR_SERVICE_MARKED_FOR_DELETE: "Close the Services window, and try again",
}


def service_name(station: str) -> str:
    """The name of a station's service."""
    return f"specvigil-{station}"


@contextmanager
def _explaining(action: str) -> Iterator[None]:
    try:
        yield
    except pywintypes.error as error:
        cure = CURES.get(error.winerror, "See the System log in Event Viewer")
        raise InputError(f"cannot {action}: {error.strerror} {cure}") from None


def install(name: str, station_file: Path, data_dir: Path, read: Iterable[Path]) -> None:
    """Register a service that starts at boot, let its account reach its files, and start it.

    It runs under a virtual account of its own, which has no password and few rights.
    """
    account = f"NT SERVICE\\{name}"
    # Not through the command line's imports: Windows waits only 30 s, even on a busy boot.
    paths = [str(station_file.absolute()), str(data_dir)]
    command = subprocess.list2cmdline([sys.executable, "-m", __name__, name, *paths])
    with _explaining(f"install the service {name}"):
        manager = win32service.OpenSCManager(None, None, win32service.SC_MANAGER_CREATE_SERVICE)
        service = win32service.CreateService(
            manager,
            name,
            name,
            win32service.SERVICE_ALL_ACCESS,
            win32service.SERVICE_WIN32_OWN_PROCESS,
            win32service.SERVICE_AUTO_START,
            win32service.SERVICE_ERROR_NORMAL,
            command,
            None,
            False,
            None,
            account,
            None,
        )
        try:
            restart = [(win32service.SC_ACTION_RESTART, RESTART * 1000)]
            recovery = {
                "ResetPeriod": 86400,
                "RebootMsg": None,
                "Command": None,
                "Actions": restart,
            }
            configure = win32service.ChangeServiceConfig2
            configure(service, win32service.SERVICE_CONFIG_FAILURE_ACTIONS, recovery)
            configure(service, win32service.SERVICE_CONFIG_DESCRIPTION, "An online analyser")
            make_data_dir(data_dir)
            # Each file too, as the private ones do not inherit from their folder.
            _grant(data_dir, f"{account}:(OI)(CI)F")
            _grant(data_dir, f"{account}:F", "/T")
            for path in read:
                _grant(path, f"{account}:(OI)(CI)RX" if path.is_dir() else f"{account}:RX")
            win32service.StartService(service, None)
        except BaseException:
            win32service.DeleteService(service)
            raise


def _grant(path: Path, right: str, *options: str) -> None:
    command = ["icacls", str(path), "/grant", right, "/Q", *options]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise InputError(f"cannot let the service reach {path}: {done.stderr.strip()}")


def remove(name: str) -> None:
    """Stop a service in order, and remove it. The station's files stay."""
    with _explaining(f"remove the service {name}"):
        if win32serviceutil.QueryServiceStatus(name)[1] != win32service.SERVICE_STOPPED:
            win32serviceutil.StopService(name)
            win32serviceutil.WaitForServiceStatus(name, win32service.SERVICE_STOPPED, STOPPING + 5)
        win32serviceutil.RemoveService(name)


def host(name: str, station_file: Path, data_dir: Path) -> None:
    """Be the service's process, until Windows or `specvigil stop` ends it."""
    stopping = threading.Event()

    class Service(win32serviceutil.ServiceFramework):  # type: ignore[misc]
        _svc_name_ = name

        def SvcDoRun(self) -> None:
            _keep_running(station_file, data_dir, stopping)

        def SvcStop(self) -> None:
            self.ReportServiceStatus(win32service.SERVICE_STOP_PENDING, waitHint=STOPPING * 1000)
            stopping.set()

        SvcShutdown = SvcStop

    with _explaining(f"run as the service {name}"):
        servicemanager.Initialize()
        servicemanager.PrepareToHostSingle(Service)
        servicemanager.StartServiceCtrlDispatcher()


def _keep_running(station_file: Path, data_dir: Path, stopping: threading.Event) -> None:
    while not stopping.is_set():
        daemon = subprocess.Popen(
            [*COMMAND, "run", str(station_file)],
            cwd=station_file.parent,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            creationflags=win32con.CREATE_NO_WINDOW,
        )
        lines: deque[str] = deque(maxlen=LAST_LINES)
        reader = threading.Thread(target=lines.extend, args=[daemon.stdout], daemon=True)
        reader.start()
        while daemon.poll() is None:
            if stopping.wait(0.2):
                _stop(daemon, data_dir)
        if daemon.returncode == 0 or stopping.is_set():
            return
        reader.join(1)
        ending = f"the daemon ended with status {daemon.returncode}, and is started again"
        with suppress(OSError):
            log = LogFile(data_dir)
            log.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} ERROR {ending}. It last said:\n")
            log.write("".join(f"    {line}" for line in list(lines)))
        stopping.wait(RESTART)


def _stop(daemon: subprocess.Popen[str], data_dir: Path) -> None:
    """Stop the daemon, or kill one that is starting or stuck. The journal loses nothing by that."""
    try:
        mailbox.ask(data_dir, "stop")
        daemon.wait(STOPPING)
    except (InputError, OSError, subprocess.TimeoutExpired):
        daemon.kill()
        daemon.wait()


if __name__ == "__main__":
    host(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
