"""The fit's third step: anchors, and their diffusion coordinates.

A diffusion map of the tiles themselves could not place a new tile. So the map is made for a graph
of anchors, and any tile takes its coordinates from its nearest few.
"""

import numpy as np
from scipy import linalg, sparse

from imgret.metric.model import DIFFUSED, LINKS, AnchorLinks, unit

# The anchors need only cover the sample, so k-means is not run until it settles.
_KMEANS_ROUNDS = 4
# A trace of an anchor's last position is added, so that one with no tiles stays where it was.
_LAST_POSITION_WEIGHT = 1e-3
# Keeps an anchor that no tile is linked to from dividing by zero.
_DEGREE_FLOOR = 1e-6


def cluster_centres(points: np.ndarray, count: int) -> np.ndarray:
    """Find `count` centres of unit vectors by spherical k-means, starting from the first points."""
    centres = points[:count]
    point_indices = np.arange(len(points))
    ones = np.ones(len(points), np.float32)
    for _ in range(_KMEANS_ROUNDS):
        nearest = (points @ centres.T).argmax(axis=1)
        membership = sparse.csr_array((ones, (nearest, point_indices)), (count, len(points)))
        centres = unit(membership @ points + _LAST_POSITION_WEIGHT * centres)
    return centres


def diffusion_coordinates(links: AnchorLinks, anchor_count: int, steps: int) -> np.ndarray:
    """Give each anchor a unit vector of up to `DIFFUSED` coordinates.

    Two anchors are joined by the tiles that are linked to both. They get similar coordinates if
    random walks of `steps` steps from each tend to end in the same part of that graph.
    """
    row_starts = np.arange(0, links.anchors.size + 1, LINKS)
    tile_to_anchor = sparse.csr_array(
        (links.weights.ravel(), links.anchors.ravel(), row_starts),
        (len(links.anchors), anchor_count),
    )
    affinity = (tile_to_anchor.T @ tile_to_anchor).toarray()
    # The walk's transition matrix, in the symmetric form that has the same eigenvalues.
    inverse_root_degree = 1 / np.sqrt(tile_to_anchor.sum(axis=0) + _DEGREE_FLOOR)
    walk = affinity * inverse_root_degree[:, None] * inverse_root_degree

    # The stationary eigenvector says nothing about clusters. It is subtracted rather than skipped,
    # because in a graph that falls into islands, others share its eigenvalue.
    stationary = unit(1 / inverse_root_degree[None])[0]
    kept = min(DIFFUSED, anchor_count - 1)
    eigenvalues, eigenvectors = linalg.eigh(
        walk - np.outer(stationary, stationary),
        subset_by_index=[anchor_count - kept, anchor_count - 1],
    )
    return unit(eigenvectors * np.maximum(eigenvalues, 0) ** steps)
