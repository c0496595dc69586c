"""Reading all of a catalogue that no spare vouches for, to see whether it makes sense."""

from contextlib import closing
from pathlib import Path

from imgret.archive.catalogue import Catalogue
from imgret.archive.database import decoding
from imgret.archive.segment import SegmentRecord
from imgret.archive.snapshot import Snapshot
from imgret.archive.spare import HOLDER, NAME, spare_of
from imgret.archive.stored_files import array_header
from imgret.errors import ArchiveError, DamagedArchiveError


def validate(folder: Path) -> None:
    """Raises if any value cannot be decoded, or disagrees with another."""
    try:
        with closing(Catalogue(folder)) as catalogue, decoding():
            catalogue.database.check_integrity()
            if not _is_consistent(Snapshot(catalogue)):
                raise DamagedArchiveError("its tables disagree")
    except ArchiveError as error:
        if not isinstance(error, DamagedArchiveError) and (folder / NAME).exists():
            raise
        cause = str(error.__cause__ or error).partition(". Run:")[0]
        raise DamagedArchiveError(
            f"{folder / NAME} is damaged ({cause}). {_way_out(folder)}"
        ) from error


def _way_out(folder: Path) -> str:
    spare = spare_of(folder)
    if not (spare and spare.is_whole()):
        return "Restore the archive from a backup, or ingest anew."
    if spare.is_latest:
        return f"To restore it from its spare, run: imgret check --archive {folder}"
    return (
        "Its spare is from before the last write, which was cut short. To go back to that, delete "
        f"{folder / HOLDER} and run: imgret check --archive {folder}"
    )


def _is_consistent(snapshot: Snapshot) -> bool:
    catalogue = snapshot.catalogue
    catalogue.objects.likely_in(scene.serial for scene in snapshot.scenes if scene.scene)
    catalogue.alerts.of(None)
    catalogue.attributes.by_name()
    catalogue.sources.keys()
    catalogue.outside()
    metrics = set(filter(None, (snapshot.fit.metric, *catalogue.watches.metrics())))
    stored = catalogue.scenes.stored_between(0, catalogue.scenes.last_serial())
    return (
        catalogue.database.has_declared_types()
        and catalogue.scenes.has_whole_layouts()
        and metrics <= snapshot.files.keys()
        and sum(scene.tiles for scene in stored) == len(snapshot)
        and all(_fits_its_files(segment.record, snapshot) for segment in snapshot.segments)
    )


def _fits_its_files(record: SegmentRecord, snapshot: Snapshot) -> bool:
    if not snapshot.files.keys() >= {*record.primary_files, *record.derived_files}:
        return False
    scenes = snapshot.catalogue.scenes.stored_between(record.first_scene, record.last_scene)
    descriptor = snapshot.settings.record_type
    size = len(array_header(descriptor, (record.tiles,))) + record.tiles * descriptor.itemsize
    has_its_scenes = sum(scene.tiles for scene in scenes) == record.tiles
    return has_its_scenes and snapshot.files[record.descriptors_file].size == size
