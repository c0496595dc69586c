"""Whether an opened scene is new, changed, moved, copied or reprocessed. Nothing is written."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from imgret.archive.catalogue import Catalogue
from imgret.archive.scene_table import SceneRecord
from imgret.errors import SceneError
from imgret.geo.box import Box
from imgret.geo.tiling import Frame, crossed, frame_of, in_pixels, touching
from imgret.ingestion.describing import Failure, Opened
from imgret.io.files import fingerprint
from imgret.scenes.catalogues import Selection
from imgret.scenes.identity import address_of
from imgret.scenes.model import Scene
from imgret.tiles.settings import Settings

# Both are far above a whole Sentinel-2 product: 121 million pixels, and 7,396 tiles.
MAX_SCENE_PIXELS = 2_500_000_000
MAX_SCENE_TILES = 1_000_000


@dataclass
class Planned:
    """A scene to describe.

    Attributes:
        area: The part that is wanted, as well-known binary; None for all.
        origins: The row and column of each tile in `frame`.
        replaces: The archive's older versions of it.
        stand_ins: Other sources of the same acquisition, which get their turn if this one fails.
        renews: Whether it only describes a scene again, from the same source.
        may_repeat: What its URL held before. A server may call the same bytes a new version.
    """

    opened: Opened
    version: str
    area: bytes | None
    frame: Frame
    origins: np.ndarray
    replaces: list[SceneRecord] = field(default_factory=list)
    stand_ins: list[Opened] = field(default_factory=list)
    renews: bool = False
    may_repeat: SceneRecord | None = None


class Link(NamedTuple):
    """A source whose scene the archive already holds, under `key`."""

    opened: Opened
    key: str


@dataclass
class Decisions:
    scenes: list[Planned] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    outside: list[str] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)

    def __iadd__(self, other: "Decisions") -> Self:
        self.scenes += other.scenes
        self.links += other.links
        self.outside += other.outside
        self.failed += other.failed
        return self


def decide(
    opened: Iterable[Opened], catalogue: Catalogue | None, settings: Settings, selection: Selection
) -> Decisions:
    result = Decisions()
    by_key: dict[str, Planned] = {}
    by_acquisition: dict[str, Planned] = {}
    # The newest processing goes first, so that older ones find their place taken.
    for item in sorted(opened, key=lambda item: item.scene.processing, reverse=True):
        try:
            item = replace(item, scene=settings.admitted(item.scene))
            earlier = _last_at_address(item, catalogue)
            if earlier and earlier.stamp == item.stamp:
                item = replace(item, key=earlier.key)
            if first := by_key.get(item.key) or _newer(item, by_acquisition):
                first.stand_ins.append(item)
                continue
            decision = _decide_one(item, _versions_held(item, catalogue), settings, selection.area)
        except SceneError as error:
            result.failed.append(Failure(item.source, str(error)))
            continue
        if decision is None:
            result.outside.append(item.source)
        elif isinstance(decision, Link):
            result.links.append(decision)
        else:
            if earlier and earlier.key != item.key:
                decision.may_repeat = earlier
                # A URL such as latest.tif holds one date after another, and each of those stays.
                if earlier.date and earlier.scene.date == item.scene.date:
                    decision.replaces.append(earlier)
            result.scenes.append(decision)
            by_key[item.key] = decision
            if item.scene.acquisition:
                by_acquisition.setdefault(item.scene.acquisition, decision)
    return result


def _last_at_address(item: Opened, catalogue: Catalogue | None) -> SceneRecord | None:
    address = address_of(item.scene)
    held = catalogue.scenes.live_at(address) if catalogue and address else []
    return held[-1] if held else None


def _newer(item: Opened, by_acquisition: dict[str, Planned]) -> Planned | None:
    planned = by_acquisition.get(item.scene.acquisition)
    is_newer = planned and planned.opened.scene.processing > item.scene.processing
    return planned if is_newer else None


def _decide_one(
    item: Opened, held: list[SceneRecord], settings: Settings, asked_area: Any
) -> Planned | Link | None:
    """None if the scene lies outside the area."""
    scene = item.scene
    for record in held:
        if (record.processing or "") > scene.processing:
            return Link(item, record.key)
    version = version_of(item)
    area = _widened(asked_area, held)
    area_bytes = area and area.wkb
    for record in held:
        is_same = record.version == version or _is_copy(scene, record)
        if record.key == item.key and is_same and record.area == area_bytes and not record.damage:
            return Link(item, record.key)
    if area is None:
        _refuse_huge(scene)
    frame = frame_of(scene.grid, settings.tile_size, settings.resolution, chip=settings.chips)
    origins = origins_of(scene, frame, settings.overlap, area)
    if not len(origins):
        return None
    return Planned(
        opened=item, version=version, area=area_bytes, frame=frame, origins=origins, replaces=held
    )


def version_of(item: Opened) -> str:
    readings = [(b.index, b.unit, b.scale, b.offset, b.fill) for b in item.scene.bands]
    return fingerprint(item.digest, readings)


def _is_copy(scene: Scene, record: SceneRecord) -> bool:
    """Whether this is the same product in another place. Its files' stamps cannot tell."""
    return (
        bool(scene.acquisition)
        and record.scene.bands[0].path != scene.bands[0].path
        and (record.processing or "") == scene.processing
    )


def _versions_held(item: Opened, catalogue: Catalogue | None) -> list[SceneRecord]:
    """The archive's own version of this scene, and other processings of its acquisition."""
    if not catalogue:
        return []
    if not item.scene.acquisition:
        return catalogue.scenes.live_with_key(item.key)
    return [
        record
        for record in catalogue.scenes.live_of_acquisition(item.scene.acquisition)
        if record.key == item.key or (record.processing or "") != item.scene.processing
    ]


def _widened(area: Any, held: Sequence[SceneRecord]) -> Any:
    """Asking for another area adds to what the archive holds of a scene. None is all of it."""
    if area is None or any(record.area is None for record in held):
        return None
    import shapely

    for record in held:
        before = shapely.from_wkb(record.area)
        area = before if before.covers(area) else before.union(area)
    return area


def _refuse_huge(scene: Scene) -> None:
    grid = scene.grid
    if grid.width * grid.height > MAX_SCENE_PIXELS:
        raise SceneError(
            f"it declares {grid.width:,} x {grid.height:,} pixels, past the limit of "
            f"{MAX_SCENE_PIXELS:,}. Split it, or take a part with --bbox"
        )


def origins_of(scene: Scene, frame: Frame, overlap: float, area: Any) -> np.ndarray:
    if area is None:
        return _crossed(*frame.lattice(overlap))
    if not scene.grid.on_earth:
        raise SceneError(
            "it has no place on the Earth, so --bbox cannot apply. Ingest it without that option"
        )
    outline = in_pixels(area, scene.grid)
    if outline.is_empty:
        return np.empty((0, 2), int)
    origins = _crossed(*frame.lattice(overlap, Box(*outline.bounds)))
    return origins[touching(outline, frame, origins)]


def _crossed(rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    if len(rows) * len(cols) > MAX_SCENE_TILES:
        raise SceneError(
            f"it would make more than {MAX_SCENE_TILES:,} tiles. "
            "Split it, or take a part with --bbox"
        )
    return crossed(rows, cols)
