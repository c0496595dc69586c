"""A fitted metric, and the vectors that it makes."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from imgret.heat import pixels as heat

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
        novelty: The crowding that few tiles of the sample fall below.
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
        """Unit vectors on the principal axes."""
        standard = values - self.centre
        standard *= self.gain
        return unit(standard @ self.axes * self.axis_gain)

    def whiten(self, principal: np.ndarray) -> np.ndarray:
        return unit((principal - self.inner_centre) @ self.whitening)

    def look(self, values: np.ndarray) -> tuple[np.ndarray, int]:
        """(n, LOOK_SIZE) unit vectors, and how many of the tiles lie far from every anchor."""
        whitened = self.whiten(self.project(values))
        look = np.zeros((len(whitened), LOOK_SIZE), np.float32)
        look[:, : whitened.shape[1]] = whitened
        if not len(self.anchors):
            return look, 0
        near, weights, crowd = nearest_anchors(whitened, self.anchors)
        look[:, :-1] += (weights[:, None] @ self.anchor_coordinates[near])[:, 0]
        look[:, :WHITENED] = unit(look[:, :WHITENED])
        mean, spread, weight = self.crowding
        look[:, -1] = weight * np.clip((mean - crowd) / spread, 0, 4)
        return unit(look), int((crowd < self.novelty).sum())

    def vectors(self, values: np.ndarray, measures: np.ndarray) -> tuple[np.ndarray, int]:
        """As `look`, with heat beside it: (n, SIZE), in units of `STEP`."""
        look, novel = self.look(values)
        return np.rint(np.hstack([look, heat.heat_block(measures)]) / STEP).astype("<i2"), novel

    def save(self, path: Path) -> None:
        with path.open("wb") as stream:
            np.savez(stream, **vars(self) | {name: getattr(self, name).astype("<f2") for name in _HALF_PRECISION})

    @classmethod
    def load(cls, path: Path) -> "Metric":
        with np.load(path) as arrays:
            return cls(*(arrays[field.name].astype(np.float32) for field in fields(cls)))


_HALF_PRECISION = ("axes", "anchors", "anchor_coordinates")
