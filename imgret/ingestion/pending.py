"""What waits for the next commit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from imgret.archive.catalogue import Catalogue
from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.ingestion.deciding import Decisions, Link, Planned
from imgret.ingestion.describing import Described, Failure
from imgret.tiles.cells import without_cells
from imgret.tiles.heat import SceneHeat
from imgret.tiles.hot_objects import ObjectRecord
from imgret.tiles.settings import Settings


@dataclass(frozen=True)
class Finished:
    """A scene whose every job is done. Its descriptors are in one part for each job."""

    planned: Planned
    tiles: np.ndarray
    descriptors: list[np.ndarray]
    objects: Sequence[ObjectRecord]

    @classmethod
    def of(cls, planned: Planned, parts: Sequence[Described], settings: Settings) -> "Finished":
        """Join the jobs of a scene. Heat is measured over all, since an object may span them."""
        descriptors = [part.descriptors for part in parts]
        if len(parts) == 1:
            return cls(planned, parts[0].tiles, descriptors, parts[0].objects)
        tiles = np.concatenate([part.tiles for part in parts])
        heat = SceneHeat(planned.opened.scene, planned.frame, settings)
        findings = [window for part in parts for window in part.findings]
        return cls(planned, tiles, descriptors, heat.records(heat.measure(findings, tiles)))

    @property
    def count(self) -> int:
        return len(self.tiles)

    def repeats(self, record: SceneRecord, catalogue: Catalogue) -> bool:
        """Whether a scene of the archive has the same date, place and pixels."""
        scene = self.planned.opened.scene
        if record.damage or (record.scene.date, record.scene.grid) != (scene.date, scene.grid):
            return False
        snapshot = Snapshot(catalogue)
        stored = snapshot.descriptors(snapshot.rows_of(record.serial))
        return stored.tobytes() == without_cells(np.concatenate(self.descriptors)).tobytes()


class Pending:
    def __init__(self) -> None:
        self.scenes: list[Finished] = []
        self.links: list[Link] = []
        self.outside: list[str] = []
        self.failed: list[Failure] = []
        self.tiles = 0

    def __bool__(self) -> bool:
        return bool(self.scenes or self.links or self.outside or self.failed)

    def __repr__(self) -> str:
        return f"{len(self.scenes):,} scenes, {self.tiles:,} tiles"

    def add(self, scene: Finished) -> None:
        self.scenes.append(scene)
        self.tiles += scene.count

    def add_undescribed(self, decisions: Decisions) -> None:
        """The sources that are only to be noted."""
        self.links += decisions.links
        self.outside += decisions.outside
        self.failed += decisions.failed
