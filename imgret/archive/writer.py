"""Changing an archive: files first, then a single transaction that names them."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from imgret.archive.catalogue import Catalogue
from imgret.archive.segment import Segment, SegmentRecord
from imgret.archive.snapshot import Snapshot
from imgret.archive.spare import NAME
from imgret.archive.state_table import Fit
from imgret.archive.stored_files import (
    DATA,
    StoredFile,
    flush_folder,
    new_stem,
    storing,
    write_array,
)
from imgret.features.descriptors import decode
from imgret.index.forest import Groups, build_forest
from imgret.metric.model import SIZE, Metric
from imgret.tiles.record import TILE

# How long a reader may go on using the files of an older snapshot.
GRACE_SECONDS = 600.0


class Change:
    """The next state of an archive, built beside the present one. Nothing shows until `commit`.

    Attributes:
        records: The segments that it will have.
        written: The files that this change has added.
        purged: The serials of scenes whose tiles are in none of `records`.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.records = [segment.record for segment in snapshot.segments]
        self.fit = snapshot.fit
        self.written: list[StoredFile] = []
        self.purged: list[int] = []

    @property
    def tombstones(self) -> dict[int, int]:
        """How many tiles each removed scene has in `records`, by serial."""
        purged = set(self.purged)
        return {s: count for s, count in self.snapshot.removed.items() if s not in purged}

    def segment(self, record: SegmentRecord) -> Segment:
        """Read a segment, committed or not. Dropping the result unmaps its files."""
        snapshot = self.snapshot
        files = snapshot.files | {file.name: file for file in self.written}
        same = (one for one in snapshot.segments if one.record.contents == record.contents)
        scenes = next((one.scenes for one in same), ())
        return Segment(snapshot.folder, record, files, snapshot.settings, scenes)

    def set_metric(self, metric: Metric, fitted_tiles: int) -> Metric:
        """Store a new metric, and return it as every later reader will see it."""
        name = f"{new_stem()}.metric.npz"
        self.fit = Fit(name, fitted_tiles)
        with self._storing(name) as path:
            metric.save(path)
            return Metric.load(path)

    def write_contents(self, tiles: np.ndarray, descriptors: Iterable[np.ndarray]) -> SegmentRecord:
        first, last = tiles["scene"][[0, -1]].tolist()
        record = SegmentRecord(first, last, len(tiles), contents=new_stem())
        with self._storing(record.tiles_file) as path:
            write_array(path, [tiles], TILE, tiles.shape)
        with self._storing(record.descriptors_file) as path:
            write_array(path, descriptors, self.snapshot.settings.record_type, tiles.shape)
        self.write_sums(record)
        return record

    def write_sums(self, record: SegmentRecord) -> None:
        """Only for a segment whose primary files are known to be whole."""
        sums = self.segment(record).sums()
        with self._storing(record.sums_file) as path:
            write_array(path, [sums], sums.dtype, sums.shape)

    def project(self, record: SegmentRecord, metric: Metric) -> tuple[np.ndarray, int]:
        """A segment's vectors under a metric, and how many of its tiles are novel to it."""
        segment = self.segment(record)
        vectors = np.empty((record.tiles, SIZE), "<i2")
        novel = 0
        span = slice(0, 0)
        for chunk in segment.descriptors(np.arange(record.tiles)):
            span = slice(span.stop, span.stop + len(chunk))
            values = decode(self.snapshot.settings.blocks, chunk)
            vectors[span], count = metric.vectors(values, segment.tiles[span])
            novel += count
        return vectors, novel

    def write_vectors(self, record: SegmentRecord, vectors: np.ndarray) -> SegmentRecord:
        """Store a segment's vectors, and build its Annoy forest."""
        record = replace(record, vectors=new_stem())
        groups = Groups.of(vectors)
        for name, array in ((record.vectors_file, vectors), (record.groups_file, groups.packed())):
            with self._storing(name) as path:
                write_array(path, [array], array.dtype, array.shape)
        with self._storing(record.annoy_file) as path:
            stats = build_forest(vectors, groups, path)
        return replace(record, items=stats.items, search_k=stats.search_k, recall=stats.recall)

    def merge(self, records: Sequence[SegmentRecord]) -> None:
        """Replace neighbouring segments with one that leaves their removed scenes out."""
        gone = [s for s in self.tombstones if any(record.holds(s) for record in records)]
        kept = [
            (segment, np.flatnonzero(~np.isin(segment.tiles["scene"], gone)))
            for segment in map(self.segment, records)
        ]
        tiles = np.concatenate([segment.tiles[rows] for segment, rows in kept], dtype=TILE)
        merged = []
        if len(tiles):
            descriptors = (chunk for segment, rows in kept for chunk in segment.descriptors(rows))
            record = self.write_contents(tiles, descriptors)
            vectors = np.concatenate([segment.vectors[rows] for segment, rows in kept])
            merged.append(self.write_vectors(record, vectors))
        start = self.records.index(records[0])
        self.records[start : start + len(records)] = merged
        self.purged += gone

    def commit(self, also: Callable[[], None] = lambda: None) -> None:
        """Switch to the new state, in one transaction with whatever `also` writes."""
        catalogue = self.snapshot.catalogue
        flush_folder(catalogue.folder)
        with catalogue.transaction():
            also()
            catalogue.state.set_fit(self.fit)
            catalogue.state.set_segments(self.records)
            for file in self.written:
                catalogue.state.add_file(file)
            for serial in self.purged:
                catalogue.scenes.note_purged(serial)
            self._retire_unused_files(catalogue)

    def _retire_unused_files(self, catalogue: Catalogue) -> None:
        needed = {name for record in self.records for name in record.files}
        needed |= {self.fit.metric or "", *catalogue.watches.metrics()}
        for name in self.snapshot.files.keys() - needed:
            catalogue.state.retire_file(name, time.time())
        for name in {file.name for file in self.written} - needed:
            catalogue.state.retire_file(name, 0)  # no reader has seen it, so it needs no grace

    def _storing(self, name: str) -> AbstractContextManager[Path]:
        return storing(self.snapshot.folder, name, self.written)


def add_missing_sums(catalogue: Catalogue) -> None:
    """Give the whole segments of format 1 their sums. Needs the writer's lock."""
    snapshot = Snapshot(catalogue)
    change = Change(snapshot)
    for record in change.records:
        primaries = (snapshot.files[name] for name in record.primary_files)
        if record.sums_file not in snapshot.files and not any(
            file.fault(snapshot.folder, thorough=True) for file in primaries
        ):
            change.write_sums(record)
    if change.written:
        change.commit()


def collect_garbage(catalogue: Catalogue) -> None:
    """Delete what has long been retired, and what a killed writer left. Needs the lock."""
    limit = time.time() - GRACE_SECONDS
    if catalogue.state.has_retired_files(limit):
        with catalogue.transaction():
            catalogue.state.forget_retired_files(limit)
            catalogue.scenes.delete_purged(limit)
    known = catalogue.state.file_names()
    half_made_catalogues = catalogue.folder.glob(f".*.{NAME}")
    for path in [*(catalogue.folder / DATA).glob("*"), *half_made_catalogues]:
        if path.name not in known and path.name.endswith((".npy", ".npz", ".ann", NAME)):
            with suppress(PermissionError):  # on Windows, while a reader has it mapped
                path.unlink()
