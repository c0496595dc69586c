"""Deciding what is new, changed, moved, copied or reprocessed. Nothing is written here."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from imgret.archive.catalogue import Catalogue, SceneRecord
from imgret.errors import SceneError
from imgret.geo.tiling import Frame, crossed, frame_of, in_pixels, touching
from imgret.ingestion.describing import Failure, Job, Opened
from imgret.io.files import fingerprint
from imgret.scenes.catalogues import Selection
from imgret.scenes.model import Calibration, Product, Scene
from imgret.tiles.settings import Settings

MAX_SCENE_PIXELS = 2_500_000_000
MAX_SCENE_TILES = 1_000_000
# About three seconds of the network: long enough to hide the cost of a task, short enough to share out evenly.
BATCH_PIXELS = 1536 * 64 * 64
JOB_ROWS = 1024
FILES_PER_BATCH = 256


@dataclass(frozen=True)
class Request:
    """What a run asks of every source, as it is recorded beside each."""

    calibration: str | None
    selection: str | None

    @classmethod
    def of(cls, given: Calibration, selection: Selection) -> "Request":
        numbers = (given.bands, given.scale, given.offset)
        limits = (selection.area and selection.area.wkb, selection.after, selection.before)
        return cls(fingerprint(numbers) if given.overrides else None, fingerprint(limits) if any(limits) else None)


@dataclass
class Planned:
    """A scene to describe. `stand_ins` hold the same acquisition, and get their turn if this one fails."""

    opened: Opened
    version: str
    area: bytes | None
    frame: Frame
    origins: np.ndarray
    replaces: list[int]
    stand_ins: list[Opened] = field(default_factory=list)

    def jobs(self) -> list[Job]:
        """Split every 1024 rows or so, where the blocks of most files end, so that few are decoded twice."""
        parts, share = [self.origins], max(1, BATCH_PIXELS // self.frame.tile**2)
        if len(self.origins) > share:
            rows = self.origins[:, 0]
            height = JOB_ROWS * max(1, round(share * (rows[-1] - rows[0] + self.frame.tile) / len(rows) / JOB_ROWS))
            parts = np.split(self.origins, np.flatnonzero(np.diff(rows // height)) + 1)
        return [Job(self.opened.source, self.opened.scene, self.frame, part) for part in parts]


@dataclass
class Plan:
    scenes: list[Planned] = field(default_factory=list)
    # Sources whose scene the archive already holds, with that scene's key.
    links: list[tuple[Opened, str]] = field(default_factory=list)
    outside: list[str] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)


def sift(
    products: Sequence[Product], catalogue: Catalogue | None, request: Request
) -> tuple[list[Product], list[Failure]]:
    """The products that need a look, and the failures that are not yet due for another try. No file is opened."""
    due, resting = [], []
    for product in products:
        query = "SELECT stamp, calibration, selection, reason, retry_at FROM sources WHERE source = ?"
        known = catalogue.rows(query, product.source) if catalogue else []
        stamp, calibration, selection, reason, retry_at = known[0] if known else [None] * 5
        if (
            product.problem
            or stamp != product.stamp
            or selection != request.selection
            or request.calibration not in (None, calibration)
        ):
            due.append(product)
        elif reason and (retry_at or 0) > time.time():
            resting.append(Failure(product.source, reason))
        elif reason:
            due.append(product)
    return due, resting


def plan(opened: Iterable[Opened], catalogue: Catalogue | None, settings: Settings, selection: Selection) -> Plan:
    result = Plan()
    by_key: dict[str, Planned] = {}
    by_acquisition: dict[str, Planned] = {}
    # The newest processing goes first, so that older ones find their place taken.
    for item in sorted(opened, key=lambda item: item.scene.processing, reverse=True):
        try:
            item = replace(item, scene=settings.admitted(item.scene))
            newer = by_acquisition.get(item.scene.acquisition)
            if twin := by_key.get(item.key) or (
                newer if newer and newer.opened.scene.processing > item.scene.processing else None
            ):
                twin.stand_ins.append(item)
            elif planned := _plan_scene(item, catalogue, settings, selection, result):
                result.scenes.append(planned)
                by_key[item.key] = planned
                if item.scene.acquisition:
                    by_acquisition.setdefault(item.scene.acquisition, planned)
        except SceneError as error:
            result.failed.append(Failure(item.source, str(error)))
    return result


def _plan_scene(
    item: Opened, catalogue: Catalogue | None, settings: Settings, selection: Selection, result: Plan
) -> Planned | None:
    scene = item.scene
    version = fingerprint(
        item.digest, [(band.index, band.unit, band.scale, band.offset, band.fill) for band in scene.bands]
    )
    rivals = _rivals(item, catalogue)
    if newer := [rival for rival in rivals if (rival.processing or "") > scene.processing]:
        result.links.append((item, newer[0].key))
        return None
    same = next((rival for rival in rivals if rival.key == item.key), None)
    area = _widened(selection.area, rivals)
    is_copy = (
        same
        and scene.acquisition
        and same.scene.bands[0].path != scene.bands[0].path
        and (same.processing or "") == scene.processing
    )
    if same and (same.version == version or is_copy) and same.area == (area and area.wkb):
        result.links.append((item, same.key))
        return None
    if scene.grid.width * scene.grid.height > MAX_SCENE_PIXELS and area is None:
        raise SceneError(
            f"it declares {scene.grid.width:,} x {scene.grid.height:,} pixels, past the limit of {MAX_SCENE_PIXELS:,}. "
            "Split it, or take a part with --bbox"
        )
    frame = frame_of(scene.grid, settings.tile_size, settings.resolution, chip=settings.chips)
    origins = _origins(scene, frame, settings.overlap, area)
    if not len(origins):
        result.outside.append(item.source)
        return None
    return Planned(item, version, area and area.wkb, frame, origins, [rival.serial for rival in rivals])


def _rivals(item: Opened, catalogue: Catalogue | None) -> list[SceneRecord]:
    """The archive's own version of this scene, and other processings of its acquisition."""
    if not catalogue:
        return []
    if not item.scene.acquisition:
        return catalogue.live_scenes("key = ?", item.key)
    scenes = catalogue.live_scenes("acquisition = ?", item.scene.acquisition)
    return [scene for scene in scenes if scene.key == item.key or (scene.processing or "") != item.scene.processing]


