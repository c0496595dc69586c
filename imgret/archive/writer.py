"""The one writer: files first, then a single transaction that names them."""

import os
import socket
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from imgret.archive.catalogue import NAME, Catalogue
from imgret.archive.segment import Segment, SegmentRecord
from imgret.archive.snapshot import Snapshot
from imgret.archive.stored_files import (
    DATA,
    StoredFile,
    flush_folder,
    new_stem,
    storing,
    write_array,
)
from imgret.errors import ArchiveError, ArchiveLockedError
from imgret.features.descriptors import decode, record_type
from imgret.index.annoy_index import Groups, build_index, group_rows
from imgret.metric.model import SIZE, Metric
from imgret.tiles.record import TILE

LOCK, HOLDER = "writer.lock", "writer.txt"
# How long a reader may go on using the files of an older snapshot.
GRACE_SECONDS = 600.0
DEFAULT_WAIT = 10.0


@contextmanager
def write_lock(folder: Path, wait: float = DEFAULT_WAIT) -> Iterator[None]:
    """An OS lock, which a killed writer loses at once. Errors of the disk leave as `ArchiveError`."""
    try:
        if (
            folder.is_dir()
            and not (folder / NAME).exists()
            and {n for n in os.listdir(folder) if n[0] != "."} - {LOCK, HOLDER}
        ):
            raise ArchiveError(f"{folder} holds other files and no {NAME}. Name a new or empty folder as the archive.")
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(folder / LOCK, timeout=wait))
            except Timeout:
                holder = (folder / HOLDER).read_text() if (folder / HOLDER).exists() else "another process"
                raise ArchiveLockedError(
                    f"{folder} is being written by {holder}. Try again when that has ended."
                ) from None
            stack.callback((folder / HOLDER).unlink, missing_ok=True)
            (folder / HOLDER).write_text(f"process {os.getpid()} on {socket.gethostname()}, since {time.ctime()}")
            yield
    except OSError as error:
        raise ArchiveError(
            f"Cannot write the archive {folder}: {error.strerror or error}. What was committed is safe. "
            "Check the disk's free space and permissions, then run again."
        ) from error


@contextmanager
def writing(folder: Path, wait: float = DEFAULT_WAIT) -> Iterator[Catalogue]:
    """The catalogue of an existing archive, under the lock."""
    catalogue = Catalogue(folder)
    try:
        with write_lock(folder, wait):
            yield catalogue
    finally:
        catalogue.close()


