"""Merging segments like the digits of a binary counter.

That keeps the segments few, while each tile is rewritten only a few times.
"""

import logging
from collections.abc import Sequence
from itertools import groupby

from imgret.archive.catalogue import Catalogue
from imgret.archive.segment import SegmentRecord
from imgret.archive.snapshot import Snapshot
from imgret.archive.writer import Change

log = logging.getLogger(__name__)

# Rewriting a segment of this many tiles takes about 2 GB of memory.
MAX_SEGMENT = 1 << 20
# A segment is rewritten on its own once this share of it has been removed.
MAX_REMOVED_SHARE = 0.25


def merge_segments(catalogue: Catalogue) -> None:
    """Make every merge that is due, each as a commit of its own. Needs the writer's lock."""
    while True:
        snapshot = Snapshot(catalogue)
        records = next_merge(snapshot)
        if not records:
            return
        log.info("Merging %d segments", len(records))
        change = Change(snapshot)
        change.merge(records)
        change.commit()


def next_merge(snapshot: Snapshot) -> Sequence[SegmentRecord]:
    """The neighbouring segments that are due to become one; none if no merge is due.

    A segment with a damaged scene stays as it is, so that restoring its files mends it.
    """

    def is_held(record: SegmentRecord) -> bool:
        return any(record.holds(scene.serial) for scene in snapshot.damaged)

    for segment in snapshot.segments:
        if segment.scenes and not is_held(segment.record):  # the damage touches no scene any more
            return [segment.record]
    runs = groupby((segment.record for segment in snapshot.segments), is_held)
    merges = (_merge_among(list(records), snapshot) for held, records in runs if not held)
    return next(filter(None, merges), [])


def _merge_among(records: list[SegmentRecord], snapshot: Snapshot) -> Sequence[SegmentRecord]:
    live = [_live_tiles(record, snapshot) for record in records]
    for end in range(len(records), 0, -1):
        start = end - 1
        total = live[start]
        while start and live[start - 1] <= min(total, MAX_SEGMENT - total):
            start -= 1
            total += live[start]
        if end - start > 1 or total < (1 - MAX_REMOVED_SHARE) * records[start].tiles:
            return records[start:end]
    return []


def _live_tiles(record: SegmentRecord, snapshot: Snapshot) -> int:
    removed = (count for serial, count in snapshot.removed.items() if record.holds(serial))
    return record.tiles - sum(removed)
