"""Cutting the tiles of a batch of jobs, and running the network over them in full batches."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from imgret.geo.tiling import Frame
from imgret.heat.seams import Findings
from imgret.scenes.pixels import open_pixels
from imgret.tiles.cells import cells_of_tiles
from imgret.tiles.cutting import batch_size, cut_tiles, locate
from imgret.tiles.heat import SceneHeat
from imgret.tiles.hot_objects import ObjectRecord
from imgret.tiles.record import TILE
from imgret.tiles.settings import CELLS, Settings

if TYPE_CHECKING:
    from imgret.ingestion.describing import Job


@dataclass
class Pooled:
    """A job whose tiles have been cut. Their descriptors and cells come as the pool finds time."""

    frame: Frame
    tiles: np.ndarray = field(default_factory=lambda: np.empty(0, TILE))
    objects: Sequence[ObjectRecord] = ()
    findings: Sequence[Findings] = ()
    descriptors: list[np.ndarray] = field(default_factory=list)
    early_maps: list[np.ndarray] = field(default_factory=list)
    gaps: dict[int, np.ndarray] = field(default_factory=dict)
    records: np.ndarray = field(default_factory=lambda: np.empty(0))

    def finish(self, settings: Settings) -> None:
        """Once all its tiles are described. It lets go of their maps, which are large."""
        self.records = np.empty(len(self.tiles), settings.record_type)
        if not len(self.tiles):
            return
        descriptors = _joined(self.descriptors)
        self.records[list(descriptors.dtype.names or ())] = descriptors
        if settings.has_cells and (mapper := settings.extractor().mapper):
            origins = np.stack([self.tiles["row"], self.tiles["col"]], 1)
            cells = cells_of_tiles(mapper, self.frame, origins, self.early_maps, self.gaps)
            self.records[CELLS] = cells
        self.descriptors, self.early_maps, self.gaps = [], [], {}


class TilePool:
    """The tiles of small jobs wait for each other, so that the network runs on full batches."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        settings.extractor()  # a model that cannot be loaded fails the run, and not one scene
        self._waiting: list[tuple[Pooled, np.ndarray]] = []
        self._waiting_tiles = 0
        self._wholly_cut: list[Pooled] = []

    def add(self, job: "Job") -> Pooled:
        pooled = Pooled(job.frame)
        parts = []
        count = 0
        heat = SceneHeat(job.scene, job.frame, self._settings)
        findings: list[Findings] = []
        with open_pixels(job.scene, self._settings.ranges) as read:
            for cut in cut_tiles(read, heat, job.origins, findings):
                if cut.known is not None:
                    partial = np.flatnonzero(~cut.known.all((1, 2))).tolist()
                    pooled.gaps |= {count + index: ~cut.known[index] for index in partial}
                parts.append(cut.tiles)
                count += len(cut.tiles)
                self._queue(pooled, cut.pixels)
        if parts:
            pooled.tiles = _joined(parts)
        locate(pooled.tiles, job.scene.grid, job.frame)
        if job.is_whole:
            pooled.objects = heat.records(heat.measure(findings, pooled.tiles))
        else:
            pooled.findings = findings
        self._wholly_cut.append(pooled)
        return pooled

    def _queue(self, pooled: Pooled, pixels: np.ndarray) -> None:
        self._waiting.append((pooled, pixels))
        self._waiting_tiles += len(pixels)
        if self._waiting_tiles >= batch_size(self._settings):
            self.flush()

    def flush(self) -> None:
        """Describe all that waits, and finish the jobs that have no more tiles to come."""
        if self._waiting:
            self._describe()
        for pooled in self._wholly_cut:
            pooled.finish(self._settings)
        self._wholly_cut = []

    def _describe(self) -> None:
        descriptors, early_maps = self._settings.describe(_joined([p for _, p in self._waiting]))
        span = slice(0, 0)
        for pooled, pixels in self._waiting:
            span = slice(span.stop, span.stop + len(pixels))
            pooled.descriptors.append(descriptors[span])
            if self._settings.has_cells and early_maps is not None:
                pooled.early_maps += list(early_maps[span])
        self._waiting = []
        self._waiting_tiles = 0


def _joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, dtype=parts[0].dtype)
