"""Hot objects: connected pixels that outshine their surroundings as heat does."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from imgret.heat import candidates
from imgret.heat.artefacts import is_artefact
from imgret.heat.confidence import FLOOR, LIKELY, confidence_of
from imgret.heat.evidence import gather_evidence
from imgret.heat.glow import Glow, measure_glows
from imgret.heat.survey import Survey, survey_regions
from imgret.scenes.infrared import Infrared


@dataclass(frozen=True, eq=False)
class HotObject:
    """One connected object. Its arrays have a value for each pixel, in reading order.

    Attributes:
        rows: In the window that was searched.
        saturated: Where swir22 or swir16 gives only a lower bound, or folded.
        excess: Reflectance above the ground's in swir22.
        hottest: The row and column of the hottest pixel.
        confidence: From `FLOOR` to 1.
        pixel_metres: The width and height of a pixel.
    """

    rows: np.ndarray
    cols: np.ndarray
    saturated: np.ndarray
    excess: np.ndarray
    hottest: tuple[int, int]
    confidence: float
    glow: Glow
    pixel_metres: tuple[float, float]

    @property
    def likely(self) -> bool:
        return self.confidence >= LIKELY

    @property
    def pixel_area(self) -> float:
        return float(math.prod(self.pixel_metres))

    @property
    def area(self) -> float:
        """In square metres."""
        return len(self.rows) * self.pixel_area

    def renumbered(self, rows: np.ndarray, cols: np.ndarray) -> "HotObject":
        """The same object, given a new number for each row and each column of its window."""
        row, col = self.hottest
        hottest = int(rows[row]), int(cols[col])
        return replace(self, rows=rows[self.rows], cols=cols[self.cols], hottest=hottest)


def find_hot_objects(
    infrared: Infrared, pixel_metres: tuple[float, float], seeds: np.ndarray | None = None
) -> list[HotObject]:
    """The likely objects and weaker candidates of a window, in the order of their first pixels.

    Args:
        infrared: Only its pixels within `REACH` rows and columns of a seed are looked at.
        pixel_metres: The width and height of one of its pixels.
        seeds: Some of its seeds, if not all. Those left out must be beyond the reach of these.
    """
    if seeds is None:
        seeds = candidates.seeds(infrared)
    surveys = survey_regions(infrared, seeds, math.sqrt(math.prod(pixel_metres)))
    return [found for survey in surveys for found in _objects(survey, pixel_metres)]


def _objects(survey: Survey, pixel_metres: tuple[float, float]) -> Iterator[HotObject]:
    confidence = np.where(is_artefact(survey), 0, confidence_of(gather_evidence(survey)))
    body = survey.body
    glows = measure_glows(survey)
    saturated = survey.saturation.either
    excess = body.swir22.astype(np.float32)
    # swir16 tells saturated pixels apart, and near infrared those that saturate both.
    heat = body.swir22 + np.maximum(body.swir16, 0) + saturated * np.maximum(body.nir, 0)
    bounds = np.append(0, np.cumsum(body.groups.sizes()))
    for number in np.flatnonzero(confidence >= FLOOR).tolist():
        own = slice(bounds[number], bounds[number + 1])
        hottest = own.start + heat[own].argmax()
        yield HotObject(
            rows=survey.rows[own],
            cols=survey.cols[own],
            saturated=saturated[own],
            excess=excess[own],
            hottest=(int(survey.rows[hottest]), int(survey.cols[hottest])),
            confidence=float(confidence[number]),
            glow=Glow(*glows[number].tolist()),
            pixel_metres=pixel_metres,
        )
