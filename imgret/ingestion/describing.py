"""What a worker does: open products and describe tiles. It never touches the archive."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from imgret.archive.settings import TILE, Settings
from imgret.errors import ModelError, SceneError
from imgret.features.descriptors import VERSION, record_type
from imgret.features.extractor import Extractor, load_extractor, model_digest
from imgret.ingestion.cutting import batch_size, cut_tiles, locate
from imgret.scenes.model import Calibration, Product, Scene
from imgret.scenes.pixels import open_pixels
from imgret.scenes.remote import is_remote
from imgret.tiling import Frame

# GDAL retries a refused request, but not a connection that drops in the middle of an answer.
REMOTE_ATTEMPTS = 4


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


def extractor_of(settings: Settings) -> Extractor:
    if settings.descriptor_version != VERSION or model_digest(settings.features) != settings.model_digest:
        raise ModelError(
            f"The features {settings.features} have changed since the archive was made. Restore them, or ingest anew."
        )
    return load_extractor(settings.features, settings.bands, settings.weights)


def open_batch(given: Calibration, products: Sequence[Product]) -> list[Opened | Failure]:
    from imgret.scenes.discovery import open_scene
    from imgret.scenes.identity import identify

    results: list[Opened | Failure] = []
    for product in products:
        for attempts_left in reversed(range(_attempts(product.files))):
            try:
                scene = open_scene(product, given)
                results.append(Opened(product.source, scene, *identify(product, scene)))
                break
            except (SceneError, OSError, MemoryError) as error:
                if not attempts_left:
                    results.append(Failure(product.source, _reason(error)))
    return results


def describe_batch(settings: Settings, jobs: Sequence[Job]) -> list[Described | Failure]:
    """The tiles of small jobs are pooled, so that the network always runs on full batches."""
    extractor, size = extractor_of(settings), batch_size(settings)
    waiting: list[np.ndarray] = []
    records = [np.empty(0, record_type(settings.blocks))]
    outcomes: list[tuple[int, np.ndarray] | Failure] = []
    count = 0

    def describe(at_least: int) -> None:
        if waiting and sum(map(len, waiting)) >= at_least:
            records.append(
                extractor.describe(np.concatenate(waiting) if len(waiting) > 1 else waiting[0], settings.blocks)
            )
            waiting.clear()

    for job in jobs:
        for attempts_left in reversed(range(_attempts([band.path for band in job.scene.bands]))):
            first, parts = count, []
            try:
                with open_pixels(job.scene, settings.ranges) as read:
                    for cut in cut_tiles(read, job.scene, job.frame, job.origins, settings):
                        parts.append(cut.tiles)
                        waiting.append(cut.pixels)
                        count += len(cut.tiles)
                        describe(size)
                tiles = parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, TILE), *parts], dtype=TILE)
                locate(tiles, job.scene.grid, job.frame)
                outcomes.append((first, tiles))
                break
            except (SceneError, MemoryError) as error:
                if not attempts_left:
                    outcomes.append(Failure(job.source, _reason(error)))
    describe(1)
    descriptors = np.concatenate(records)
    return [o if isinstance(o, Failure) else Described(o[1], descriptors[o[0] : o[0] + len(o[1])]) for o in outcomes]


def _attempts(paths: Sequence[str]) -> int:
    return REMOTE_ATTEMPTS if any(map(is_remote, paths)) else 1


def _reason(error: Exception) -> str:
    return (
        "it needs more memory than there is. Split it, or use fewer --workers"
        if isinstance(error, MemoryError)
        else str(error)
    )
