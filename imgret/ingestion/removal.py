"""Removing scenes by what the user calls them."""

import os
from collections.abc import Sequence

from imgret.archive.catalogue import Catalogue, SceneRecord
from imgret.archive.names import SceneNames
from imgret.archive.snapshot import Snapshot
from imgret.archive.upkeep import merge_segments, remove_scene
from imgret.archive.writer import collect_garbage
from imgret.errors import InputError
from imgret.io.remote import is_remote


def remove_scenes(catalogue: Catalogue, wanted: Sequence[str]) -> list[str]:
    """All or none. Failed sources at or below a path are forgotten too. Needs the writer's lock."""
    names, forgotten = SceneNames(Snapshot(catalogue)), []
    doomed: dict[int, SceneRecord] = {}
    for name in wanted:
        below = _at_or_below(catalogue, name)
        found = [scene for _, key in below for scene in catalogue.live_scenes("key = ?", key)]
        if not below and not (found := list(filter(None, [names.find(name)]))):
            raise InputError(f"The archive has no scene {name!r}, so nothing was removed. See: imgret list")
        doomed |= {scene.serial: scene for scene in found}
        forgotten += [source for source, _ in below]
    with catalogue.transaction():
        for scene in doomed.values():
            remove_scene(catalogue, scene.serial)
            catalogue.rows("DELETE FROM sources WHERE key = ?", scene.key)
        for source in forgotten:
            catalogue.rows("DELETE FROM sources WHERE source = ?", source)
    merge_segments(catalogue)
    collect_garbage(catalogue)
    return [scene.source for scene in doomed.values()]


def _at_or_below(catalogue: Catalogue, name: str) -> list[tuple[str, str | None]]:
    if not name.strip():  # an unset shell variable must not mean this folder
        return []
    path, separator = (name.rstrip("/"), "/") if is_remote(name) else (os.path.abspath(name), os.sep)
    query = "SELECT source, key FROM sources WHERE source = ? OR source BETWEEN ? AND ?"
    return catalogue.rows(query, path, path + separator, f"{path}{separator}\U0010ffff")