@dataclass
class Change:
    """The next state of an archive, built beside the present one. Nothing shows until `commit`."""

    snapshot: Snapshot
    written: list[StoredFile] = field(default_factory=list)
    purged: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.records = [segment.record for segment in self.snapshot.segments]
        self.metric_file: str | None = self.snapshot.metric_file
        self.fitted_tiles: int = self.snapshot.fitted_tiles
        self.novel_tiles: int = self.snapshot.novel_tiles

    def segment(self, record: SegmentRecord) -> Segment:
        """Read a segment, committed or not. Dropping the result unmaps its files."""
        return Segment(self.snapshot.folder, record, self.snapshot.files | {file.name: file for file in self.written})

    def set_metric(self, metric: Metric, fitted_tiles: int) -> Metric:
        """Store a new metric, and return it as every later reader will see it."""
        self.metric_file, self.fitted_tiles, self.novel_tiles = f"{new_stem()}.metric.npz", fitted_tiles, 0
        with storing(self.snapshot.folder, self.metric_file, self.written) as path:
            metric.save(path)
            return Metric.load(path)

    def write_contents(self, tiles: np.ndarray, descriptors: Iterable[np.ndarray]) -> SegmentRecord:
        record = SegmentRecord(int(tiles["scene"][0]), int(tiles["scene"][-1]), len(tiles), new_stem())
        dtypes = (TILE, record_type(self.snapshot.settings.blocks))
        for name, chunks, dtype in zip(record.primary_files, ([tiles], descriptors), dtypes, strict=True):
            with storing(self.snapshot.folder, name, self.written) as path:
                write_array(path, chunks, dtype, (len(tiles),))
        return record

    def project(self, record: SegmentRecord, metric: Metric) -> tuple[np.ndarray, int]:
        """A segment's vectors under a metric, and how many of its tiles are novel to it. No pixel is read."""
        segment, vectors, novel, done = self.segment(record), np.empty((record.tiles, SIZE), "<i2"), 0, 0
        for chunk in segment.descriptors(np.arange(record.tiles)):
            span = slice(done, done + len(chunk))
            vectors[span], count = metric.vectors(decode(self.snapshot.settings.blocks, chunk), segment.tiles[span])
            novel, done = novel + count, span.stop
        return vectors, novel

    def write_vectors(self, record: SegmentRecord, vectors: np.ndarray) -> SegmentRecord:
        record, groups = replace(record, vectors=new_stem()), group_rows(vectors)
        for name, array in zip(record.derived_files, (vectors, groups), strict=False):
            with storing(self.snapshot.folder, name, self.written) as path:
                write_array(path, [array], array.dtype, array.shape)
        with storing(self.snapshot.folder, record.derived_files[2], self.written) as path:
            return replace(record, **vars(build_index(vectors, Groups.unpack(groups), path)))

    def merge(self, records: Sequence[SegmentRecord]) -> None:
        """Replace neighbouring segments with one that leaves their removed scenes out."""
        segments = [self.segment(record) for record in records]
        gone = [
            serial for serial in self.snapshot.removed if records[0].first_scene <= serial <= records[-1].last_scene
        ]
        kept = [(segment, np.flatnonzero(~np.isin(segment.tiles["scene"], gone))) for segment in segments]
        tiles = np.concatenate([segment.tiles[rows] for segment, rows in kept])
        merged = []
        if len(tiles):
            record = self.write_contents(
                tiles, (chunk for segment, rows in kept for chunk in segment.descriptors(rows))
            )
            merged = [self.write_vectors(record, np.concatenate([segment.vectors[rows] for segment, rows in kept]))]
        at = self.records.index(records[0])
        self.records[at : at + len(records)] = merged
        self.purged += gone

    def commit(self, also: Callable[[], None] = lambda: None) -> None:
        """Switch to the new state, in one transaction with whatever `also` writes to the catalogue."""
        catalogue = self.snapshot.catalogue
        flush_folder(catalogue.folder)
        with catalogue.transaction():
            also()
            catalogue.rows(
                "UPDATE state SET metric = ?, fitted_tiles = ?, novel_tiles = ?",
                self.metric_file,
                self.fitted_tiles,
                self.novel_tiles,
            )
            catalogue.rows("DELETE FROM segments")
            for record in self.records:
                catalogue.insert("segments", astuple(record))
            for file in self.written:
                catalogue.insert("files", (*astuple(file), None))
            for serial in self.purged:
                catalogue.rows("UPDATE scenes SET tiles = 0, removed = ? WHERE serial = ?", time.time(), serial)
            needed = {name for record in self.records for name in record.primary_files + record.derived_files}
            needed |= {self.metric_file or "", *(name for (name,) in catalogue.rows("SELECT metric FROM watches"))}
            for name in {*self.snapshot.files, *(file.name for file in self.written)} - needed:
                # A file that no reader has ever been shown needs no grace.
                catalogue.rows(
                    "UPDATE files SET retired = ? WHERE name = ?",
                    time.time() if name in self.snapshot.files else 0,
                    name,
                )


def collect_garbage(catalogue: Catalogue) -> None:
    """Delete what has been retired for the grace period, and what a killed writer left. Needs the lock."""
    limit = time.time() - GRACE_SECONDS
    if catalogue.value("SELECT 1 FROM files WHERE retired < ?", limit):
        with catalogue.transaction():
            catalogue.rows("DELETE FROM files WHERE retired < ?", limit)
            catalogue.rows("DELETE FROM scenes WHERE removed IS NOT NULL AND removed < ? AND tiles = 0", limit)
    known = {name for (name,) in catalogue.rows("SELECT name FROM files")}
    for path in [*(catalogue.folder / DATA).glob("*"), *catalogue.folder.glob(f".*.{NAME}")]:
        if path.name not in known and path.name.endswith((".npy", ".npz", ".ann", NAME)):
            with suppress(PermissionError):  # on Windows, while a reader has it mapped
                path.unlink()
