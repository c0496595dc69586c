"""Sending alerts. Each waits until its receiver has taken it, so it arrives at least once."""

import base64
import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from imgret.archive.catalogue import Catalogue
from imgret.archive.locking import writing
from imgret.archive.watch_table import Json
from imgret.errors import ArchiveLockedError, ImgretError, ServerError
from imgret.io.remote import host_only
from imgret.monitoring.alerts import picture_path, raise_alerts
from imgret.options.watch import BLOCK, WEBHOOK, check_receiver

# Seconds. The writer's lock is held meanwhile.
TIMEOUT = 10
# Enough of a file's end to hold the last few alerts.
_TAIL_BYTES = 1 << 16

# Sends an alert to the Prefect block of that name. Only a flow can supply one.
BlockSender = Callable[[str, Json], None]


@dataclass(frozen=True)
class Alerted:
    """How many alerts were `raised`, why any receiver took none, and how to accept any others."""

    raised: int = 0
    undelivered: list[str] = field(default_factory=list)
    unaccepted: str | None = None

    @property
    def problems(self) -> list[str]:
        return [*self.undelivered, *filter(None, [self.unaccepted])]


def alert(folder: Path, wait: float, send_to_block: BlockSender | None = None) -> Alerted:
    """Test the new scenes, and send every alert that is waiting."""
    with suppress(ArchiveLockedError), writing(folder, wait) as catalogue:
        raised = raise_alerts(catalogue)
        waiting = catalogue.unaccepted()
        undelivered = _deliver(catalogue, waiting.receivers, send_to_block)
        return Alerted(raised, undelivered, waiting.request(folder) if waiting.receivers else None)
    return Alerted()  # another writer has slipped in, and the watches are now its job


def _deliver(
    catalogue: Catalogue, held_back: Sequence[str], send_to_block: BlockSender | None
) -> list[str]:
    problems: dict[str, str] = {}
    for receiver, waiting in catalogue.alerts.undelivered():
        if receiver in problems or receiver in held_back:
            continue
        try:
            _send(waiting, check_receiver(receiver), catalogue.folder, send_to_block)
        except (OSError, ImgretError) as error:
            problems[receiver] = (
                f"{host_only(receiver)} took no alert ({_cause(error)}). "
                "The next ingest tries again."
            )
        else:
            catalogue.alerts.note_delivered(waiting["id"], receiver)
    return list(problems.values())


def _cause(error: OSError | ImgretError) -> str:
    if isinstance(error, ImgretError):
        return str(error)
    return error.strerror or type(error).__name__  # the whole text would show a webhook's path


def _send(alert: Json, receiver: str, folder: Path, send_to_block: BlockSender | None) -> None:
    if receiver.startswith(WEBHOOK):
        _post(receiver, alert, picture_path(folder, Path(alert["picture"]).stem))
    elif not receiver.startswith(BLOCK):
        _append(Path(receiver), alert)
    elif send_to_block:
        send_to_block(receiver.removeprefix(BLOCK), alert)
    else:
        raise ServerError("a block is reached only by a flow, as in imgret run and imgret schedule")


def _post(url: str, alert: Json, picture: Path) -> None:
    import requests

    encoded = base64.b64encode(picture.read_bytes()).decode() if picture.exists() else None
    response = requests.post(
        url,
        json=alert | {"picture_png": encoded},
        headers={"Idempotency-Key": alert["id"]},
        timeout=TIMEOUT,
        allow_redirects=False,
    )
    if not 200 <= response.status_code < 300:
        raise ServerError(f"it answered {response.status_code}")


def _append(path: Path, alert: Json) -> None:
    line = json.dumps(alert).encode() + b"\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab+") as stream:
        # A crash may have come after the last write and before its note, or in the middle of it.
        stream.seek(max(0, stream.tell() - _TAIL_BYTES))
        tail = stream.read()
        if line in tail:
            return
        if tail and not tail.endswith(b"\n"):
            stream.write(b"\n")
        stream.write(line)
        stream.flush()
        os.fsync(stream.fileno())
