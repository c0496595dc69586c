"""Events: likely hot objects that lie together, in one scene or in several of one acquisition."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from imgret.archive.scene_objects import likely_objects
from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.geo.box import Box
from imgret.geo.joining import Joins
from imgret.heat.figures import Figures, combine, table_of
from imgret.scenes.sensors import family_of
from imgret.tiles.hot_objects import ObjectRecord, Place


@dataclass(frozen=True, eq=False)
class Member:
    """An object of an event. `rows` are those of the tiles that hold it, the fullest first."""

    scene: SceneRecord
    record: ObjectRecord
    rows: list[int]


@dataclass(frozen=True, eq=False)
class Event:
    """Its `members` are in order of area, the largest first."""

    members: Sequence[Member]
    figures: Figures

    @property
    def rows(self) -> list[int]:
        return list(dict.fromkeys(row for member in self.members for row in member.rows))

    @property
    def middle(self) -> Place:
        """The middle of the object that lies nearest to the centre of them all, so it is hot."""
        if len(self.members) == 1:
            return self.members[0].record.middle
        places = np.array([member.record.middle for member in self.members])
        east = (places[:, 0] - places[0, 0] + 180) % 360 * np.cos(np.radians(places[0, 1]))
        points = np.c_[east, places[:, 1]]
        areas = [max(member.record.figures.hot_area, 1) for member in self.members]
        gaps = np.linalg.norm(points - np.average(points, 0, areas), axis=1)
        return self.members[gaps.argmin()].record.middle

    @property
    def hottest(self) -> Place:
        """The hottest pixel of its largest object."""
        return self.members[0].record.hottest

    def footprint(self) -> Any:
        """Its outline in degrees, or None if it has no place on the Earth."""
        import shapely

        shapes = [member.record.footprint for member in self.members if member.record.footprint]
        return shapely.union_all(shapely.make_valid(shapely.from_wkb(shapes))) if shapes else None

    def bounds(self, scene: SceneRecord) -> Box:
        """In the pixels of one of its scenes, beyond whose edges it may reach."""
        import shapely

        points = []
        for member in self.members:
            if member.scene.serial == scene.serial:
                points.append(shapely.get_coordinates(shapely.from_wkb(member.record.outline)))
            else:
                degrees = shapely.get_coordinates(shapely.from_wkb(member.record.footprint))
                points.append(np.transpose(scene.scene.grid.to_pixels(*degrees.T)))
        stacked = np.concatenate(points)
        return Box(*stacked.min(0).tolist(), *stacked.max(0).tolist())


class Events:
    """The events of a snapshot. Those of an acquisition are made when they are first needed.

    With an `area` in degrees, only those whose heat reaches it are found.
    """

    def __init__(self, snapshot: Snapshot, area: Any = None) -> None:
        self._snapshot = snapshot
        self._area = area
        self._loaded: set[int] = set()
        self._by_row: dict[int, list[Event]] = defaultdict(list)

    def in_tiles(self, rows: np.ndarray) -> dict[Event, list[int]]:
        """The events that some tiles hold, in their order, each with those of them that hold it.

        Events that first show in the same tile are in order of area.
        """
        tiles = self._snapshot.tiles(rows)
        is_hot = tiles["hot_pixels"] > 0
        self._load(set(tiles["scene"][is_hot].tolist()) - self._loaded)
        found = defaultdict(list)
        for row in rows[is_hot].tolist():
            for event in self._by_row[row]:
                found[event].append(row)
        return found

    def _load(self, serials: set[int]) -> None:
        if not serials:
            return
        snapshot = self._snapshot
        scenes = {scene.serial: scene for scene in snapshot.scenes_of(sorted(serials))}
        wanted = {acquisition_of(scene) for scene in scenes.values()}
        for peer in snapshot.scenes_on({scene.date for scene in scenes.values() if scene.date}):
            if acquisition_of(peer) in wanted:
                scenes[peer.serial] = peer
        self._loaded |= scenes.keys()

        by_acquisition: dict[object, list[Member]] = defaultdict(list)
        for serial, objects in likely_objects(snapshot, list(scenes.values())).items():
            scene = scenes[serial]
            start = snapshot.first_row_of(serial)
            by_acquisition[acquisition_of(scene)] += [
                Member(scene, record, [start + position for position in record.tiles])
                for record in objects
            ]
        groups = [group for members in by_acquisition.values() for group in _joined(members)]
        groups = list(filter(self._reaches_area, groups))
        for event in sorted(_measured(groups), key=lambda event: -event.figures.hot_area):
            for row in event.rows:
                self._by_row[row].append(event)

    def _reaches_area(self, members: Sequence[Member]) -> bool:
        if self._area is None:
            return True
        import shapely

        shapes = shapely.from_wkb([member.record.footprint for member in members])
        return bool(shapely.intersects(self._area, shapes).any())


def acquisition_of(scene: SceneRecord) -> object:
    """What the scenes of one pass share. A scene without a date is alone."""
    return (scene.date, family_of(scene.sensor)) if scene.date else scene.serial


def _joined(members: Sequence[Member]) -> Iterable[list[Member]]:
    """The objects of one acquisition, by event."""
    joins = Joins(len(members))
    firsts: dict[tuple[int, int | None], int] = {}
    for index, member in enumerate(members):
        joins.join(index, firsts.setdefault((member.scene.serial, member.record.event), index))
    if members[0].scene.serial != members[-1].scene.serial:
        from imgret.search.overlaps import pairs_across_scenes

        serials = [member.scene.serial for member in members]
        for one, other in pairs_across_scenes([member.record for member in members], serials):
            joins.join(one, other)
    groups = defaultdict(list)
    for index, member in enumerate(members):
        groups[joins.group_of(index)].append(member)
    return groups.values()


def _measured(groups: Sequence[list[Member]]) -> list[Event]:
    parts = []
    for members in groups:
        members.sort(key=lambda member: -member.record.figures.hot_area)
        parts += _counted_once(members)
    owners = np.repeat(np.arange(len(groups)), [len(members) for members in groups])
    figures = combine(table_of(parts), owners, len(groups)).tolist()
    return [Event(members, Figures(*whole)) for members, whole in zip(groups, figures, strict=True)]


def _counted_once(members: Sequence[Member]) -> list[Figures]:
    """The figures of each object, less what an overlapping scene has shown already."""
    figures = [member.record.figures for member in members]
    serials = [member.scene.serial for member in members]
    if len(set(serials)) == 1:
        return figures
    from imgret.search.overlaps import unseen_shares

    pixel_areas = [one.hot_area / one.hot_pixels for one in figures if one.hot_pixels]
    metres = math.sqrt(max(pixel_areas, default=0))
    shares = unseen_shares([member.record for member in members], serials, metres)
    return [one.part(share, share) for one, share in zip(figures, shares, strict=True)]
