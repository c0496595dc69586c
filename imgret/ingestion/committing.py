"""The last step: record what became of each source. A scene arrives whole, or not at all."""

import logging
import os
import time
from collections.abc import Collection, Mapping
from dataclasses import replace

from imgret.archive.catalogue import Catalogue
from imgret.archive.scene_table import SceneRecord
from imgret.archive.source_table import SourceRecord
from imgret.archive.writer import Change
from imgret.ingestion.deciding import Link
from imgret.ingestion.describing import Failure, Opened
from imgret.ingestion.pending import Finished, Pending
from imgret.ingestion.planning import Request
from imgret.io.listings import container_of
from imgret.io.remote import is_remote, unsigned
from imgret.scenes.identity import address_of

log = logging.getLogger(__name__)

# A source that fails again waits a minute, then twice as long each time, up to a day.
FIRST_RETRY_SECONDS = 60
MAX_RETRY_SECONDS = 86_400
_MAX_DOUBLINGS = 20


def commit(pending: Pending, change: Change, ledger: "Ledger") -> None:
    """Show readers the change, in one transaction with the record of every pending source."""
    change.commit(lambda: ledger.record(pending))
    log.info("Committed %r", pending)


class Ledger:
    """Writes one run's outcomes to the catalogue. `stamps` are those of the sources as found."""

    def __init__(self, catalogue: Catalogue, stamps: Mapping[str, str], request: Request) -> None:
        self.catalogue = catalogue
        self._scenes = catalogue.scenes
        self._sources = catalogue.sources
        self._stamps = stamps
        self._request = request
        # The keys of scenes that a source has stopped pointing to.
        self._abandoned: set[str] = set()

    def record(self, pending: Pending) -> None:
        for link in pending.links:
            self._link(link)
        for serial, scene in enumerate(pending.scenes, self._scenes.last_serial() + 1):
            self._add(scene, serial)
        for source in pending.outside:
            self._sources.put(self._seen(source, self._sources.key_of(source)))
        for failure in pending.failed:
            self._fail(failure)
        while self._abandoned:
            self._settle(self._abandoned.pop())

    def forget_past_failures(self, split: Collection[str]) -> None:
        """A file that failed is no failure any more once it is deleted, or `split` into scenes."""
        for record in self._sources.failed():
            source = record.source
            is_there = source in self._stamps or is_remote(source) or os.path.exists(source)
            if record.key is None and (source in split or not is_there):
                self._sources.forget(source)

    def _seen(self, source: str, key: str | None) -> SourceRecord:
        return SourceRecord(
            source=source,
            stamp=self._stamps[source],
            calibration=self._request.calibration,
            selection=self._request.selection_for(key),
            key=key,
        )

    def _point(self, source: str, key: str) -> None:
        before = self._sources.key_of(source)
        if before and before != key:
            self._abandoned.add(before)
        self._sources.put(self._seen(source, key))

    def _fail(self, failure: Failure) -> None:
        """A scene that was good before stays."""
        known = self._sources.get(failure.source)
        if known and failure.source not in self._stamps:  # it was to be renewed, and not asked for
            record = known
        else:
            record = self._seen(failure.source, known.key if known else None)
        attempts = known.attempts if known and known.stamp == record.stamp else 0
        wait = FIRST_RETRY_SECONDS * (2 ** min(attempts, _MAX_DOUBLINGS) - 1)
        retry_at = time.time() + min(wait, MAX_RETRY_SECONDS)
        self._sources.put(
            replace(record, reason=failure.reason, attempts=attempts + 1, retry_at=retry_at)
        )

    def _add(self, finished: Finished, serial: int) -> None:
        planned = finished.planned
        item = planned.opened
        scene = item.scene
        for replaced in planned.replaces:
            self._hand_over(replaced, item.key)
        arrivals = [serial, self._scenes.past_arrival(item.key)]
        arrivals += [replaced.arrival for replaced in planned.replaces]
        record = SceneRecord(
            serial=serial,
            key=item.key,
            version=planned.version,
            source=item.source,
            name=scene.name,
            date=scene.date.isoformat() if scene.date else None,
            sensor=scene.sensor,
            acquisition=scene.acquisition or None,
            processing=scene.processing or None,
            layout=scene.layout(),
            area=planned.area,
            width=planned.frame.width,
            height=planned.frame.height,
            tiles=finished.count,
            arrival=min(filter(None, arrivals)),
            lot=scene.lot or None,
            stamp=item.stamp,
            address=address_of(scene),
        )
        self._scenes.add(record)
        if record.arrival == serial:
            self.catalogue.state.note_arrival(time.time())
        self.catalogue.objects.add(serial, finished.objects)
        if planned.renews:
            return
        for holder in (item, *planned.stand_ins):
            self._point(holder.source, item.key)

    def _link(self, link: Link) -> None:
        """A copy; or a move, if the scene's old files have gone."""
        item, key = link
        self._point(item.source, key)
        for held in self._scenes.live_with_key(key):
            if not _has_moved(held, item):
                continue
            if held.source != item.source and self._sources.key_of(held.source) == key:
                self._sources.forget(held.source)
            self._scenes.rename(held.serial, item.source, item.scene.name)
            self._scenes.set_layout(
                held.serial, item.scene.layout(), item.scene.lot or None, item.stamp
            )

    def _settle(self, key: str) -> None:
        """A scene whose files now hold something else passes to a copy, or goes.

        One whose folder or zip has been reused for another product has merely vanished, and stays.
        """
        holders = self._sources.holding(key)
        for held in self._scenes.live_with_key(key):
            if not holders:
                self._hand_to_successor(held)
            elif held.source not in holders:
                name = held.name if held.acquisition else os.path.basename(holders[0])
                self._scenes.rename(held.serial, holders[0], name)

    def _hand_to_successor(self, held: SceneRecord) -> None:
        for successor in self._scenes.live_with_key(self._sources.key_of(held.source)):
            if _is_new_version(successor, held):
                self._hand_over(held, successor.key)
                if held.date and successor.date == held.date:
                    self._scenes.set_arrival(successor.serial, min(held.arrival, successor.arrival))

    def _hand_over(self, old: SceneRecord, key: str) -> None:
        """Remove a scene, and give its attributes and sources to its successor."""
        self._scenes.remove(old.serial)
        if key != old.key:
            self.catalogue.attributes.hand_over(old.key, key)
            self._sources.hand_over(old.key, key)


def _is_new_version(successor: SceneRecord, held: SceneRecord) -> bool:
    """Of two scenes that one source has held in turn."""
    if held.address or successor.scene.bands[0].path != held.scene.bands[0].path:
        return False
    return successor.acquisition == held.acquisition or successor.name == held.name


def _has_moved(held: SceneRecord, item: Opened) -> bool:
    if held.key != item.key or (held.processing or "") != item.scene.processing:
        return False
    if unsigned(held.source) == unsigned(item.source):
        return True
    old_file = held.scene.bands[0].path
    return not is_remote(old_file) and not os.path.exists(container_of(old_file))
