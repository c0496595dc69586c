"""All that is needed to score a window, which a watch can keep."""

import io
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import shapely

from imgret.search.matches.peaks import Scored
from imgret.search.matches.shapes import Shape
from imgret.search.matches.space import Space
from imgret.search.matches.windows import Means
from imgret.search.regression import Regression, as_distances

# At a scene's edge, a window has fewer cells, and so matches by chance more often.
# Its prediction is scaled by its known share to this power.
UNKNOWN_POWER = 1
# Predictions above this are bent so as never to reach 1, which is kept for the examples themselves.
_KNEE = 0.8


@dataclass(frozen=True)
class Model:
    shape: Shape
    space: Space
    regression: Regression

    def score(self, chunks: Iterable[Means]) -> Scored:
        parts = [(np.empty(0, int), np.empty(0, int), np.empty(0, int), np.empty(0, np.float32))]
        for means in chunks:
            vectors = self.space.vectors(means.values.reshape(-1, len(self.space.centre)))
            predictions = self.regression.predict(vectors).reshape(means.known.shape)
            predictions *= means.known**UNKNOWN_POWER
            predictions[means.known == 0] = -np.inf
            turns = predictions.argmax(1)
            best = predictions[np.arange(len(turns)), turns]
            parts.append((means.keys, means.tiles, turns, as_distances(_below_one(best))))
        keys, *others = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(keys)
        return Scored(keys[order], *(column[order] for column in others))

    def to_bytes(self) -> bytes:
        stream = io.BytesIO()
        outline = np.frombuffer(self.shape.outline.wkb, np.uint8)
        np.savez(stream, outline=outline, **vars(self.space), **vars(self.regression))
        return stream.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Model":
        with np.load(io.BytesIO(stored)) as arrays:
            return cls(
                Shape(shapely.from_wkb(arrays["outline"].tobytes())),
                Space(arrays["centre"], arrays["whitening"]),
                Regression(arrays["slopes"], arrays["centres"], arrays["votes"]),
            )


def _below_one(predictions: np.ndarray) -> np.ndarray:
    excess = np.maximum(predictions - _KNEE, 0)
    return np.asarray(predictions - excess**2 / (excess + 1 - _KNEE))
