"""What a worker does: open products and describe tiles. It never touches the archive."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from imgret.errors import SceneError
from imgret.geo.tiling import Frame
from imgret.heat.seams import Findings
from imgret.io.remote import is_remote
from imgret.scenes import gdal
from imgret.scenes.discovery import open_unsettled
from imgret.scenes.given import Calibration
from imgret.scenes.identity import identify
from imgret.scenes.model import Product, Scene, SeveralScenesError
from imgret.scenes.pixels import open_pixels
from imgret.tiles.cells import cells_of_tiles
from imgret.tiles.cutting import batch_size, cut_tiles, locate
from imgret.tiles.heat import SceneHeat
from imgret.tiles.hot_objects import ObjectRecord
from imgret.tiles.record import TILE
from imgret.tiles.settings import CELLS, Settings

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
    pool.flush()
    return [
        outcome if isinstance(outcome, Failure) else outcome.described() for outcome in outcomes
    ]


@dataclass
class _Pooled:
    """A job whose tiles have been cut. Their descriptors and cells come as the pool finds time."""

    frame: Frame
    tiles: np.ndarray = field(default_factory=lambda: np.empty(0, TILE))
    objects: Sequence[ObjectRecord] = ()
    findings: Sequence[Findings] = ()
    descriptors: list[np.ndarray] = field(default_factory=list)
    early_maps: list[np.ndarray] = field(default_factory=list)
    gaps: dict[int, np.ndarray] = field(default_factory=dict)
    records: np.ndarray | None = None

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

    def described(self) -> Described:
        assert self.records is not None
        return Described(self.tiles, self.records, self.objects, self.findings)


class _Pool:
    """The tiles of small jobs wait for each other, so that the network runs on full batches."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        settings.extractor()  # a model that cannot be loaded fails the run, and not one scene
        self._waiting: list[tuple[_Pooled, np.ndarray]] = []
        self._waiting_tiles = 0
        self._wholly_cut: list[_Pooled] = []

    def add(self, job: Job) -> _Pooled:
        pooled = _Pooled(job.frame)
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

    def _queue(self, pooled: _Pooled, pixels: np.ndarray) -> None:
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


def _attempt(work: Callable[[Any], Result], item: Product | Job) -> Result | Failure:
    for _ in range(REMOTE_ATTEMPTS if uses_network(item) else 1):
        try:
            return work(item)
        except (SceneError, OSError) as error:
            reason = str(error)
        except MemoryError:
            reason = "it needs more memory than there is. Split it, or use fewer --workers"
    return Failure(item.source, reason)
