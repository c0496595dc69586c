"""The space in which one shape's windows are compared, fitted to a sample of the archive's."""

from dataclasses import dataclass

import numpy as np

from imgret.features.cells import AXES
from imgret.metric.model import unit
from imgret.search.matches.atlas import Atlas
from imgret.search.matches.windows import Windows

# The windows round so many tiles make the sample. They are drawn from up to this many more.
SAMPLE_TILES = 512
DRAWN_FROM = 16_384
# How many windows of the sample stand for ordinary ground.
BACKGROUND = 256
# What the whole zone adds to the core counts this much, where the core counts 1.
SURROUND_WEIGHT = 0.7
# Added to the variance in every direction, as a share of its mean.
RIDGE = 0.05
# A sample of this many windows gets a ridge of 1 more, and a smaller one more still.
FEW_WINDOWS = 100
# One thing's windows differ by about this variance, in bytes squared, as it lies on the lattice.
# Where the ground varies less, whitening would enlarge just those differences.
LEAST_VARIANCE = 10
# A direction in which the ground varies more than this tells whole kinds apart, and stays strong.
MOST_VARIANCE = 1000


@dataclass(frozen=True)
class Space:
    """Windows less the `centre`, times the `whitening`, vary equally in every direction."""

    centre: np.ndarray
    whitening: np.ndarray

    def vectors(self, values: np.ndarray) -> np.ndarray:
        return unit((values - self.centre) @ self.whitening)

    def direction_of_cores(self, values: np.ndarray) -> np.ndarray:
        """The weights of a cell's bytes that best tell the cores of these windows from others."""
        whitening = self.whitening[:AXES, :AXES]
        return np.asarray(whitening @ unit((values - self.centre)[:, :AXES] @ whitening).mean(0))


def fit_space(windows: Windows, tiles: np.ndarray) -> tuple[Space, np.ndarray]:
    """The space, and the vectors of some ordinary windows."""
    chunks = windows.round_tiles(tiles)
    parts = [means.values[means.known > 0] for means in chunks]
    sample = np.concatenate([np.zeros((1, 2 * AXES), np.float32), *parts])
    centre = sample.mean(0)
    sample -= centre
    covariance = (sample.T @ sample).astype(float) / len(sample)
    ridge = RIDGE + FEW_WINDOWS / len(sample)

    # The whole zone mostly repeats the core, so only what the core leaves unexplained is kept.
    core, shared, whole = (
        covariance[:AXES, :AXES],
        covariance[:AXES, AXES:],
        covariance[AXES:, AXES:],
    )
    of_core = _whitening(core, ridge)
    explained = of_core @ of_core.T @ shared
    rest = whole - shared.T @ explained - explained.T @ shared + explained.T @ core @ explained
    of_rest = SURROUND_WEIGHT * _whitening(rest, ridge)
    whitening = np.block([[of_core, -explained @ of_rest], [np.zeros_like(core), of_rest]])
    space = Space(centre, whitening.astype(np.float32))
    ordinary = sample[_by_content(sample.round().astype(np.int64))[:BACKGROUND]]
    return space, space.vectors(ordinary + centre)


def _whitening(covariance: np.ndarray, ridge: float) -> np.ndarray:
    variances, directions = np.linalg.eigh(covariance)
    variances = variances.clip(max=MOST_VARIANCE)
    return np.asarray(directions / np.sqrt(variances + ridge * variances.mean() + LEAST_VARIANCE))


def drawn_tiles(atlas: Atlas, live_tiles: np.ndarray) -> np.ndarray:
    """Tiles are drawn by their content, so that the order and the names of files do not matter."""
    tiles = live_tiles[:: -(-len(live_tiles) // DRAWN_FROM)]
    first_cells = atlas.cells(atlas.serials[tiles], *atlas.first_cells[:, tiles])
    return tiles[_by_content(first_cells)[: SAMPLE_TILES * 16 // atlas.side**2 + 1]]


def _by_content(rows: np.ndarray) -> np.ndarray:
    """An order of whole-number rows that looks random."""
    mixer = np.random.default_rng(0).integers(1, 1 << 62, rows.shape[1])
    return np.argsort(rows @ mixer, kind="stable")
