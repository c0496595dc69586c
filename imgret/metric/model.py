"""A fitted metric, and the vectors that it makes."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from imgret.features import heat

WHITENED = 62
DIFFUSED = 33
LOOK_SIZE = WHITENED + DIFFUSED + 1
SIZE = LOOK_SIZE + heat.SIZE
LOOK, HEAT = slice(0, LOOK_SIZE), slice(LOOK_SIZE, SIZE)
# Vectors are whole multiples of this, so that they are stored exactly in 16 bits.
STEP = np.float32(1 / 2048)

LINKS = 7
LINK_TEMPERATURE = 0.11
CROWD = 12


def unit(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows / (np.sqrt(np.vecdot(rows, rows))[:, None] + np.float32(1e-9)), np.float32)


def nearest_anchors(points: np.ndarray, anchors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each point's `LINKS` nearest anchors, their weights, and how crowded its surroundings are."""
    similarity = points @ anchors.T
    near = np.argpartition(similarity, -CROWD, 1)[:, -CROWD:]
    near = np.take_along_axis(near, np.argsort(-np.take_along_axis(similarity, near, 1), 1), 1)
    closeness = np.take_along_axis(similarity, near, 1)
    weights = np.exp(closeness[:, :LINKS] / np.float32(LINK_TEMPERATURE))
    # The two nearest are left out of the crowd: a tile of the sample may have made them itself.
    return near[:, :LINKS], weights / weights.sum(1, keepdims=True), closeness[:, 2:].mean(1)


@dataclass(frozen=True)
class Metric:
    """Three maps in a row: principal axes, whitening, and coordinates borrowed from the nearest anchors.

    Attributes:
        crowding: The mean and spread of crowding in the sample, and the weight of a tile's rarity.
        novelty: The share of a tile outside the principal axes that few tiles of the sample exceed.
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

    def project(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Unit vectors on the principal axes, and the share of each tile that those axes miss."""
        standard = values - self.centre
        standard *= self.gain
        principal = standard @ self.axes
        missed = 1 - np.vecdot(principal, principal) / (np.vecdot(standard, standard) + 1e-9)
        return unit(principal * self.axis_gain), missed

    def look(self, principal: np.ndarray) -> np.ndarray:
        """(n, LOOK_SIZE) unit vectors."""
        whitened = unit((principal - self.inner_centre) @ self.whitening)
        look = np.zeros((len(whitened), LOOK_SIZE), np.float32)
        look[:, : whitened.shape[1]] = whitened
        if len(self.anchors):
            near, weights, crowd = nearest_anchors(whitened, self.anchors)
            look[:, :-1] += (weights[:, None] @ self.anchor_coordinates[near])[:, 0]
            look[:, :WHITENED] = unit(look[:, :WHITENED])
            mean, spread, weight = self.crowding
            look[:, -1] = weight * np.clip((mean - crowd) / spread, 0, 4)
        return unit(look)

    def vectors(self, values: np.ndarray, measures: np.ndarray) -> tuple[np.ndarray, int]:
        """(n, SIZE) vectors in units of `STEP`, and how many of the tiles are unlike anything that was fitted."""
        principal, missed = self.project(values)
        vectors = np.hstack([self.look(principal), heat.heat_block(measures)])
        return np.rint(vectors / STEP).astype("<i2"), int((missed > self.novelty).sum())

    def save(self, path: Path) -> None:
        with path.open("wb") as stream:
            np.savez(stream, **vars(self) | {name: getattr(self, name).astype("<f2") for name in _HALF_PRECISION})

    @classmethod
    def load(cls, path: Path) -> "Metric":
        with np.load(path) as arrays:
            return cls(*(arrays[field.name].astype(np.float32) for field in fields(cls)))


_HALF_PRECISION = ("axes", "anchors", "anchor_coordinates")
