"""Writing and sending a bulletin."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.io.files import fingerprint, output_file
from imgret.monitoring.bulletin import Bulletin, bulletin_of
from imgret.monitoring.sending import BlockSender, Message, send_to_all
from imgret.options.bulletin import BulletinOptions
from imgret.options.kinds import listed

# Teams cuts a message off after this many characters, and Discord after twice as many.
_MAX_TEXT = 950


def make_bulletin(
    snapshot: Snapshot, options: BulletinOptions, send_to_block: BlockSender | None = None
) -> Bulletin:
    bulletin = bulletin_of(snapshot, options)
    if not (options.output or options.notify):
        return bulletin
    from imgret.report.bulletin import bulletin_page

    page = bulletin_page(snapshot, bulletin, options.note)
    path = os.fspath(options.output or "").replace("{date}", bulletin.end)
    unwritten = []
    if path:
        try:
            with output_file(path) as temporary:
                temporary.write_text(page, encoding="utf-8")
            bulletin = replace(bulletin, path=path)
        except InputError as error:
            if not options.notify:
                raise
            unwritten.append(str(error))  # its receivers still get it
    if not options.notify:
        return replace(bulletin, undelivered=[], missed=[])
    with tempfile.TemporaryDirectory() as scratch:
        attachment = Path(scratch, Path(path or f"bulletin-{bulletin.end}.html").name)
        attachment.write_text(page, encoding="utf-8")
        document = {"id": fingerprint(page), **bulletin.to_dict()}
        message = Message(bulletin.title, _text(bulletin), document, attachment, "bulletin_html")
        problems = send_to_all(message, listed(options.notify), send_to_block)
    return replace(bulletin, undelivered=[*unwritten, *problems.values()], missed=list(problems))


def _text(bulletin: Bulletin) -> str:
    """For chat, where the page itself may not be taken: as many of the notable places as fit."""
    text = bulletin.summary()
    for entry in bulletin.places:
        line = f"\n{entry.place}: {entry.words}"
        if len(text) + len(line) > _MAX_TEXT:
            return f"{text}\nThe bulletin has the rest."
        text += line
    return text