def _widened(area: Any, rivals: Sequence[SceneRecord]) -> Any:
    """Asking for another area adds to what the archive holds of a scene. None is the whole scene."""
    if area is None or any(rival.area is None for rival in rivals):
        return None
    import shapely

    for rival in rivals:
        held = shapely.from_wkb(rival.area)
        area = held if held.covers(area) else held.union(area)
    return area


def _origins(scene: Scene, frame: Frame, overlap: float, area: Any) -> np.ndarray:
    if area is not None and not scene.grid.on_earth:
        raise SceneError("it has no place on the Earth, so --bbox cannot apply. Ingest it without that option")
    outline = None if area is None else in_pixels(area, scene.grid)
    if outline is not None and outline.is_empty:
        return np.empty((0, 2), int)
    rows, cols = frame.lattice(overlap, outline and outline.bounds)
    if len(rows) * len(cols) > MAX_SCENE_TILES:
        raise SceneError(f"it would make more than {MAX_SCENE_TILES:,} tiles. Split it, or take a part with --bbox")
    origins = crossed(rows, cols)
    return origins if outline is None else origins[touching(outline, frame, origins)]


def batches(scenes: Iterable[Planned], workers: int) -> Iterator[list[Job]]:
    jobs = [job for scene in scenes for job in scene.jobs()]
    sizes = [len(job.origins) * job.frame.tile**2 for job in jobs]
    left, pixels = sum(sizes), 0
    batch: list[Job] = []
    for job, size in zip(jobs, sizes, strict=True):
        batch.append(job)
        pixels += size
        # Batches shrink toward the end of the run, so that the workers finish together.
        if (
            pixels >= min(BATCH_PIXELS, max(BATCH_PIXELS // 8, left // (2 * workers)))
            or len(batch) >= 4 * FILES_PER_BATCH
        ):
            yield batch
            batch, left, pixels = [], left - pixels, 0
    if batch:
        yield batch
