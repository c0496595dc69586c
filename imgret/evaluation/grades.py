"""Each item's grade, by assessor and by majority. NaN stands for "not judged"."""

from collections.abc import Mapping, Sequence

import numpy as np

from imgret.evaluation.items import Items
from imgret.evaluation.matching import Marking


def judged_by_assessor(items: Items, markings: Sequence[Marking]) -> dict[str, np.ndarray]:
    """Which items each assessor has looked at. Drawing a shape counts for its whole scene."""
    judged = {}
    for assessor in sorted({marking.annotation.assessor for marking in markings}):
        own = [marking for marking in markings if marking.annotation.assessor == assessor]
        whole_scenes = [marking.serial for marking in own if marking.kind != "tile"]
        single_tiles = [marking.rows[0] for marking in own if marking.kind == "tile"]
        seen = np.isin(items.serials, whole_scenes)
        seen[items.holding(np.array(single_tiles, int))] = True
        judged[assessor] = seen
    return judged


def grades_by_assessor(
    items: Items, markings: Sequence[Marking], judged: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Each assessor's highest grade of each item, given the markings of one label.

    An item that they looked at and did not mark has the grade 0.
    """
    grades = {assessor: np.where(seen, 0.0, np.nan) for assessor, seen in judged.items()}
    for marking in markings:
        own = grades[marking.annotation.assessor]
        marked = items.marked_by(marking)
        own[marked] = np.fmax(own[marked], marking.annotation.grade)
    return grades


def majority(grades: Sequence[np.ndarray]) -> np.ndarray:
    """Each item's median grade among those who judged it. An even split takes the lower grade."""
    ascending = np.sort(np.stack(grades), axis=0)  # NaN sorts last
    votes = (~np.isnan(ascending)).sum(axis=0)
    lower_middle = np.maximum(votes - 1, 0) // 2
    return ascending[lower_middle, np.arange(ascending.shape[1])]
