"""What a worker does: open products and describe tiles. It never touches the archive."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from imgret.errors import SceneError
from imgret.geo.tiling import Frame
from imgret.heat.seams import Findings
from imgret.ingestion.tile_pool import TilePool
from imgret.io.remote import is_remote
from imgret.scenes import gdal
from imgret.scenes.discovery import open_unsettled
from imgret.scenes.given import Calibration
from imgret.scenes.identity import identify
from imgret.scenes.model import Product, Scene, SeveralScenesError
from imgret.tiles.hot_objects import ObjectRecord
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
    pool = TilePool(settings)
    with gdal.reading([], sidecars=False):
        outcomes = [_attempt(pool.add, job) for job in jobs]
    pool.flush()
    return [
        outcome
        if isinstance(outcome, Failure)
        else Described(outcome.tiles, outcome.records, outcome.objects, outcome.findings)
        for outcome in outcomes
    ]


def _attempt(work: Callable[[Any], Result], item: Product | Job) -> Result | Failure:
    for _ in range(REMOTE_ATTEMPTS if uses_network(item) else 1):
        try:
            return work(item)
        except (SceneError, OSError) as error:
            reason = str(error)
        except MemoryError:
            reason = "it needs more memory than there is. Split it, or use fewer --workers"
    return Failure(item.source, reason)
