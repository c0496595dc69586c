"""A fitted metric, and the vectors that it makes.

A tile's vector is its look followed by its heat. The look is a unit vector of three parts:

- whitened coordinates: the descriptor, in the directions that tell kinds of ground apart;
- diffusion coordinates: where the tile lies on a graph of anchors, which are typical tiles;
- one value for rarity.

"Crowding" is a tile's mean cosine similarity to the anchors near it. The more crowded a tile, the
more of its length goes to its diffusion coordinates, which gather a common kind of ground into one
place. A rare tile would only be swept up with the nearest common kind, so it keeps to the rest.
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
RARITY = LOOK_SIZE - 1
# Vectors are whole multiples of this, so that they are stored exactly in 16 bits. Those then reach
# to 16 either side of zero, which holds the greatest value of heat.
STEP = np.float32(1 / 2048)
# How many tiles stand for ordinary ground. More gave no better maps.
BACKGROUND = 128

# These three were found by tuning on EuroSAT and UC Merced.
# How many of its nearest anchors a tile is linked to.
LINKS = 7
# The links are weighed by a softmax of cosine similarity, at this temperature.
_LINK_TEMPERATURE = 0.12
# How many of its nearest anchors measure a tile's crowding.
_CROWDING_ANCHORS = 16

# A tile of the sample may have made its nearest anchors itself, so they cannot show it is novel.
OWN_ANCHORS = 2
# Added to a length before dividing by it, so that a row of zeros stays zero.
_LENGTH_FLOOR = np.float32(1e-9)
# The large arrays, which are stored as float16.
_HALF_PRECISION = ("axes", "anchors", "anchor_coordinates", "background")


def unit(rows: np.ndarray) -> np.ndarray:
    """Scale each row to length 1, as float32. A row of zeros stays zero."""
    lengths = np.sqrt(np.vecdot(rows, rows))[:, None]
    return np.asarray(rows / (lengths + _LENGTH_FLOOR), np.float32)


class AnchorLinks(NamedTuple):
    """How some tiles are linked to their nearest anchors.

    Attributes:
        anchors: The indices of each tile's `LINKS` nearest anchors, nearest first.
        weights: The weight of each of those links. A tile's weights add up to 1.
        similarity: To each of the anchors that measure its crowding, nearest first.
    """

    anchors: np.ndarray
    weights: np.ndarray
    similarity: np.ndarray

    def mean_of(self, by_anchor: np.ndarray) -> np.ndarray:
        """Each tile's weighted mean of its anchors' rows."""
        return np.asarray(self.weights[:, None] @ by_anchor[self.anchors])[:, 0]

    def crowding(self, skipped: int = 0) -> np.ndarray:
        return np.asarray(self.similarity[:, skipped:].mean(axis=1))


def link_to_anchors(
    points: np.ndarray,
    anchors: np.ndarray,
    handicaps: np.ndarray,
    temperature: float = _LINK_TEMPERATURE,
) -> AnchorLinks:
    """Link whitened unit vectors to the anchors that are most similar, less their `handicaps`."""
    nearness = points @ anchors.T
    nearness -= handicaps
    candidates = np.argpartition(nearness, -_CROWDING_ANCHORS, axis=1)[:, -_CROWDING_ANCHORS:]
    order = np.argsort(-np.take_along_axis(nearness, candidates, axis=1), axis=1)
    nearest = np.take_along_axis(candidates, order, axis=1)
    nearness = np.take_along_axis(nearness, nearest, axis=1)
    weights = np.exp(nearness[:, :LINKS] / np.float32(temperature))
    return AnchorLinks(
        anchors=nearest[:, :LINKS],
        weights=weights / weights.sum(axis=1, keepdims=True),
        similarity=nearness + handicaps[nearest],
    )


def signs_of_commonness(links: AnchorLinks, diffused: np.ndarray) -> np.ndarray:
    """Two columns: each tile's crowding, and how well its anchors' diffusion coordinates agree."""
    return np.stack([links.crowding(), np.sqrt(np.vecdot(diffused, diffused))], 1)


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
            none, and then the five fields below are not used.
        anchor_coordinates: What each anchor adds to the tiles linked to it: a pull toward itself in
            the first `WHITENED` columns, then its `DIFFUSED` diffusion coordinates.
        handicaps: What each anchor loses in the contest for a tile's links. One among many others
            loses most, so that rare tiles are linked to their own few.
        commonness: The two factors and the constant that turn `signs_of_commonness` into log odds.
        weights: That of the diffusion coordinates in a rare tile, what it gains in a common one,
            and the rarity value of a rare tile.
        novelty: The crowding below which a tile counts as novel. Few tiles of the sample are.
        background: The looks of a few tiles of the sample, which stand for ordinary ground.
    """

    centre: np.ndarray
    gain: np.ndarray
    axes: np.ndarray
    axis_gain: np.ndarray
    inner_centre: np.ndarray
    whitening: np.ndarray
    anchors: np.ndarray
    anchor_coordinates: np.ndarray
    handicaps: np.ndarray
    commonness: np.ndarray
    weights: np.ndarray
    novelty: np.ndarray
    background: np.ndarray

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
        return self.look_of_whitened(self.whiten(self.project(values)))

    def look_of_whitened(self, whitened: np.ndarray) -> tuple[np.ndarray, int]:
        look = np.zeros((len(whitened), LOOK_SIZE), np.float32)
        look[:, : whitened.shape[1]] = whitened
        if not len(self.anchors):
            return look, 0
        links = self._links(whitened)
        look[:, :RARITY] += links.mean_of(self.anchor_coordinates)
        look[:, :WHITENED] = unit(look[:, :WHITENED])
        self._weigh(look, links)
        return unit(look), int((links.crowding(OWN_ANCHORS) < self.novelty).sum())

    def _links(self, whitened: np.ndarray) -> AnchorLinks:
        return link_to_anchors(whitened, self.anchors, self.handicaps)

    def _weigh(self, look: np.ndarray, links: AnchorLinks) -> None:
        """Scale the diffusion coordinates and fill in the rarity, by how common each tile is."""
        diffused = look[:, WHITENED:RARITY]
        log_odds = signs_of_commonness(links, diffused) @ self.commonness[:2] + self.commonness[2]
        commonness = (1 + np.tanh(log_odds / 2)) / 2
        if_rare, gain, rarity = self.weights
        diffused *= (if_rare + gain * commonness)[:, None]
        look[:, RARITY] = rarity * (1 - commonness)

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

    @staticmethod
    def load(path: Path) -> "Metric":
        """Read a file that `save` wrote, in any archive format."""
        with np.load(path) as stored:
            arrays = {name: stored[name].astype(np.float32) for name in stored}
        if "crowding" in arrays:
            from imgret.metric.format_1 import metric_of_format_1

            return metric_of_format_1(arrays)
        return Metric(**arrays)
