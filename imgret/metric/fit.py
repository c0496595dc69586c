"""Fitting a metric to a sample of an archive. No step sees a label, a name or heat."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, sparse

from imgret.features.descriptors import Block
from imgret.metric.model import DIFFUSED, LINKS, LOOK_SIZE, WHITENED, Metric, nearest_anchors, unit

SAMPLE = 12_000
NEIGHBOUR_SAMPLE = 5_000
MAX_ANCHORS = 1_000
# Below the first count the metric is all but fixed; by the second it is wholly fitted.
TINY, ENOUGH = 80, 600
NOVEL_SHARE = 0.03


@dataclass(frozen=True)
class Recipe:
    """The fit's settings, the same for every archive. The benchmarks switch steps off through it."""

    standardising: float = 0.72
    axes: int = 256
    flattening: float = 0.34
    neighbours: tuple[int, ...] = (6, 10)
    noise_floor: float = 0.033
    signal_floor: float = 0.4
    tiles_per_anchor: float = 3.7
    # This raises no score, but halves the effort that Annoy needs.
    smoothing: float = 0.7
    diffusion_steps: int = 13
    diffusion_weight: float = 1.5
    rarity_weight: float = 0.5


def fit_metric(values: np.ndarray, blocks: Sequence[Block], places: np.ndarray, recipe: Recipe | None = None) -> Metric:
    """Fit to (n, size) descriptors in random order. Tiles whose `places` lie under 1 apart show the same ground."""
    recipe = recipe or Recipe()
    trust = float(np.clip((len(values) - TINY) / (ENOUGH - TINY), 0, 1))
    metric = _principal_axes(values, blocks, recipe, trust)
    if not trust:
        return metric
    principal = metric.project(values)
    sample = principal[:NEIGHBOUR_SAMPLE]
    same_place = _same_place(places[:NEIGHBOUR_SAMPLE])
    whitened = sample
    for count in recipe.neighbours:
        graph = _neighbour_graph(whitened, same_place, count)
        metric = replace(metric, inner_centre=sample.mean(0), whitening=_whitening(sample, graph, recipe, trust))
        whitened = metric.whiten(sample)
    return _with_anchors(metric, metric.whiten(principal), recipe, trust)


def _principal_axes(values: np.ndarray, blocks: Sequence[Block], recipe: Recipe, trust: float) -> Metric:
    count = len(values)
    centre = values.mean(0) * np.float32(count / (count + 1))  # a lone tile must not become the origin
    standard = values - centre
    variance = np.einsum("ij,ij->j", standard, standard) / count
    gains = []
    for block, part in zip(blocks, np.split(variance, np.cumsum([block.size for block in blocks])[:-1]), strict=True):
        spread = np.sqrt((count * part + 5 * part.mean()) / (count + 5)) + 1e-3
        gain = spread**-recipe.standardising
        gains.append(block.weight * gain / np.linalg.norm(gain * spread))
    gain = np.concatenate(gains).astype(np.float32)
    standard *= gain
    covariance = standard.T @ standard / count
    wanted = min(recipe.axes if trust else LOOK_SIZE, len(gain))
    # A randomised subspace. The small ridge lets random axes stand in for those that a tiny archive lacks.
    covariance[np.diag_indices_from(covariance)] += 1e-4 * np.trace(covariance) / len(gain) + 1e-12
    basis = np.random.default_rng(0).standard_normal((len(gain), min(wanted + 48, len(gain))), np.float32)
    for _ in range(2):
        basis = linalg.qr(covariance @ basis, mode="economic")[0]
    strength, turn = np.linalg.eigh(basis.T @ covariance @ basis)
    strength = np.maximum(strength[::-1][:wanted] / strength[-1], 1e-4)
    kept = min(WHITENED if trust else LOOK_SIZE, wanted)
    nothing = np.zeros((0, 0), np.float32)
    return Metric(
        centre,
        gain,
        basis @ turn[:, ::-1][:, :wanted],
        strength ** np.float32(-recipe.flattening * trust),
        np.zeros(wanted, np.float32),
        np.eye(wanted, kept, dtype=np.float32),
        nothing,
        nothing,
        np.zeros(3, np.float32),
        np.zeros((), np.float32),
    )


