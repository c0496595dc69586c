"""Where messages go: a file, a webhook, a service that Apprise reaches, or a Prefect block."""

import os
import re
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from imgret.errors import InputError
from imgret.options.declaration import Option
from imgret.options.kinds import File, Many
from imgret.options.shared import Paths

BLOCK = "block:"
WEBHOOK = ("http://", "https://")
# These take no JSON but their own. Apprise knows their addresses as the services hand them out.
_CHAT_HOSTS = re.compile(
    r"hooks\.slack(-gov)?\.com|((ptb|canary)\.)?discord(app)?\.com|chat\.googleapis\.com"
    r"|.+\.logic\.azure\.\w+|.+\.(power|apps)platform\.[\w.]+"
)
# In other URLs of Apprise's, what looks like the host is a token.
_SCHEMES_WITH_HOSTS = ("http", "https", "mailto", "mailtos", "json", "jsons")
# A password may hold any sign, so a host is shown only where nothing else could be taken for it.
_PLAIN_HOST = re.compile(r"(?:[^/?#@]*@)?([\w.-]+(?::\d+)?)(?:/[^@?]*)?(?:\?\w+=.*)?$")
_FILE_ENDINGS = (".jsonl", ".ndjson")


def check_receiver(receiver: str) -> str:
    """A receiver as it is stored: a file by its whole path, so that any folder finds it."""
    if is_service(receiver):
        service_of(receiver)
        return receiver
    is_block = receiver.startswith(BLOCK) and "/" in receiver
    if is_block or (receiver.startswith(WEBHOOK) and _host(receiver)):
        return receiver
    if receiver.endswith(_FILE_ENDINGS) and "://" not in receiver:
        return os.path.abspath(os.path.expanduser(receiver))
    raise InputError(
        f"{shown(receiver)!r} is not a receiver. Give a .jsonl file, a webhook's URL, "
        "mailto://USER:PASSWORD@HOST?to=ADDRESS or another of Apprise's URLs, or block:TYPE/NAME."
    )


def is_service(receiver: str) -> bool:
    """Whether it is reached through Apprise."""
    if receiver.startswith(WEBHOOK):
        return bool(_CHAT_HOSTS.fullmatch(_host(receiver)))
    return "://" in receiver


def service_of(receiver: str) -> Any:
    """Apprise's plug-in for a URL. Nothing is sent."""
    from apprise import Apprise

    service = Apprise.instantiate(re.sub(r"//(ptb|canary)\.discord", "//discord", receiver))
    if service is None:
        raise InputError(
            f"{shown(receiver)} is not the whole address of a service that Apprise knows. "
            "Copy it again, or see https://github.com/caronc/apprise#supported-notifications."
        )
    return service


def shown(receiver: str) -> str:
    """A receiver without its secret. That of a webhook is often its path."""
    scheme, separator, rest = receiver.partition("://")
    if not separator:
        is_plain = receiver.startswith(BLOCK) or receiver.endswith(_FILE_ENDINGS)
        return receiver if is_plain else re.sub(r"(?s)(?<=[/:]).+", "...", receiver)
    host = _PLAIN_HOST.match(rest) if scheme in _SCHEMES_WITH_HOSTS else None
    return f"{scheme}://{host[1]}/..." if host else f"{scheme}://..."


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


class Receiver(File):
    metavar = "RECEIVER"

    def checked(self, value: Any) -> str:
        if not isinstance(value, str | os.PathLike):
            raise InputError("Give each receiver as text.")
        receiver = os.fspath(value)
        check_receiver(receiver)
        return str(receiver)

    def from_config(self, value: Any, folder: Path) -> Any:
        return value if str(value).startswith(BLOCK) else super().from_config(value, folder)


Notify = Annotated[
    Paths,
    Option(
        Many(Receiver()),
        "FILE.jsonl; a webhook's URL, Slack's, Discord's or Teams' too; mailto:// or another of "
        "Apprise's URLs; or a Prefect block:TYPE/NAME.",
    ),
]
