"""Sending alerts. One stays in the outbox until its receiver has taken it, so it arrives at least once."""

import base64
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from imgret.archive.catalogue import Catalogue
from imgret.errors import ImgretError, InputError, ServerError

BLOCK = "block:"
WEBHOOK = ("http://", "https://")
TIMEOUT = 10

# Sends an alert to the Prefect block of that name. Only a flow can supply one.
BlockSender = Callable[[str, dict[str, Any]], None]


def check_receiver(receiver: str) -> str:
    if receiver.startswith(WEBHOOK) or (receiver.startswith(BLOCK) and "/" in receiver):
        return receiver
    if receiver.endswith((".jsonl", ".ndjson")) and "://" not in receiver:
        return os.path.abspath(os.path.expanduser(receiver))
    raise InputError(f"{receiver!r} is not a receiver. Give a .jsonl file, an http(s) URL, or block:TYPE/NAME.")


def shown(receiver: str) -> str:
    """A webhook's path is often its password, so messages give only its host."""
    return (
        f"{urlsplit(receiver).scheme}://{urlsplit(receiver).netloc.rpartition('@')[2]}/..."
        if receiver.startswith(WEBHOOK)
        else receiver
    )


def deliver(catalogue: Catalogue, send_to_block: BlockSender | None = None) -> list[str]:
    """Send what is waiting, oldest first, and return why any receiver took nothing. Needs the writer's lock."""
    problems: dict[str, str] = {}
    for receiver, text in catalogue.rows(
        "SELECT receiver, json FROM outbox JOIN alerts ON id = alert ORDER BY alerts.rowid"
    ):
        if receiver in problems:
            continue
        alert = json.loads(text)
        try:
            if check_receiver(receiver).startswith(WEBHOOK):
                _post(receiver, alert, catalogue.folder / "alerts" / Path(alert["picture"]).name)
            elif not receiver.startswith(BLOCK):
                _append(Path(receiver), alert)
            elif send_to_block:
                send_to_block(receiver.removeprefix(BLOCK), alert)
            else:
                raise ServerError("a block is reached only by imgret run and imgret schedule")
        except (OSError, ImgretError) as error:
            cause = error if isinstance(error, ImgretError) else error.strerror or type(error).__name__
            problems[receiver] = f"{shown(receiver)} took no alert ({cause}). The next ingest tries again."
        else:
            catalogue.rows("DELETE FROM outbox WHERE alert = ? AND receiver = ?", alert["id"], receiver)
    return list(problems.values())


def _post(url: str, alert: dict[str, Any], picture: Path) -> None:
    import requests

    body = alert | {"picture_png": base64.b64encode(picture.read_bytes()).decode() if picture.exists() else None}
    response = requests.post(
        url, json=body, headers={"Idempotency-Key": alert["id"]}, timeout=TIMEOUT, allow_redirects=False
    )
    if not 200 <= response.status_code < 300:
        raise ServerError(f"it answered {response.status_code}")


def _append(path: Path, alert: dict[str, Any]) -> None:
    line = json.dumps(alert).encode() + b"\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab+") as stream:
        # A crash may have come after the last write and before its note, or in the middle of it.
        stream.seek(max(0, stream.tell() - (1 << 16)))
        tail = stream.read()
        if line not in tail:
            stream.write(line if tail.endswith(b"\n") or not tail else b"\n" + line)
            stream.flush()
            os.fsync(stream.fileno())
