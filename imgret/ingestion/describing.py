"""What a worker does: open products and describe tiles. It never touches the archive."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from imgret.errors import SceneError
from imgret.features.descriptors import record_type
from imgret.features.extractor import Extractor
from imgret.geo.tiling import Frame
from imgret.io.remote import is_remote
from imgret.scenes import gdal
from imgret.scenes.discovery import open_scene
from imgret.scenes.identity import identify
from imgret.scenes.model import Calibration, Product, Scene
from imgret.scenes.pixels import open_pixels
from imgret.tiles.cutting import batch_size, cut_tiles, locate
from imgret.tiles.record import TILE
from imgret.tiles.settings import Settings

# GDAL retries a refused request, but not a connection that drops in the middle of an answer.
REMOTE_ATTEMPTS = 4

Result = TypeVar("Result")


@dataclass(frozen=True)
class Failure:
    source: str
    reason: str


@dataclass(frozen=True)
class Opened:
    source: str
    scene: Scene
    key: str
    digest: str


@dataclass(frozen=True)
class Job:
    """Some of a scene's tiles. A large scene is several jobs, so that it too uses every core."""

    source: str
    scene: Scene
    frame: Frame
    origins: np.ndarray


@dataclass(frozen=True)
class Described:
    tiles: np.ndarray
    descriptors: np.ndarray


def open_batch(given: Calibration, products: Sequence[Product]) -> list[Opened | Failure]:
    def open_one(product: Product) -> Opened:
        scene = open_scene(product, given)
        return Opened(product.source, scene, *identify(product, scene))

    with gdal.reading([], sidecars=True):
        return [_attempt(open_one, product, product.files) for product in products]


def describe_batch(settings: Settings, jobs: Sequence[Job]) -> list[Described | Failure]:
    pool = _Pool(settings, settings.extractor())
    with gdal.reading([], sidecars=False):
        outcomes = [_attempt(pool.add, job, [band.path for band in job.scene.bands]) for job in jobs]
    descriptors = pool.finish()
    return [o if isinstance(o, Failure) else Described(o[0], descriptors[o[1]]) for o in outcomes]


@dataclass
class _Pool:
    """The tiles of small jobs wait for each other, so that the network always runs on full batches."""

    settings: Settings
    extractor: Extractor
    waiting: list[np.ndarray] = field(default_factory=list)
    records: list[np.ndarray] = field(default_factory=list)
    taken: int = 0
    described: int = 0

    def add(self, job: Job) -> tuple[np.ndarray, slice]:
        """A job's tiles, and where their descriptors will be in what `finish` returns."""
        first, parts = self.taken, []
        with open_pixels(job.scene, self.settings.ranges) as read:
            for cut in cut_tiles(read, job.scene, job.frame, job.origins, self.settings):
                parts.append(cut.tiles)
                self.waiting.append(cut.pixels)
                self.taken += len(cut.tiles)
                if self.taken - self.described >= batch_size(self.settings):
                    self._describe()
        tiles = parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, TILE), *parts], dtype=TILE)
        locate(tiles, job.scene.grid, job.frame)
        return tiles, slice(first, self.taken)

    def finish(self) -> np.ndarray:
        if self.waiting:
            self._describe()
        return np.concatenate([np.empty(0, record_type(self.settings.blocks)), *self.records])

    def _describe(self) -> None:
        pixels = np.concatenate(self.waiting) if len(self.waiting) > 1 else self.waiting[0]
        self.records.append(self.extractor.describe(pixels, self.settings.blocks))
        self.waiting, self.described = [], self.taken


def _attempt(work: Callable[[Any], Result], item: Product | Job, paths: Sequence[str]) -> Result | Failure:
    for _ in range(REMOTE_ATTEMPTS if any(map(is_remote, paths)) else 1):
        try:
            return work(item)
        except (SceneError, OSError) as error:
            reason = str(error)
        except MemoryError:
            reason = "it needs more memory than there is. Split it, or use fewer --workers"
    return Failure(item.source, reason)
