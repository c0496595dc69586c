"""Recording what became of each source. A scene and its tiles arrive in one transaction, or not at all."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from imgret.archive.catalogue import Catalogue
from imgret.archive.snapshot import Snapshot
from imgret.archive.upkeep import add_segment, remove_scene
from imgret.archive.writer import Change
from imgret.ingestion.describing import Described, Failure, Opened
from imgret.ingestion.planning import Planned, Request
from imgret.io.files import fingerprint
from imgret.io.listings import container_of
from imgret.io.remote import is_remote
from imgret.scenes.model import Scene
from imgret.tiles.record import TILE

MAX_RETRY_SECONDS = 86_400


@dataclass
class Pending:
    """What waits for the next commit."""

    scenes: list[tuple[Planned, Sequence[Described]]] = field(default_factory=list)
    links: list[tuple[Opened, str]] = field(default_factory=list)
    outside: list[str] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)
    tiles: int = 0


def commit(catalogue: Catalogue, pending: Pending, stamps: Mapping[str, str], request: Request, *, last: bool) -> None:
    if not (pending.scenes or pending.links or pending.outside or pending.failed):
        return
    change = Change(Snapshot(catalogue))
    first_serial = (catalogue.value("SELECT seq FROM sqlite_sequence WHERE name = 'scenes'") or 0) + 1
    counts = [sum(len(part.tiles) for part in parts) for _, parts in pending.scenes]
    if pending.scenes:
        parts = [part for _, parts in pending.scenes for part in parts]
        tiles = np.frombuffer(bytearray().join(part.tiles.tobytes() for part in parts), TILE)
        tiles["scene"] = first_serial + np.arange(len(counts)).repeat(counts)
        add_segment(change, change.write_contents(tiles, (part.descriptors for part in parts)), last=last)

    def record() -> None:
        ledger = _Ledger(catalogue, stamps, request)
        for item, key in pending.links:
            ledger.link(item, key)
        for serial, ((planned, _), count) in enumerate(zip(pending.scenes, counts, strict=True), first_serial):
            ledger.add(planned, serial, count)
        for source in pending.outside:
            ledger.note(source, ledger.key_of(source))
        for failure in pending.failed:
            ledger.fail(failure)
        ledger.settle()

    change.commit(record)


@dataclass
class _Ledger:
    catalogue: Catalogue
    stamps: Mapping[str, str]
    request: Request
    # The keys of scenes that a source has stopped pointing to.
    abandoned: set[str] = field(default_factory=set)

    def key_of(self, source: str) -> str | None:
        return self.catalogue.value("SELECT key FROM sources WHERE source = ?", source)

    def note(self, source: str, key: str | None, *failure: object) -> None:
        if (before := self.key_of(source)) and before != key:
            self.abandoned.add(before)
        row = (
            source,
            self.stamps[source],
            self.request.calibration,
            self.request.selection,
            key,
            *(failure or (None, 0, None)),
        )
        self.catalogue.insert("sources", row)

    def fail(self, failure: Failure) -> None:
        """A scene that was good before stays. The wait before the next try doubles each time."""
        query = "SELECT attempts FROM sources WHERE source = ? AND stamp = ?"
        attempts = self.catalogue.value(query, failure.source, self.stamps[failure.source]) or 0
        retry_at = time.time() + min(MAX_RETRY_SECONDS, 60 * (2 ** min(attempts, 20) - 1))
        self.note(failure.source, self.key_of(failure.source), failure.reason, attempts + 1, retry_at)

    def add(self, planned: Planned, serial: int, tiles: int) -> None:
        item, scene = planned.opened, planned.opened.scene
        for replaced in planned.replaces:
            self._hand_over(replaced, item.key)
        day = scene.date and scene.date.isoformat()
        facts = (scene.name, day, scene.sensor, scene.acquisition or None, scene.processing or None)
        self.catalogue.insert(
            "scenes",
            (
                serial,
                item.key,
                planned.version,
                item.source,
                *facts,
                self._layout(scene),
                planned.area,
                planned.frame.width,
                planned.frame.height,
                tiles,
                None,
            ),
        )
        for holder in (item, *planned.stand_ins):
            self.note(holder.source, item.key)

    def link(self, item: Opened, key: str) -> None:
        """A copy; or a move, if the scene's old files have gone."""
        self.note(item.source, key)
        for held in self.catalogue.live_scenes("key = ?", key):
            same_processing = key == item.key and (held.processing or "") == item.scene.processing
            # A signed URL is the same source under a new signature.
            same_source = held.source == item.source or (
                is_remote(held.source) and _unsigned(held.source) == _unsigned(item.source)
            )
            old_file = held.scene.bands[0].path
            if same_processing and (same_source or not (is_remote(old_file) or os.path.exists(container_of(old_file)))):
                if held.source != item.source:
                    self.catalogue.rows("DELETE FROM sources WHERE source = ? AND key = ?", held.source, key)
                query = "UPDATE scenes SET source = ?, name = ?, layout = ? WHERE serial = ?"
                self.catalogue.rows(query, item.source, item.scene.name, self._layout(item.scene), held.serial)

    def settle(self) -> None:
        """A scene whose files now hold something else passes to a copy, or goes.

        One whose folder or zip has been reused for another product has merely vanished, and stays.
        """
        for key in self.abandoned:
            holders = [source for (source,) in self.catalogue.rows("SELECT source FROM sources WHERE key = ?", key)]
            for held in self.catalogue.live_scenes("key = ?", key):
                if holders and held.source not in holders:
                    name = held.name if held.acquisition else os.path.basename(holders[0])
                    self.catalogue.rows(
                        "UPDATE scenes SET source = ?, name = ? WHERE serial = ?", holders[0], name, held.serial
                    )
                for heir in [] if holders else self.catalogue.live_scenes("key = ?", self.key_of(held.source)):
                    if (heir.acquisition, heir.scene.bands[0].path) == (held.acquisition, held.scene.bands[0].path):
                        self._hand_over(held.serial, heir.key)

    def _hand_over(self, serial: int, key: str) -> None:
        """Remove a scene, and give its attributes and sources to its successor."""
        remove_scene(self.catalogue, serial)
        old = self.catalogue.value("SELECT key FROM scenes WHERE serial = ?", serial)
        if key != old:
            self.catalogue.rows("UPDATE OR IGNORE attributes SET key = ? WHERE key = ?", key, old)
            self.catalogue.rows("UPDATE sources SET key = ? WHERE key = ?", key, old)

    def _layout(self, scene: Scene) -> int:
        layout = scene.layout()
        number = int(fingerprint(layout), 16) >> 1
        self.catalogue.rows("INSERT OR IGNORE INTO layouts VALUES (?, ?)", number, layout)
        return number


def _unsigned(url: str) -> str:
    return url.partition("?")[0]
