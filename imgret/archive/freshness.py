"""Whether a scene's source still holds the pixels that were described."""

import os
from contextlib import AbstractContextManager
from functools import lru_cache

from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.errors import ChangedSourceError, SceneError
from imgret.io.listings import container_of
from imgret.io.remote import is_remote
from imgret.scenes.identity import identify, pixel_stamp
from imgret.scenes.model import Scene
from imgret.scenes.pixels import Reader, open_pixels

# A page of hits asks for each of its scenes several times.
_REMEMBERED = 256


def open_source(
    snapshot: Snapshot, record: SceneRecord, part: Scene | None = None, *, preview: bool = False
) -> AbstractContextManager[Reader]:
    """As `open_pixels`, for a scene of the archive, or a `part` of its bands."""
    require_unchanged(snapshot, record)
    return open_pixels(part or record.scene, snapshot.settings.ranges, preview=preview)


def require_unchanged(snapshot: Snapshot, record: SceneRecord) -> None:
    if _has_changed(snapshot, record):
        advice = (
            "Ingest it for what it holds now"
            if record.address
            else "Restore it, or ingest it again"
        )
        source = record.address or record.source
        raise ChangedSourceError(f"{source} has changed since it was ingested. {advice}")


def _has_changed(snapshot: Snapshot, record: SceneRecord) -> bool:
    is_far = is_remote(record.scene.bands[0].path)
    if is_far and not record.stamp:
        return False
    stamp = pixel_stamp(record.scene)
    if stamp == record.stamp:
        return False
    if is_far or (record.stamp and record.acquisition):
        return True
    known = snapshot.catalogue.sources.get(record.source)
    ingested = known.stamp if known and known.key == record.key and not known.reason else None
    return not _is_the_same(record, ingested, stamp)


@lru_cache(maxsize=_REMEMBERED)
def _is_the_same(record: SceneRecord, ingested_stamp: str | None, _present_stamp: str) -> bool:
    """The slow test, for a file that may only have been touched or copied, and for format 1."""
    from imgret.scenes.discovery import find_products

    path = record.scene.bands[0].path
    place = record.source if os.path.exists(record.source) else container_of(path)
    for product in find_products([place]):
        if path in product.files:
            if product.stamp == ingested_stamp:
                return True
            return not record.acquisition and identify(product, record.scene).key == record.key
    return False


def is_readable(snapshot: Snapshot, record: SceneRecord) -> bool:
    """Whether a scene's source is still there, and as it was."""
    try:
        with open_source(snapshot, record):
            return True
    except SceneError:
        return False
