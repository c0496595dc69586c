"""Sharing out the scenes' tiles, as jobs and as batches of jobs."""

from collections.abc import Iterable, Iterator

import numpy as np

from imgret.ingestion.deciding import Planned
from imgret.ingestion.describing import Job

# About three seconds of the network: long enough to hide the cost of a task, and short enough to
# share out evenly.
BATCH_PIXELS = 1536 * 64 * 64
# Toward the end of a run, batches shrink to this share of that, so that workers finish together.
LAST_BATCH_DIVISOR = 8
# Opening a small file costs more than describing it.
MAX_JOBS_PER_BATCH = 1024
# The blocks of most files end at a multiple of this, so that few are decoded twice.
JOB_ROWS = 1024


def jobs_of(planned: Planned) -> list[Job]:
    """A scene as strips of about one batch each."""
    origins = planned.origins
    tile = planned.frame.tile
    tiles_per_batch = max(1, BATCH_PIXELS // tile**2)
    strips = [origins]
    if len(origins) > tiles_per_batch:
        rows = origins[:, 0]
        rows_per_batch = tiles_per_batch * (rows[-1] - rows[0] + tile) / len(rows)
        height = JOB_ROWS * max(1, round(rows_per_batch / JOB_ROWS))
        strips = np.split(origins, np.flatnonzero(np.diff(rows // height)) + 1)
    opened = planned.opened
    is_whole = len(strips) == 1
    return [Job(opened.source, opened.scene, planned.frame, strip, is_whole) for strip in strips]


def batches(scenes: Iterable[Planned], workers: int) -> Iterator[list[Job]]:
    jobs = [job for scene in scenes for job in jobs_of(scene)]
    pixels_left = sum(map(_pixels, jobs))
    batch: list[Job] = []
    pixels = 0
    for job in jobs:
        batch.append(job)
        pixels += _pixels(job)
        fair_share = max(BATCH_PIXELS // LAST_BATCH_DIVISOR, pixels_left // (2 * workers))
        if pixels >= min(BATCH_PIXELS, fair_share) or len(batch) >= MAX_JOBS_PER_BATCH:
            yield batch
            pixels_left -= pixels
            batch = []
            pixels = 0
    if batch:
        yield batch


def _pixels(job: Job) -> int:
    return len(job.origins) * job.frame.tile**2
