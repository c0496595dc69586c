"""What a worker does: open products and describe tiles. It never touches the archive."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from imgret.errors import SceneError
from imgret.features.descriptors import record_type
from imgret.geo.tiling import Frame
from imgret.heat.seams import Findings
from imgret.io.remote import is_remote
from imgret.scenes import gdal
from imgret.scenes.discovery import open_unsettled
from imgret.scenes.given import Calibration
from imgret.scenes.identity import identify
from imgret.scenes.model import Product, Scene, SeveralScenesError
from imgret.scenes.pixels import open_pixels
from imgret.tiles.cutting import batch_size, cut_tiles, locate
from imgret.tiles.heat import SceneHeat
from imgret.tiles.hot_objects import ObjectRecord
from imgret.tiles.record import TILE
from imgret.tiles.settings import Settings

# GDAL retries a refused request, but not a connection that drops in the middle of an answer.
REMOTE_ATTEMPTS = 4

Result = TypeVar("Result")


@dataclass(frozen=True)
class Failure:
    """A source that could not be ingested, and why."""

    source: str
    reason: str


@dataclass(frozen=True)
class Opened:
    """A product whose headers have been read. The rest is its `Identity`."""

    source: str
    scene: Scene
    key: str
    digest: str
    stamp: str


@dataclass(frozen=True)
class Several:
    """A file that holds several images, which are to be opened one by one."""

    source: str
    products: Sequence[Product]


@dataclass(frozen=True)
class Job:
    """Some of a scene's tiles. A large scene is several jobs, so that it too uses every core."""

    source: str
    scene: Scene
    frame: Frame
    origins: np.ndarray
    is_whole: bool

    @property
    def files(self) -> list[str]:
        return [band.path for band in self.scene.bands]


@dataclass(frozen=True)
class Described:
    """What came of a job.

    Attributes:
        objects: Those of a job that is a whole scene, whose `tiles` have their heat too.
        findings: What any other job saw of its scene's heat.
    """

    tiles: np.ndarray
    descriptors: np.ndarray
    objects: Sequence[ObjectRecord] = ()
    findings: Sequence[Findings] = ()


def uses_network(item: Product | Job) -> bool:
    return any(map(is_remote, item.files))


def open_batch(given: Calibration, products: Sequence[Product]) -> list[Opened | Several | Failure]:
    """Read each product's headers. A scaling that has to be guessed is not settled yet."""

    def open_one(product: Product) -> Opened | Several:
        try:
            scene = open_unsettled(product, given)
        except SeveralScenesError as error:
            return Several(product.source, error.products)
        return Opened(product.source, scene, *identify(product, scene))

    with gdal.reading([], sidecars=True):
        return [_attempt(open_one, product) for product in products]


def describe_batch(settings: Settings, jobs: Sequence[Job]) -> list[Described | Failure]:
    """Cut each job's tiles, and extract their descriptors."""
    pool = _Pool(settings)
    with gdal.reading([], sidecars=False):
        outcomes = [_attempt(pool.add, job) for job in jobs]
    descriptors = pool.finish()
    return [
        outcome
        if isinstance(outcome, Failure)
        else Described(outcome.tiles, descriptors[outcome.span], outcome.objects, outcome.findings)
        for outcome in outcomes
    ]


@dataclass(frozen=True)
class _Pooled:
    """A job's tiles, and where their descriptors will be in what `_Pool.finish` returns."""

    tiles: np.ndarray
    span: slice
    objects: Sequence[ObjectRecord] = ()
    findings: Sequence[Findings] = ()


class _Pool:
    """The tiles of small jobs wait for each other, so that the network runs on full batches."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._extractor = settings.extractor()
        self._waiting: list[np.ndarray] = []
        self._descriptors = [np.empty(0, record_type(settings.blocks))]
        self._taken = 0
        self._described = 0

    def add(self, job: Job) -> _Pooled:
        first = self._taken
        parts = []
        heat = SceneHeat(job.scene, job.frame, self._settings)
        findings: list[Findings] = []
        with open_pixels(job.scene, self._settings.ranges) as read:
            for cut in cut_tiles(read, heat, job.origins, findings):
                parts.append(cut.tiles)
                self._waiting.append(cut.pixels)
                self._taken += len(cut.tiles)
                if self._taken - self._described >= batch_size(self._settings):
                    self._describe()
        tiles = _joined(parts) if parts else np.empty(0, TILE)
        locate(tiles, job.scene.grid, job.frame)
        span = slice(first, self._taken)
        if job.is_whole:
            return _Pooled(tiles, span, objects=heat.records(heat.measure(findings, tiles)))
        return _Pooled(tiles, span, findings=findings)

    def finish(self) -> np.ndarray:
        if self._waiting:
            self._describe()
        return np.concatenate(self._descriptors)

    def _describe(self) -> None:
        pixels = _joined(self._waiting)
        self._descriptors.append(self._extractor.describe(pixels, self._settings.blocks))
        self._waiting = []
        self._described = self._taken


def _joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, dtype=parts[0].dtype)


def _attempt(work: Callable[[Any], Result], item: Product | Job) -> Result | Failure:
    for _ in range(REMOTE_ATTEMPTS if uses_network(item) else 1):
        try:
            return work(item)
        except (SceneError, OSError) as error:
            reason = str(error)
        except MemoryError:
            reason = "it needs more memory than there is. Split it, or use fewer --workers"
    return Failure(item.source, reason)
