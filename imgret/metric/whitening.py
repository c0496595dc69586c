"""The fit's second step: shrink the directions in which near neighbours differ.

Near neighbours mostly show the same kind of ground, so their differences are taken as noise. This
is discriminant analysis, with neighbours in the place of labels.
"""

import numpy as np
from scipy import linalg, sparse

from imgret.metric.model import WHITENED

# In tile widths. Just under 1, so that tiles side by side are different places.
_SAME_PLACE_DISTANCE = 0.9
# More than the span of cosines, so that a tile's own place ranks behind all others. It is finite,
# so that a tile still has neighbours in an archive of one place.
_SAME_PLACE_PENALTY = 4
# Neighbours are found in this many chunks of rows, to keep the array of indices small.
_CHUNKS = 20
# These keep the arithmetic finite where all tiles are identical.
_MIN_NOISE = 1e-9
_MIN_SIGNAL = 1e-6

# Row indices and column indices into a (tiles, tiles) matrix.
Pairs = tuple[np.ndarray, np.ndarray]


def same_place_pairs(places: np.ndarray) -> Pairs:
    """Find the pairs of tiles that show the same ground, in both orders, and each with itself."""
    from scipy.spatial import KDTree

    pairs = KDTree(places).query_pairs(_SAME_PLACE_DISTANCE, output_type="ndarray")
    first, second = pairs.astype(np.int32).T
    itself = np.arange(len(places), dtype=np.int32)
    return np.concatenate([first, second, itself]), np.concatenate([second, first, itself])


def neighbour_graph(points: np.ndarray, same_place: Pairs, count: int) -> sparse.csr_array:
    """Link each tile to the `count` most similar tiles of other places.

    Links to its own place on other dates would teach the metric to recognise places.

    Returns:
        The symmetric matrix of links, divided by their number.
    """
    similarity = points @ points.T
    similarity[same_place] -= _SAME_PLACE_PENALTY
    np.fill_diagonal(similarity, -np.inf)
    chunks = np.array_split(similarity, _CHUNKS)
    nearest = np.concatenate([np.argpartition(rows, -count, axis=1)[:, -count:] for rows in chunks])

    ones = np.ones(nearest.size, np.float32)
    row_starts = np.arange(0, nearest.size + 1, count)
    links = sparse.csr_array((ones, nearest.ravel(), row_starts), similarity.shape)
    return (links + links.T) / nearest.size


def whitening_matrix(
    sample: np.ndarray, graph: sparse.csr_array, other_noise: np.ndarray, signal_floor: float
) -> np.ndarray:
    """Find the directions in which the sample varies most, for how much its neighbours differ.

    Args:
        sample: Tiles on the principal axes, one a row.
        graph: The result of `neighbour_graph` for the same tiles.
        other_noise: A covariance to add to the neighbours', in units of their mean variance.
        signal_floor: See `fit.Recipe`.

    Returns:
        Up to `WHITENED` directions as columns, with the best last.
    """
    noise = _neighbour_covariance(sample, graph)
    mean_noise = np.trace(noise) / len(noise) + _MIN_NOISE
    noise += mean_noise * other_noise

    # Each direction comes scaled to unit noise, so its variance is a ratio of signal to noise.
    covariance = np.atleast_2d(np.cov(sample.T))
    signal, directions = linalg.eigh(covariance, noise)  # weakest first
    signal = np.maximum(signal, _MIN_SIGNAL)
    floor = min(signal_floor, signal[-1] / 2)  # the best direction must always survive
    gain = np.sqrt(np.maximum(signal - floor, 0) / signal)
    return np.asarray((directions * gain)[:, -WHITENED:], np.float32)


def _neighbour_covariance(sample: np.ndarray, graph: sparse.csr_array) -> np.ndarray:
    """Return the covariance of the differences of linked tiles, by the graph's Laplacian."""
    degree = graph.sum(axis=1)
    laplacian_of_sample = sample * degree[:, None] - graph @ sample
    return (sample.T @ laplacian_of_sample).astype(float)
