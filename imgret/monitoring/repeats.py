"""Telling that a scene shows only what another of the same pass has alerted on."""

from collections.abc import Sequence

import numpy as np

from imgret.archive.scene_table import SceneRecord
from imgret.scenes.products.versions import without_level
from imgret.scenes.sensors import family_of
from imgret.search.events import Event


def is_same_observation(scene: SceneRecord, other: SceneRecord) -> bool:
    """Whether they are two levels of one product, or two exports of one pass on one grid."""
    if scene.acquisition and other.acquisition:
        return without_level(scene.acquisition) == without_level(other.acquisition)
    sensors = {family_of(one.sensor) for one in (scene, other)} - {None}
    if len(sensors) != 1 or not scene.date or scene.date != other.date:
        return False
    grid, others = scene.scene.grid, other.scene.grid
    if not (grid.on_earth and grid.crs == others.crs):
        return False
    return bool(np.array_equal(grid.map_corners(), others.map_corners()))


def is_shown_whole(event: Event, scenes: Sequence[SceneRecord]) -> bool:
    """Whether one of the scenes holds some of an event's heat, and all of its ground."""
    holders = {member.scene.serial for member in event.members}
    for scene in scenes:
        if scene.serial in holders:
            bounds = event.bounds(scene)
            if bounds.within(scene.scene.grid.box.grown(1, 1)) == bounds:
                return True
    return False
