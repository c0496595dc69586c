"""The metric as archive format 1 fitted it. Its vectors stay in use until the next refit."""

from dataclasses import dataclass, replace

import numpy as np

from imgret.metric.model import (
    BACKGROUND,
    LOOK_SIZE,
    OWN_ANCHORS,
    RARITY,
    AnchorLinks,
    Metric,
    link_to_anchors,
)

# All as they were when the metric was fitted.
_LINK_TEMPERATURE = 0.11
_CROWDING_ANCHORS = 12
_MAX_RARITY = 4


@dataclass(frozen=True)
class _Format1Metric(Metric):
    """Every tile's diffusion coordinates weigh the same, and rarity is a lack of crowding.

    Attributes:
        weights: The mean and the standard deviation of crowding, and the weight of rarity.
    """

    def _links(self, whitened: np.ndarray) -> AnchorLinks:
        links = link_to_anchors(whitened, self.anchors, self.handicaps, _LINK_TEMPERATURE)
        return links._replace(similarity=links.similarity[:, :_CROWDING_ANCHORS])

    def _weigh(self, look: np.ndarray, links: AnchorLinks) -> None:
        mean, std, weight = self.weights
        look[:, RARITY] = weight * np.clip(
            (mean - links.crowding(OWN_ANCHORS)) / std, 0, _MAX_RARITY
        )


def metric_of_format_1(arrays: dict[str, np.ndarray]) -> Metric:
    """It kept no tiles, so its first anchors stand for ordinary ground."""
    metric = _Format1Metric(
        weights=arrays.pop("crowding"),
        handicaps=np.zeros(len(arrays["anchors"]), np.float32),
        commonness=np.zeros(0, np.float32),
        background=np.zeros((0, LOOK_SIZE), np.float32),
        **arrays,
    )
    return replace(metric, background=metric.look_of_whitened(metric.anchors[:BACKGROUND])[0])
