"""A fitted metric, and the vectors that it makes.

A tile's vector is its look followed by its heat. The look is a unit vector of three parts:

- whitened coordinates: the descriptor, in the directions that tell kinds of ground apart;
- diffusion coordinates: where the tile lies on a graph of anchors, which are typical tiles;
- one value for rarity: how far the tile lies from the anchors.

"Crowding" is a tile's mean cosine similarity to the anchors near it. A rare tile has little.
"""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import NamedTuple

import numpy as np

from imgret.heat import block as heat

# The sizes of the look's parts, which come to 96. They are part of the stored format.
WHITENED = 62
DIFFUSED = 33
LOOK_SIZE = WHITENED + DIFFUSED + 1
SIZE = LOOK_SIZE + heat.SIZE
LOOK = slice(0, LOOK_SIZE)
HEAT = slice(LOOK_SIZE, SIZE)
_RARITY = LOOK_SIZE - 1
# Vectors are whole multiples of this, so that they are stored exactly in 16 bits. Those then reach
# to 16 either side of zero, which holds the greatest value of heat.
STEP = np.float32(1 / 2048)

# These three were found by tuning on EuroSAT and UC Merced.
# How many of its nearest anchors a tile is linked to.
LINKS = 7
# The links are weighed by a softmax of cosine similarity, at this temperature.
_LINK_TEMPERATURE = 0.11
# How many of its nearest anchors measure a tile's crowding.
_CROWDING_ANCHORS = 12

# The nearest anchors are left out of the crowding: a tile of the sample may have made them itself.
_OWN_ANCHORS = 2
# In standard deviations of crowding. The limit keeps rarity from swamping the rest of the look.
_MAX_RARITY = 4
# Added to a length before dividing by it, so that a row of zeros stays zero.
_LENGTH_FLOOR = np.float32(1e-9)
# The large arrays, which are stored as float16.
_HALF_PRECISION = ("axes", "anchors", "anchor_coordinates")


def unit(rows: np.ndarray) -> np.ndarray:
    """Scale each row to length 1, as float32. A row of zeros stays zero."""
    lengths = np.sqrt(np.vecdot(rows, rows))[:, None]
    return np.asarray(rows / (lengths + _LENGTH_FLOOR), np.float32)


class AnchorLinks(NamedTuple):
    """How some tiles are linked to their nearest anchors.

    Attributes:
        anchors: The indices of each tile's `LINKS` nearest anchors, nearest first.
        weights: The weight of each of those links. A tile's weights add up to 1.
        crowding: Each tile's crowding.
    """

    anchors: np.ndarray
    weights: np.ndarray
    crowding: np.ndarray


def link_to_anchors(points: np.ndarray, anchors: np.ndarray) -> AnchorLinks:
    """Link each point to its nearest anchors. Both are whitened unit vectors."""
    similarity = points @ anchors.T
    candidates = np.argpartition(similarity, -_CROWDING_ANCHORS, axis=1)[:, -_CROWDING_ANCHORS:]
    order = np.argsort(-np.take_along_axis(similarity, candidates, axis=1), axis=1)
    nearest = np.take_along_axis(candidates, order, axis=1)
    nearest_similarity = np.take_along_axis(similarity, nearest, axis=1)
    weights = np.exp(nearest_similarity[:, :LINKS] / np.float32(_LINK_TEMPERATURE))
    return AnchorLinks(
        anchors=nearest[:, :LINKS],
        weights=weights / weights.sum(axis=1, keepdims=True),
        crowding=nearest_similarity[:, _OWN_ANCHORS:].mean(axis=1),
    )


