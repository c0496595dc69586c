"""Sending alerts. Each waits until its receiver has taken it, so it arrives at least once."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from imgret.archive.catalogue import Catalogue
from imgret.archive.locking import writing
from imgret.archive.watch_table import Json, Waiting
from imgret.errors import ArchiveLockedError, ImgretError
from imgret.monitoring.alert_documents import picture_path, text_of
from imgret.monitoring.alerts import raise_alerts
from imgret.monitoring.sending import BlockSender, Message, UnreachedError, send
from imgret.options.receivers import shown

# Not every service says whether it refused a message or never got it. After so many failures in a
# row, of alerts that it has refused before, it is left alone until the next run.
MAX_FAILURES_IN_A_ROW = 3


@dataclass(frozen=True)
class Alerted:
    """What came of testing the watches, and of sending their alerts.

    Attributes:
        stuck: How many alerts have yet to reach a receiver, and watches could not be tested.
        undelivered: Why any receiver did not take all its alerts.
        others: Why any watch could not be tested, and how to accept any stranger's receivers.
    """

    raised: int = 0
    stuck: int = 0
    undelivered: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)

    @property
    def problems(self) -> list[str]:
        return self.undelivered + self.others


def alert(folder: Path, wait: float, send_to_block: BlockSender | None = None) -> Alerted:
    """Test the new scenes, and send every alert that is waiting."""
    with suppress(ArchiveLockedError), writing(folder, wait) as catalogue:
        raised, failures = raise_alerts(catalogue)
        unaccepted = catalogue.unaccepted()
        undelivered = _deliver(catalogue, unaccepted.receivers, send_to_block)
        stuck = len({one.alert["id"] for one in catalogue.alerts.undelivered()}) + len(failures)
        requests = [unaccepted.request(folder)] if unaccepted.receivers else []
        return Alerted(raised, stuck, undelivered, failures + requests)
    return Alerted()  # another writer has slipped in, and the watches are now its job


def _deliver(
    catalogue: Catalogue, held_back: Sequence[str], send_to_block: BlockSender | None
) -> list[str]:
    queues = defaultdict(list)
    for waiting in catalogue.alerts.undelivered():
        if waiting.receiver not in held_back:
            queues[waiting.receiver].append(waiting)
    problems = []
    for receiver, queue in queues.items():
        if causes := _send_all(catalogue, queue, send_to_block):
            problems.append(
                f"{shown(receiver)} has not taken {causes.total():,} alerts ({'; '.join(causes)}). "
                "The next ingest tries again. To give them up, run: imgret watch dismiss"
            )
    return problems


def _send_all(
    catalogue: Catalogue, queue: Sequence[Waiting], send_to_block: BlockSender | None
) -> Counter[str]:
    """One receiver's alerts. Returns how many are left, by cause."""
    causes: Counter[str] = Counter()
    in_a_row = 0
    # Those that it has refused go last, so that they never hold up another.
    queue = sorted(queue, key=lambda waiting: bool(waiting.refusal))
    for position, (receiver, document, refusal) in enumerate(queue):
        try:
            send(_message(document, catalogue.folder), receiver, send_to_block)
        except ImgretError as error:
            in_a_row += bool(refusal)
            if isinstance(error, UnreachedError) or in_a_row >= MAX_FAILURES_IN_A_ROW:
                causes[str(error)] += len(queue) - position
                break
            causes[str(error)] += 1
            catalogue.alerts.note_refused(document["id"], receiver, str(error))
        else:
            in_a_row = 0
            catalogue.alerts.note_delivered(document["id"], receiver)
    return causes


def _message(document: Json, folder: Path) -> Message:
    text = document.get("text") or text_of(document)  # format 1 has none
    return Message(
        title=f"imgret: {document.get('place') or document['watch']}",
        text=text,
        document=document,
        attachment=picture_path(folder, Path(document["picture"]).stem),
        attachment_key="picture_png",
    )
