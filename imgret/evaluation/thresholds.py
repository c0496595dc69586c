"""Choosing a distance threshold from annotations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.evaluation.ground_truth import read_ground_truth
from imgret.evaluation.measures import Confusion, Measures
from imgret.evaluation.scores import SetScores
from imgret.evaluation.scoring import score_system
from imgret.evaluation.statistics import SEED
from imgret.evaluation.systems import System
from imgret.evaluation.topics import Topic
from imgret.io.paths import PathLike
from imgret.options.evaluate import ScoringOptions
from imgret.search.rankers import Ranker

if TYPE_CHECKING:
    from imgret.search.matches.finding import Finder


@dataclass(frozen=True, kw_only=True)
class DevelopmentSplit:
    """A threshold that was chosen on some groups and scored on the others.

    Attributes:
        threshold: The distance with the best F in the development part.
        development_groups: The groups whose queries chose it.
        development: What it scores there.
        test: What it scores in the other part.
        test_counts: The mean `tp`, `fp`, `fn` and `tn` in the other part.
    """

    threshold: float
    development_groups: Sequence[str]
    development: SetScores
    test: SetScores
    test_counts: Measures

    def to_dict(self) -> dict[str, Any]:
        return {
            "threshold": self.threshold,
            "development_groups": list(self.development_groups),
            "development": self.development.to_dict(),
            "test": self.test.to_dict() | self.test_counts,
        }


@dataclass(frozen=True)
class FromAnnotations:
    """Proposes the threshold of a watch that has the best F over the annotated scenes.

    Attributes:
        label: The label to watch for. It may be None if there is only one.
    """

    annotations: PathLike
    label: str | None

    def for_tiles(self, snapshot: Snapshot, ranker: Ranker) -> tuple[float, str]:
        topic = self._topic(snapshot)
        distances = topic.items.least(ranker.distances(topic.items.vectors, precise=True))
        return self._best(topic, distances)

    def for_matches(self, snapshot: Snapshot, finder: "Finder") -> tuple[float, str]:
        topic = self._topic(snapshot)
        matches = finder.likeliest()
        by_serial = np.full(snapshot.last_scene + 1, np.inf)
        np.minimum.at(by_serial, matches.serials, matches.distances)
        by_serial[matches.serials[matches.are_examples]] = 0
        return self._best(topic, by_serial[topic.items.serials])

    def _topic(self, snapshot: Snapshot) -> Topic:
        options = ScoringOptions(label=self.label, level="scene")
        truth = read_ground_truth(snapshot, self.annotations, options)
        if len(truth.labels) > 1:
            raise InputError(
                f"{self.annotations} has several labels. Name the one to watch for with --label."
            )
        return truth.topics()[0]

    def _best(self, topic: Topic, distances: np.ndarray) -> tuple[float, str]:
        counts = distances > 0  # the examples themselves prove nothing
        order = np.argsort(distances)
        order = order[counts[order] & np.isfinite(distances[order])]
        relevant = topic.grades[order] > 0
        if not relevant.any():
            raise InputError(
                f"{self.annotations} marks no relevant scene but the examples. "
                "Annotate more, or give --within."
            )
        taken = np.arange(1, len(order) + 1)
        f_scores = 2 * np.cumsum(relevant) / (taken + (topic.grades[counts] > 0).sum())
        best = int(f_scores.argmax())
        last_in_and_first_out = distances[order[best : best + 2]]
        origin = f"the annotations, where it has F {f_scores[best]:.2f}"
        return float(last_in_and_first_out.mean()), origin


def development_split(
    topics: Sequence[Topic], system: System, share: float, cutoffs: Sequence[int]
) -> DevelopmentSplit:
    """Choose a threshold on a `share` of the groups, and score it on the others.

    Neither part sees the other's items.
    """
    with_queries = {query.group for topic in topics for query in topic.queries}
    with_items = {group for topic in topics for group in topic.exclusions.groups}
    # The groups with queries are drawn apart from the rest, so each part gets its share of them.
    random = np.random.default_rng(SEED)
    chosen = _draw(with_queries, share, random) | _draw(with_items - with_queries, share, random)
    others = (with_queries | with_items) - chosen

    nothing_to_find = InputError(
        f"--dev {share} leaves one part of the {len(with_queries)} groups with nothing to find. "
        "Try another share."
    )
    try:
        best = score_system(_only(topics, chosen), system, cutoffs).curves.best_threshold()
        within = best.threshold if best else None
        tested = score_system(_only(topics, others), system, cutoffs, within).mean
    except InputError as error:
        raise nothing_to_find from error
    if best is None:
        raise nothing_to_find
    return DevelopmentSplit(
        threshold=best.threshold,
        development_groups=sorted(chosen & with_queries),
        development=best.scores,
        test=SetScores.from_measures(tested),
        test_counts={name: tested[name] for name in Confusion._fields},
    )


def _draw(groups: set[str], share: float, random: np.random.Generator) -> set[str]:
    shuffled = random.permutation(sorted(groups)).tolist()
    return set(shuffled[: round(share * len(groups))])


def _only(topics: Sequence[Topic], groups: set[str]) -> list[Topic]:
    """The topics with just these groups' queries, and with all other items left out."""
    parts = []
    for topic in topics:
        inside = np.array([group in groups for group in topic.exclusions.groups])
        grades = np.where(inside, topic.grades, np.nan)
        queries = [query for query in topic.queries if query.group in groups]
        parts.append(replace(topic, grades=grades, queries=queries))
    return parts
