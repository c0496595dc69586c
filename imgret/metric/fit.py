"""Fitting a metric to a sample of an archive. No step sees a label, a name or heat.

The three steps each have a module: `principal_axes`, `whitening` and `anchors`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from imgret.features.descriptors import Block
from imgret.features.priors import turn_noise
from imgret.metric import anchors, principal_axes, whitening
from imgret.metric.model import (
    BACKGROUND,
    DIFFUSED,
    LOOK_SIZE,
    OWN_ANCHORS,
    WHITENED,
    Metric,
    link_to_anchors,
    signs_of_commonness,
)

# How many of an archive's tiles to pass to `fit_metric`, which bounds its time and memory.
SAMPLE = 12_000
# The whitening compares every pair of its tiles, so it takes fewer. That matrix is 100 MB.
_NEIGHBOUR_SAMPLE = 5_000
# Every new tile is compared with every anchor, so their number is bounded.
_MAX_ANCHORS = 1_000

# A small sample says little about neighbours. Up to the first count the metric is a plain
# projection, and from the second it is wholly fitted. "Trust" rises from 0 to 1 between them.
_NO_TRUST_TILES = 80
_FULL_TRUST_TILES = 600
# Added to the noise floor as trust falls to 0, so that the whitening relies less on neighbours.
_NO_TRUST_NOISE_FLOOR = 2

# The share of the sample itself that counts as novel. Many more among new tiles mean new ground.
_NOVEL_SHARE = 0.03
# An anchor's handicap goes by its similarity to this many others.
_HANDICAP_ANCHORS = 12
# Keeps commonness finite where all tiles are alike.
_STD_FLOOR = 1e-3


@dataclass(frozen=True)
class Recipe:
    """The fit's settings, which are the same for every archive.

    The defaults were found by tuning on EuroSAT and UC Merced. benchmarks/ablation.py switches
    steps off through these fields, and docs/benchmarks.md shows what each step is worth.

    Attributes:
        standardising: Each value of a descriptor is divided by its standard deviation to this
            power. 0 leaves the values as they are, and 1 standardises them fully.
        axes: How many principal axes are kept.
        flattening: Each principal axis is divided by its variance to this power. 0 leaves the axes
            as they are, and 0.5 makes them equally strong.
        neighbours: For each round of whitening, how many neighbours a tile is compared with. Each
            round finds them in the result of the round before.
        noise_floor: What is added to the neighbours' variance in every direction, as a share of its
            mean. It limits how much whitening can enlarge a direction.
        turning: How much the differences between turned views of a tile count as noise, where
            those between neighbours count 1.
        signal_floor: A direction is dropped if the sample's variance along it is below this
            multiple of the noise, and damped if it is little above.
        tiles_per_anchor: How many tiles of the sample there are for each anchor, until the anchors
            reach their greatest number.
        smoothing: How strongly a tile is pulled toward its nearest anchors, where the tile itself
            counts as 1. This raises no score, but halves the effort that Annoy needs.
        diffusion_steps: The length of the random walk on the graph of anchors. A longer walk leaves
            only broader clusters apart.
        handicap: An anchor's, as a share of its mean similarity to the anchors near it.
        diffusion_weight: The length of a rare tile's diffusion coordinates and of a common one's,
            where the whitened ones have length 1. More helps common kinds, and costs rare ones.
        rarity_weight: The rarity value of a rare tile. It draws rare tiles together.
        agreement: How much the agreement of a tile's anchors says of its being common, where its
            crowding counts 1. Both are in standard deviations.
        commonness: The log odds that the average tile is common, and what they gain with each
            standard deviation.
    """

    standardising: float = 0.72
    axes: int = 256
    flattening: float = 0.36
    neighbours: tuple[int, ...] = (6, 10)
    noise_floor: float = 0.033
    turning: float = 0.8
    signal_floor: float = 0.25
    tiles_per_anchor: float = 3
    smoothing: float = 0.6
    diffusion_steps: int = 13
    handicap: float = 0.5
    diffusion_weight: tuple[float, float] = (0.3, 1.5)
    rarity_weight: float = 0.65
    agreement: float = 0.2
    commonness: tuple[float, float] = (1.3, 1.3)


def fit_metric(
    values: np.ndarray, blocks: Sequence[Block], places: np.ndarray, recipe: Recipe | None = None
) -> Metric:
    """Fit a metric to a sample of tiles. The same sample always gives the same metric.

    Args:
        values: Decoded descriptors, one row a tile. They must be in random order, because some
            steps take only the first rows.
        blocks: The layout of the descriptors.
        places: The position of each tile, measured in tile widths. Tiles that overlap show the
            same ground, and do not count as neighbours.
        recipe: Other settings than the defaults, for experiments.
    """
    recipe = recipe or Recipe()
    trust = _trust(len(values))
    metric = _projection(values, blocks, recipe, trust)
    if trust:
        principal = metric.project(values)
        turning = _turning_covariance(metric, blocks)
        metric = _with_whitening(metric, principal, places, turning, recipe, trust)
        metric = _with_anchors(metric, metric.whiten(principal), recipe, trust)
    return replace(metric, background=metric.look(values[:BACKGROUND])[0])


def _trust(tiles: int) -> float:
    progress = (tiles - _NO_TRUST_TILES) / (_FULL_TRUST_TILES - _NO_TRUST_TILES)
    return float(np.clip(progress, 0, 1))


def _projection(
    values: np.ndarray, blocks: Sequence[Block], recipe: Recipe, trust: float
) -> Metric:
    """Return a metric that only projects onto principal axes, with no whitening or anchors yet."""
    if trust:
        wanted_axes = recipe.axes
        whitened_size = WHITENED
    else:  # no other step follows, so the axes may fill the whole look
        wanted_axes = LOOK_SIZE
        whitened_size = LOOK_SIZE
    axis_count = min(wanted_axes, values.shape[1])

    centre = principal_axes.centre_of(values)
    standardised = values - centre
    gain = principal_axes.standardising_gain(standardised, blocks, power=recipe.standardising)
    standardised *= gain
    axes, relative_variance = principal_axes.strongest_axes(standardised, axis_count)
    return Metric(
        centre=centre,
        gain=gain,
        axes=axes,
        axis_gain=relative_variance ** np.float32(-recipe.flattening * trust),
        inner_centre=np.zeros(axis_count, np.float32),
        whitening=np.eye(axis_count, min(whitened_size, axis_count), dtype=np.float32),
        anchors=np.zeros((0, 0), np.float32),
        anchor_coordinates=np.zeros((0, 0), np.float32),
        handicaps=np.zeros(0, np.float32),
        commonness=np.zeros(3, np.float32),
        weights=np.zeros(3, np.float32),
        novelty=np.zeros((), np.float32),
        background=np.zeros((0, LOOK_SIZE), np.float32),
    )


def _turning_covariance(metric: Metric, blocks: Sequence[Block]) -> np.ndarray:
    """How turned views of a tile differ on the principal axes, up to a factor; or zeros."""
    directions, rest = turn_noise(blocks)
    projection = metric.gain[:, None] * metric.axes * metric.axis_gain
    factors = np.vstack([directions @ projection, rest[:, None] * projection])
    return np.asarray(factors.T @ factors)


def _with_whitening(
    metric: Metric,
    principal: np.ndarray,
    places: np.ndarray,
    turning: np.ndarray,
    recipe: Recipe,
    trust: float,
) -> Metric:
    """Add the whitening that shrinks the directions in which neighbours and turned views differ."""
    sample = principal[:_NEIGHBOUR_SAMPLE]
    same_place = whitening.same_place_pairs(places[:_NEIGHBOUR_SAMPLE])
    noise_floor = recipe.noise_floor + _NO_TRUST_NOISE_FLOOR * (1 - trust) ** 2
    signal_floor = recipe.signal_floor * trust
    other_noise = noise_floor * np.eye(len(turning))
    if turning.any():
        other_noise += recipe.turning * turning / turning.diagonal().mean()
        signal_floor /= 1 + recipe.turning

    points = sample
    for count in recipe.neighbours:
        graph = whitening.neighbour_graph(points, same_place, count)
        matrix = whitening.whitening_matrix(sample, graph, other_noise, signal_floor)
        metric = replace(metric, inner_centre=sample.mean(axis=0), whitening=matrix)
        points = metric.whiten(sample)
    return metric


def _with_anchors(metric: Metric, whitened: np.ndarray, recipe: Recipe, trust: float) -> Metric:
    """Add the anchors, what they lend to the tiles near them, and the scale of commonness."""
    count = min(_MAX_ANCHORS, int(len(whitened) / recipe.tiles_per_anchor))
    centres = anchors.cluster_centres(whitened, count)
    to_others = np.sort(centres @ centres.T)[:, -1 - _HANDICAP_ANCHORS : -1]
    handicaps = np.float32(recipe.handicap) * to_others.mean(axis=1)
    links = link_to_anchors(whitened, centres, handicaps)
    diffused = anchors.diffusion_coordinates(links, count, steps=recipe.diffusion_steps)

    # Either part can be narrower than its room: with short descriptors, or with few anchors.
    coordinates = np.zeros((count, WHITENED + DIFFUSED), np.float32)
    coordinates[:, : centres.shape[1]] = recipe.smoothing * trust * centres
    coordinates[:, -diffused.shape[1] :] = diffused

    if_rare, if_common = recipe.diffusion_weight
    weights = np.array([if_rare, if_common - if_rare, recipe.rarity_weight], np.float32)
    return replace(
        metric,
        anchors=centres,
        anchor_coordinates=coordinates,
        handicaps=handicaps,
        commonness=_commonness(signs_of_commonness(links, links.mean_of(diffused)), recipe),
        weights=weights * np.float32(trust),
        novelty=np.asarray(np.quantile(links.crowding(OWN_ANCHORS), _NOVEL_SHARE)),
    )


def _commonness(signs: np.ndarray, recipe: Recipe) -> np.ndarray:
    """See `Metric.commonness`."""
    at_mean, slope = recipe.commonness
    factors = np.array([1, recipe.agreement]) / (signs.std(axis=0) + _STD_FLOOR)
    factors *= slope / max(float((signs @ factors).std()), 1)
    return np.append(factors, at_mean - signs.mean(axis=0) @ factors).astype(np.float32)
