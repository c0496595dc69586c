"""Removing scenes by what the user calls them."""

import os
from collections.abc import Sequence

from imgret.archive.catalogue import Catalogue
from imgret.archive.merging import merge_segments
from imgret.archive.names import SceneNames
from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.archive.source_table import SourceRecord
from imgret.archive.spots import update_spots
from imgret.archive.writer import collect_garbage
from imgret.errors import InputError
from imgret.io.remote import is_remote, unsigned


def remove_scenes(catalogue: Catalogue, wanted: Sequence[str]) -> list[str]:
    """Remove all or none, and return their sources. Needs the writer's lock.

    Failed sources at or below a path are forgotten too.
    """
    names = SceneNames(Snapshot(catalogue))
    scenes: dict[int, SceneRecord] = {}
    sources: list[SourceRecord] = []
    for name in wanted:
        # A URL may have held several observations in turn, under any signature.
        at_url = catalogue.scenes.live_at(unsigned(name))
        scenes |= {scene.serial: scene for scene in at_url}
        if (below := _at_or_below(catalogue, name)) or at_url:
            sources += below
            for source in below:
                scenes |= {s.serial: s for s in catalogue.scenes.live_with_key(source.key)}
        elif not is_remote(name) and (scene := names.find(name, exactly=True)):
            scenes[scene.serial] = scene
        else:
            raise InputError(
                f"The archive has no scene {name!r}, so nothing was removed. See: imgret list"
            )
    with catalogue.transaction():
        for scene in scenes.values():
            catalogue.remove_scene(scene)
        for source in sources:
            catalogue.sources.forget(source.source)
    update_spots(catalogue)
    merge_segments(catalogue)
    collect_garbage(catalogue)
    return [scene.source for scene in scenes.values()]


def _at_or_below(catalogue: Catalogue, name: str) -> list[SourceRecord]:
    if not name.strip():  # an unset shell variable must not mean this folder
        return []
    place, separator = (
        (name.rstrip("/"), "/") if is_remote(name) else (os.path.abspath(name), os.sep)
    )
    # The images of one file, and the items of one list, follow its path after a "#".
    parts = catalogue.sources.at_or_below(place, "#")
    parts = [one for one in parts if one.source != place and not os.path.exists(one.source)]
    parts = [one for one in parts if separator not in one.source.removeprefix(place)]
    return [*catalogue.sources.at_or_below(place, separator), *parts]