def _same_place(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both orders of every pair of tiles that show the same ground, and each tile with itself."""
    from scipy.spatial import KDTree

    pairs = KDTree(places).query_pairs(0.9, output_type="ndarray").astype(np.int32)
    own = np.arange(len(places), dtype=np.int32)
    return np.r_[pairs[:, 0], pairs[:, 1], own], np.r_[pairs[:, 1], pairs[:, 0], own]


def _neighbour_graph(points: np.ndarray, same_place: tuple[np.ndarray, np.ndarray], count: int) -> sparse.csr_array:
    """Link each tile to its nearest elsewhere. Its own place on other dates would teach the metric to know places."""
    similarity = points @ points.T
    similarity[same_place] -= 4  # still linked, if there is nowhere else
    np.fill_diagonal(similarity, -np.inf)
    near = np.concatenate([np.argpartition(rows, -count, 1)[:, -count:] for rows in np.array_split(similarity, 20)])
    links = sparse.csr_array(
        (np.ones(near.size, np.float32), near.ravel(), np.arange(0, near.size + 1, count)), similarity.shape
    )
    return (links + links.T) / near.size


def _whitening(sample: np.ndarray, graph: sparse.csr_array, recipe: Recipe, trust: float) -> np.ndarray:
    """Shrink the directions in which neighbours differ, and keep those in which the archive does."""
    noise = (sample.T @ (sample * graph.sum(1)[:, None] - graph @ sample)).astype(float)
    noise += (recipe.noise_floor + 2 * (1 - trust) ** 2) * (np.trace(noise) / len(noise) + 1e-9) * np.eye(len(noise))
    signal, axes = linalg.eigh(np.atleast_2d(np.cov(sample.T)), noise)
    signal = np.maximum(signal, 1e-6)
    floor = min(recipe.signal_floor * trust, signal[-1] / 2)
    gain = np.sqrt(np.maximum(signal - floor, 0) / signal)
    return np.asarray((axes * gain)[:, -WHITENED:], np.float32)


def _with_anchors(metric: Metric, points: np.ndarray, recipe: Recipe, trust: float) -> Metric:
    """Diffusion coordinates on a graph of anchors, so that a new tile needs only its nearest few."""
    anchors = points[: min(MAX_ANCHORS, int(len(points) / recipe.tiles_per_anchor))]
    everyone = np.arange(len(points))
    for _ in range(4):
        owner = sparse.csr_array(
            (np.ones(len(points), np.float32), ((points @ anchors.T).argmax(1), everyone)), (len(anchors), len(points))
        )
        anchors = unit(owner @ points + 1e-3 * anchors)
    near, weights, crowd = nearest_anchors(points, anchors)
    links = sparse.csr_array(
        (weights.ravel(), near.ravel(), np.arange(0, near.size + 1, LINKS)), (len(points), len(anchors))
    )
    scale = 1 / np.sqrt(links.sum(0) + 1e-6)
    walk = (links.T @ links).toarray() * scale[:, None] * scale
    kept = min(DIFFUSED, len(anchors) - 1)
    # Taking the trivial mode out by hand leaves the answer the same when the graph falls into islands.
    trivial = unit(1 / scale[None])[0]
    strength, modes = linalg.eigh(walk - np.outer(trivial, trivial), subset_by_index=[len(walk) - kept, len(walk) - 1])
    coordinates = np.zeros((len(anchors), WHITENED + DIFFUSED), np.float32)
    coordinates[:, : anchors.shape[1]] = recipe.smoothing * anchors
    coordinates[:, -kept:] = recipe.diffusion_weight * unit(modes * np.maximum(strength, 0) ** recipe.diffusion_steps)
    return replace(
        metric,
        anchors=anchors,
        novelty=np.asarray(np.quantile(crowd, NOVEL_SHARE)),
        anchor_coordinates=coordinates * np.float32(trust),
        crowding=np.array([crowd.mean(), crowd.std() + 1e-3, recipe.rarity_weight * trust], np.float32),
    )
