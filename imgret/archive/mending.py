"""Making the best of damaged data files. Each function needs the writer's lock.

What can be derived is made again. Tiles and descriptors cannot be, so their files stay as they
are, and the catalogue notes which scenes the damage touches.
"""

from collections.abc import Mapping

import numpy as np

from imgret.archive.catalogue import Catalogue
from imgret.archive.merging import merge_segments
from imgret.archive.refitting import refit
from imgret.archive.scene_table import Part
from imgret.archive.segment import Segment, SegmentRecord
from imgret.archive.snapshot import Snapshot
from imgret.archive.stored_files import Fault, map_array
from imgret.archive.writer import Change

Faults = Mapping[str, Fault]


def mend(snapshot: Snapshot, faults: Faults) -> None:
    catalogue = snapshot.catalogue
    damaged = set(faults)
    with catalogue.transaction():
        for segment in snapshot.segments:
            damaged |= _confine(segment.record, snapshot, faults)
    _rebuild(Snapshot(catalogue), damaged)
    merge_segments(catalogue)


def drop_damaged(catalogue: Catalogue) -> list[str]:
    """Remove the damaged scenes, and return their sources."""
    scenes = catalogue.scenes.damaged()
    with catalogue.transaction():
        for scene in scenes:
            catalogue.remove_scene(scene)
    merge_segments(catalogue)
    return [scene.source for scene in scenes]


def _confine(record: SegmentRecord, snapshot: Snapshot, faults: Faults) -> set[str]:
    """Note the damage of each scene of a segment. Returns the files that this outdates."""
    catalogue = snapshot.catalogue
    primaries = record.primary_files
    if not any(name in faults or snapshot.files[name].as_found for name in primaries):
        return set()
    for name in primaries:
        catalogue.state.note_found(name, faults[name].as_found if name in faults else None)

    scenes = catalogue.scenes.stored_between(record.first_scene, record.last_scene)
    segment = Segment(snapshot.folder, record, snapshot.files, snapshot.settings, scenes)
    bad_tiles, bad_descriptors = _damaged_records(segment, snapshot, faults)
    loses_vectors = record.vectors_file in faults or snapshot.fit.metric in faults
    outdated = set()
    for scene, rows in segment.spans():
        part: Part | None = None
        if bad_tiles[rows].any():
            part = "tiles"
        elif bad_descriptors[rows].any():
            part = "tiles" if loses_vectors or scene.damage == "tiles" else "descriptors"
        if scene.damage == "tiles" and not part:  # its vectors may have been made of blanks
            outdated.add(record.groups_file)
        if part != scene.damage:
            catalogue.scenes.note_damage(scene.serial, part)
    for name in outdated:
        catalogue.state.note_outdated(name)
    return outdated


def _damaged_records(segment: Segment, snapshot: Snapshot, faults: Faults) -> np.ndarray:
    """(2, n) flags, for the tiles and the descriptors. Without sums, a whole file is suspect."""
    record = segment.record
    is_damaged = np.array([[name in faults] for name in record.primary_files])
    sums = snapshot.files.get(record.sums_file)
    if not sums or sums.name in faults:
        return is_damaged.repeat(len(segment), 1)
    return is_damaged & (segment.sums() != map_array(sums.path_in(snapshot.folder)))


def _rebuild(snapshot: Snapshot, damaged: set[str]) -> None:
    change = Change(snapshot)
    needs_refit = change.fit.metric in damaged
    if needs_refit and not snapshot.tile_count:
        return  # there is nothing to fit it to, until an ingest brings scenes back
    for segment in snapshot.segments:
        if segment.record.sums_file in damaged and not segment.scenes:
            change.write_sums(segment.record)
    if needs_refit:
        refit(change)
    else:
        change.records = [_with_sound_index(one, change, damaged) for one in snapshot.segments]

    def repoint_watches() -> None:
        for name in damaged:
            snapshot.catalogue.watches.replace_metric(name, change.fit.metric or "")

    change.commit(repoint_watches)


def _with_sound_index(segment: Segment, change: Change, damaged: set[str]) -> SegmentRecord:
    record = segment.record
    if damaged.isdisjoint(record.derived_files):
        return record
    vectors, _ = change.project(record, change.snapshot.metric)
    for scene, rows in segment.spans():
        if scene.damage == "descriptors":
            vectors[rows] = segment.vectors[rows]
    return change.write_vectors(record, vectors)