@dataclass(frozen=True)
class Metric:
    """The map from descriptors to looks that `fit_metric` fitted to one archive.

    It takes three steps: onto principal axes, through a whitening, and then adding coordinates from
    the nearest anchors. The fields' names and order are the keys of the stored .npz file.

    Attributes:
        centre: What is subtracted from a descriptor: very nearly the sample's mean.
        gain: The factor for each value of a descriptor, which standardises it in part and gives its
            block the block's weight.
        axes: The principal axes, as (descriptor size, axes), strongest first.
        axis_gain: The factor for each axis, which raises the weak axes toward the strong.
        inner_centre: The sample's mean on the principal axes, which is subtracted before whitening.
        whitening: The matrix from principal to whitened coordinates, as (axes, whitened size).
        anchors: Cluster centres of the whitened sample, one unit vector a row. A tiny archive has
            none, and then the three fields below are not used.
        anchor_coordinates: What each anchor adds to the tiles linked to it: a pull toward itself in
            the first `WHITENED` columns, then its `DIFFUSED` diffusion coordinates.
        crowding: Three numbers: the mean and the standard deviation of crowding in the sample, and
            the weight of the rarity value.
        novelty: The crowding below which a tile counts as novel. Few tiles of the sample are.
    """

    centre: np.ndarray
    gain: np.ndarray
    axes: np.ndarray
    axis_gain: np.ndarray
    inner_centre: np.ndarray
    whitening: np.ndarray
    anchors: np.ndarray
    anchor_coordinates: np.ndarray
    crowding: np.ndarray
    novelty: np.ndarray

    def project(self, values: np.ndarray) -> np.ndarray:
        """Turn decoded descriptors into unit vectors on the principal axes."""
        standardised = values - self.centre
        standardised *= self.gain
        return unit(standardised @ self.axes * self.axis_gain)

    def whiten(self, principal: np.ndarray) -> np.ndarray:
        """Turn the results of `project` into whitened unit vectors."""
        return unit((principal - self.inner_centre) @ self.whitening)

    def look(self, values: np.ndarray) -> tuple[np.ndarray, int]:
        """Turn decoded descriptors into looks.

        Returns:
            Unit vectors as (tiles, LOOK_SIZE), and how many of the tiles are novel: so far from the
            anchors that, if there are many, the metric is due for a refit.
        """
        whitened = self.whiten(self.project(values))
        look = np.zeros((len(whitened), LOOK_SIZE), np.float32)
        look[:, : whitened.shape[1]] = whitened
        if not len(self.anchors):
            return look, 0

        links = link_to_anchors(whitened, self.anchors)
        from_anchors = links.weights[:, None] @ self.anchor_coordinates[links.anchors]
        look[:, :_RARITY] += from_anchors[:, 0]
        look[:, :WHITENED] = unit(look[:, :WHITENED])
        look[:, _RARITY] = self._rarity(links.crowding)
        novel_tiles = int((links.crowding < self.novelty).sum())
        return unit(look), novel_tiles

    def vectors(self, values: np.ndarray, measures: np.ndarray) -> tuple[np.ndarray, int]:
        """Make the vectors that an archive stores: each tile's look, then its heat.

        Args:
            values: Decoded descriptors, one row a tile.
            measures: The tiles' records.

        Returns:
            16-bit integers as (tiles, SIZE), in units of `STEP`, and how many tiles are novel.
        """
        look, novel_tiles = self.look(values)
        vectors = np.hstack([look, heat.heat_block(measures)])
        return np.rint(vectors / STEP).astype("<i2"), novel_tiles

    def save(self, path: Path) -> None:
        """Write the metric as a .npz file. This rounds the large arrays to float16."""
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        for name in _HALF_PRECISION:
            arrays[name] = arrays[name].astype("<f2")
        with path.open("wb") as stream:
            np.savez(stream, **arrays)

    @classmethod
    def load(cls, path: Path) -> "Metric":
        """Read a file that `save` wrote."""
        with np.load(path) as stored:
            arrays = {field.name: stored[field.name].astype(np.float32) for field in fields(cls)}
        return cls(**arrays)

    def _rarity(self, crowding: np.ndarray) -> np.ndarray:
        """Return zero for a tile of usual or greater crowding, and more the less it has."""
        mean, std, weight = self.crowding
        return weight * np.clip((mean - crowding) / std, 0, _MAX_RARITY)
