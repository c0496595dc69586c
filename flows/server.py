"""A private Prefect server on loopback that lives exactly as long as this process.

Prefect's throwaway server is slower, outlives a killed parent, and never fires a schedule.
"""

import atexit
import logging
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from imgret.errors import ServerError
from imgret.io.logs import log_to_standard_error

log = logging.getLogger(__name__)

HOST = "127.0.0.1"
# It takes about ten seconds; far more on a busy machine that has yet to compile Prefect.
START_SECONDS = 180
_POLL_SECONDS = 0.1
# Of the user's Prefect settings, only these apply to a private server.
_KEPT = (
    "PREFECT_LOGGING_",
    "PREFECT_RUNNER_",
    "PREFECT_TELEMETRY_",
    "PREFECT_CLOUD_ENABLE_",
    "PREFECT_SERVER_ANALYTICS_",
)
_SERVER_SETTINGS = {
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
    # A schedule may run for months, and its history would fill the disk.
    "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
    "PREFECT_SERVER_SERVICES_DB_VACUUM_RETENTION_PERIOD": "P7D",
}


def connect() -> Callable[[], None]:
    """Point Prefect at the user's server, or start one. Call this before Prefect is imported.

    Returns a function that waits until the server answers, so that imports can go on meanwhile.
    """
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ.setdefault("PREFECT_RUNNER_POLL_FREQUENCY", "2")
    if os.environ.get("PREFECT_API_URL"):
        return _check_users_server
    return _PrivateServer().wait


class _PrivateServer:
    def __init__(self) -> None:
        with socket.create_server((HOST, 0)) as probe:
            self._port = probe.getsockname()[1]
        self._home = Path(tempfile.mkdtemp(prefix="imgret-prefect-"))
        self._log = self._home / "server.log"
        self._stopping = threading.Event()
        password = f"imgret:{secrets.token_urlsafe()}"
        self._point_prefect_here(password)
        self._process = self._start(password)
        # Before Prefect's own exit handlers are, so that it runs after their last events are sent.
        atexit.register(self._stop)

    def _point_prefect_here(self, password: str) -> None:
        for name in list(os.environ):
            if name.startswith("PREFECT_") and not name.startswith(_KEPT):
                del os.environ[name]
        no_proxy = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        os.environ.update(
            PREFECT_HOME=str(self._home),
            PREFECT_PROFILES_PATH=str(self._home / "profiles.toml"),
            PREFECT_API_URL=f"http://{HOST}:{self._port}/api",
            PREFECT_API_AUTH_STRING=password,
            no_proxy=f"{no_proxy},{HOST}" if no_proxy else HOST,
        )

    def _start(self, password: str) -> "subprocess.Popen[bytes]":
        settings = _SERVER_SETTINGS | {
            "PREFECT_SERVER_API_AUTH_STRING": password,
            "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"http://{HOST}:{self._port}",
        }
        with self._log.open("wb") as output:
            return subprocess.Popen(
                [sys.executable, "-m", __name__, str(self._port)],
                cwd=self._home,
                env=os.environ | settings,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def wait(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection((HOST, self._port), timeout=1):
                threading.Thread(target=self._end_with_server, daemon=True).start()
                return
            time.sleep(_POLL_SECONDS)
        last_words = " ".join(self._log.read_text(errors="replace").splitlines()[-2:])
        raise ServerError(
            f"The Prefect server did not start ({last_words or 'timed out'}). "
            "Try again, or set PREFECT_API_URL."
        )

    def _stop(self) -> None:
        self._stopping.set()
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._home, ignore_errors=True)

    def _end_with_server(self) -> None:
        self._process.wait()
        if self._stopping.is_set():
            return
        log_to_standard_error(log.name)
        log.error(
            "Error: the Prefect server has ended. What was committed is kept; "
            "run the command again."
        )
        shutil.rmtree(self._home, ignore_errors=True)
        os._exit(2)


def _check_users_server() -> None:
    from prefect import get_client

    try:
        with get_client(sync_client=True) as client:
            client.read_flow_runs(limit=1)
    except Exception as error:  # whatever Prefect's HTTP library raises
        cause = str(error).partition("\n")[0]
        raise ServerError(
            f"The Prefect server at {os.environ['PREFECT_API_URL']} cannot be used ({cause}). "
            "Check it and its password, or unset PREFECT_API_URL to let imgret start its own."
        ) from error


def _serve(port: int) -> None:
    def end_with_parent() -> None:
        os.read(0, 1)  # returns when the parent's end of the pipe closes, however it died
        shutil.rmtree(os.environ["PREFECT_HOME"], ignore_errors=True)
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()
    import uvicorn
    from prefect.server.api.server import create_app

    uvicorn.run(create_app(final=True), host=HOST, port=port, log_level="warning")


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
