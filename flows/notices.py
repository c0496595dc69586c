"""Telling whoever looks after a schedule that it is in trouble, and that it has recovered."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from imgret.api.archive import Archive
from imgret.archive.catalogue import is_archive
from imgret.errors import ImgretError
from imgret.io.files import fingerprint
from imgret.monitoring.sending import Message, send_to_all
from imgret.monitoring.status import note_run
from imgret.options.config import Config
from imgret.options.kinds import listed

from .alert import send_to_block
from .diary import Diary

# Trouble that lasts is told again after so many seconds: daily.
REMINDER = 86_400
KINDS = ("run", "stale", "places", "sources", "alerts", "watches", "damage")


def notify_of_trouble(config: Config, failure: str | None) -> list[str]:
    """After a run, which may have had a `failure`. Returns why any receiver took no notice."""
    note_run(Path(config.archive), failure)
    if not (config.schedule and config.schedule.notify):
        return []
    problems = {"run": f"A run failed: {failure}"} if failure else {}
    try:
        if is_archive(Path(config.archive)):
            with Archive(config.archive) as archive:
                problems |= archive.status(config.schedule.max_age).problems
        elif config.schedule.max_age:
            problems["stale"] = "No scene has come yet."
    except ImgretError as error:
        problems["damage"] = str(error)
    return send_notices(config.archive, listed(config.schedule.notify), problems)


def send_notices(archive: str, receivers: Sequence[Any], problems: Mapping[str, str]) -> list[str]:
    diary = Diary(archive)
    undelivered: list[str] = []
    for receiver in map(str, receivers):
        has_news = any(diary.is_due(REMINDER, receiver, kind) for kind in problems)
        has_recovered = not problems and any(diary.has(receiver, kind) for kind in KINDS)
        if not (has_news or has_recovered):
            continue
        if failed := send_to_all(_notice(archive, problems), [receiver], send_to_block):
            undelivered += failed.values()
            continue
        for kind in KINDS:
            (diary.note if kind in problems else diary.forget)(receiver, kind)
    return undelivered


def _notice(archive: str, problems: Mapping[str, str]) -> Message:
    title = f"imgret: {Path(archive).name} {'needs attention' if problems else 'is well again'}"
    document = {"id": fingerprint(archive, time.time()), "ok": not problems, "problems": problems}
    return Message(title, "\n".join([f"{title}.", *problems.values()]), document)
