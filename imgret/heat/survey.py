"""Everything measured of a window's regions, before any of them is judged."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from imgret.heat.background import Background, measure_background
from imgret.heat.candidates import reach_of
from imgret.heat.excess import Excess, body_excess, fringe_excess
from imgret.heat.regions import Regions, find_regions
from imgret.heat.saturation import Saturation, find_saturation
from imgret.heat.surroundings import Surroundings, surroundings_of
from imgret.scenes.infrared import Infrared

# Regions are measured this many at a time, so that their rings stay in the processor's cache.
BATCH = 256


@dataclass(frozen=True, eq=False)
class Survey:
    """A batch of regions. `rows` and `cols` place their pixels in the window."""

    rows: np.ndarray
    cols: np.ndarray
    around: Surroundings
    ground: Background
    saturation: Saturation
    body: Excess
    fringe: Excess


def survey_regions(infrared: Infrared, seeds: np.ndarray, metres: float) -> Iterator[Survey]:
    """The regions that grow from some seeds of a window, in the order of their first pixels."""
    if not seeds.any():
        return
    rows, cols = (reach_of(np.flatnonzero(seeds.any(axis))) for axis in (1, 0))
    infrared, seeds = infrared[rows, cols], seeds[rows, cols]
    regions = find_regions(infrared, seeds)
    for batch in _batches(regions):
        around = surroundings_of(infrared, batch, seeds)
        ground = measure_background(around, metres)
        saturation = find_saturation(batch, around, ground)
        yield Survey(
            rows=batch.rows + rows.start,
            cols=batch.cols + cols.start,
            around=around,
            ground=ground,
            saturation=saturation,
            body=body_excess(around, ground, saturation),
            fringe=fringe_excess(around, ground),
        )


def _batches(regions: Regions) -> Iterator[Regions]:
    count = regions.groups.count
    for first in range(0, count, BATCH):
        yield regions.between(first, min(first + BATCH, count))
