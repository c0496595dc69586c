"""Sending one message to one receiver."""

import base64
import json
import logging
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from imgret.errors import ImgretError, ServerError
from imgret.options.receivers import BLOCK, WEBHOOK, check_receiver, is_service, service_of, shown

# Seconds. The writer's lock may be held meanwhile.
TIMEOUT = 10
# Enough of a file's end to hold the last few messages.
_TAIL_BYTES = 1 << 16
# Slack takes <!channel> for a call to everyone and <url|words> for a link, Discord @everyone and
# [words](url). A space of no width after the first character leaves each as mere text.
_MARKUP = re.compile(r"<(?=\S)|@(?=\w)|\](?=\()")
_TOO_MANY_REQUESTS = 429


@dataclass(frozen=True)
class Message:
    """What people read, and what programs get.

    Attributes:
        document: For a file or a plain webhook, which get `text` with it. It has an `id`.
        attachment: A file for those that take one. A plain webhook gets it under `attachment_key`.
    """

    title: str
    text: str
    document: Mapping[str, Any]
    attachment: Path | None = None
    attachment_key: str = ""


class UnreachedError(ServerError):
    """A receiver did not answer, or asked to be left alone, so it would take no other message."""


# Sends a message through the Prefect block of that name. Only a flow can supply one.
BlockSender = Callable[[str, Message], None]


def send(message: Message, receiver: str, send_to_block: BlockSender | None = None) -> None:
    """Raises `ImgretError` with a cause that shows no secret."""
    receiver = check_receiver(receiver)
    if is_service(receiver):
        _notify(receiver, message)
    elif receiver.startswith(WEBHOOK):
        _post(receiver, message)
    elif not receiver.startswith(BLOCK):
        _append(Path(receiver), {**message.document, "text": message.text})
    elif send_to_block:
        send_to_block(receiver.removeprefix(BLOCK), message)
    else:
        raise UnreachedError("only a flow reaches a block, as in imgret run and imgret schedule")


def send_to_all(
    message: Message, receivers: Iterable[Any], send_to_block: BlockSender | None = None
) -> dict[str, str]:
    """Returns a sentence for each receiver that did not take it."""
    problems = {}
    for receiver in map(os.fspath, receivers):
        try:
            send(message, receiver, send_to_block)
        except ImgretError as error:
            problems[receiver] = f'{shown(receiver)} did not take "{message.title}" ({error}).'
    return problems


def as_mere_text(text: str) -> str:
    return _MARKUP.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)


def _notify(url: str, message: Message) -> None:
    import apprise

    service = service_of(url)
    service.redirects = False  # a page to log in at would answer 200, and the message be lost
    has_file = message.attachment and message.attachment.exists() and service.attachment_support
    # Its own log would repeat what the error says, and at a lower level it holds the URL.
    with apprise.LogCapture(level=logging.WARNING, name="apprise") as log:
        sent = apprise.Apprise(service).notify(
            body=as_mere_text(message.text),
            title=as_mere_text(message.title),
            body_format=apprise.NotifyFormat.TEXT,
            attach=str(message.attachment) if has_file else None,
        )
        status = re.search(r"error=(\d{3})", log.getvalue())
    if not sent:
        raise _refusal(int(status[1])) if status else ServerError("it did not answer, or refused")


def _post(url: str, message: Message) -> None:
    import requests

    document = {**message.document, "text": as_mere_text(message.text)}
    if path := message.attachment:
        encoded = base64.b64encode(path.read_bytes()).decode() if path.exists() else None
        document[message.attachment_key] = encoded
    try:
        response = requests.post(
            url,
            json=document,
            headers={"Idempotency-Key": document["id"]},
            timeout=TIMEOUT,
            allow_redirects=False,
        )
    except (OSError, ValueError) as error:
        raise UnreachedError(type(error).__name__) from None  # its text holds the path
    if not 200 <= response.status_code < 300:
        raise _refusal(response.status_code)


def _refusal(status: int) -> ImgretError:
    kind = UnreachedError if status == _TOO_MANY_REQUESTS else ServerError
    return kind(f"it answered {status}")


def _append(path: Path, document: Mapping[str, Any]) -> None:
    line = json.dumps(document).encode() + b"\n"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab+") as stream:
            # A crash may have come after the last write and before its note, or in the middle.
            stream.seek(max(0, stream.tell() - _TAIL_BYTES))
            tail = stream.read()
            if line in tail:
                return
            if tail and not tail.endswith(b"\n"):
                stream.write(b"\n")
            stream.write(line)
            stream.flush()
            os.fsync(stream.fileno())
    except OSError as error:
        raise UnreachedError(error.strerror) from error
