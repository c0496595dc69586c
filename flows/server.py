"""A private Prefect server on loopback that lives exactly as long as this process.

Prefect's throwaway server is slower, outlives a killed parent, and never fires a schedule.
"""

import atexit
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

HOST = "127.0.0.1"
START_SECONDS = 180
_KEPT = (
    "PREFECT_LOGGING_",
    "PREFECT_RUNNER_",
    "PREFECT_TELEMETRY_",
    "PREFECT_CLOUD_ENABLE_",
    "PREFECT_SERVER_ANALYTICS_",
)


def connect() -> Callable[[], None]:
    """Point Prefect at the user's server, or start one. Call this before Prefect is imported.

    Returns a function that waits until the server answers, so that the imports can go on meanwhile.
    """
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ.setdefault("PREFECT_RUNNER_POLL_FREQUENCY", "2")
    if os.environ.get("PREFECT_API_URL"):
        return _check_server
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    home, password = tempfile.mkdtemp(prefix="imgret-prefect-"), f"imgret:{secrets.token_urlsafe()}"
    for name in [name for name in os.environ if name.startswith("PREFECT_") and not name.startswith(_KEPT)]:
        del os.environ[name]
    os.environ.update(
        PREFECT_HOME=home,
        PREFECT_PROFILES_PATH=os.path.join(home, "profiles.toml"),
        PREFECT_API_URL=f"http://{HOST}:{port}/api",
        PREFECT_API_AUTH_STRING=password,
        no_proxy=",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), HOST])),
    )
    private = {
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"http://{HOST}:{port}",
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_UI_ENABLED": "false",
        "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
        "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
        "PREFECT_SERVER_SERVICES_DB_VACUUM_RETENTION_PERIOD": "P7D",
    }
    log = Path(home, "server.log")
    with log.open("wb") as output:
        command = [sys.executable, "-m", __name__, str(port)]
        child = subprocess.Popen(
            command,
            cwd=home,
            env=os.environ | private,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    stopping = threading.Event()

    @atexit.register  # before Prefect's own exit handlers are, so that it runs after they have sent their last events
    def stop() -> None:
        stopping.set()
        child.kill()
        child.wait()
        shutil.rmtree(home, ignore_errors=True)

    def end_with_server() -> None:
        child.wait()
        if not stopping.is_set():
            print(
                "Error: the Prefect server has ended. What was committed is kept; run the command again.",
                file=sys.stderr,
            )
            shutil.rmtree(home, ignore_errors=True)
            os._exit(2)

    def wait() -> None:
        deadline = time.monotonic() + START_SECONDS
        while child.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection((HOST, port), 1):
                threading.Thread(target=end_with_server, daemon=True).start()
                return
            time.sleep(0.1)
        last_words = " ".join(log.read_text(errors="replace").splitlines()[-2:])
        raise ServerError(
            f"The Prefect server did not start ({last_words or 'timed out'}). Try again, or set PREFECT_API_URL."
        )

    return wait


def _check_server() -> None:
    from prefect import get_client

    try:
        with get_client(sync_client=True) as client:
            client.read_flow_runs(limit=1)
    except Exception as error:  # whatever Prefect's HTTP library raises
        raise ServerError(
            f"The Prefect server at {os.environ['PREFECT_API_URL']} cannot be used ({str(error).splitlines()[0]}). "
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
