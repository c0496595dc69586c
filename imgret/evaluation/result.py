"""What an evaluation returns."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from imgret.errors import InputError
from imgret.evaluation.assessors import AssessorStudy
from imgret.evaluation.breakdowns import BreakdownKey, HotQueries, Part, break_down, hot_queries
from imgret.evaluation.feedback import FeedbackRound
from imgret.evaluation.matching import Unmatched
from imgret.evaluation.protocol import ArchiveProtocol, RunProtocol
from imgret.evaluation.scores import Scores, SystemResult
from imgret.evaluation.systems import BASELINES, System
from imgret.evaluation.thresholds import DevelopmentSplit
from imgret.evaluation.topics import Topic
from imgret.io.files import output_file
from imgret.io.paths import PathLike, check_suffix
from imgret.io.tables import write_csv
from imgret.labels import trec
from imgret.options.evaluate import EvaluateOptions
from imgret.search.distance import Distance


@dataclass(frozen=True)
class Studies:
    """The optional parts of an evaluation. Each is None unless it was made.

    Attributes:
        split: The threshold that `dev` chose and tested.
        feedback: The rounds that `feedback` simulated.
        assessors: The comparison of assessors, if there are several.
    """

    split: DevelopmentSplit | None = None
    feedback: Sequence[FeedbackRound] | None = None
    assessors: AssessorStudy | None = None

    def to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = {}
        if self.split is not None:
            plain["split"] = self.split.to_dict()
        if self.feedback is not None:
            plain["feedback"] = [each.to_dict() for each in self.feedback]
        if self.assessors is not None:
            plain["assessors"] = self.assessors.to_dict()
        return plain


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation:
    """The scores of an archive or a TREC run, beside its rivals and the baselines.

    The attributes are typed results. `mean`, `queries`, `systems`, `studies`, `unmatched` and
    `protocol` give the same as plain dicts and lists, just as the JSON has them.

    Attributes:
        setup: How the evaluation was made.
        system_results: The system that was evaluated, then its rivals, then the baselines.
        study_results: The optional studies.
        unmatched_annotations: The annotations that mark nothing in the archive.
        scores: The first system's result for each query.
        options: The options that it was made with.
        topics: The queries and grades of each label. A TREC run has none.
        system: What ranked the topics' items.
    """

    setup: ArchiveProtocol | RunProtocol
    system_results: Sequence[SystemResult]
    study_results: Studies
    unmatched_annotations: Sequence[Unmatched]
    scores: Scores = field(repr=False)
    options: EvaluateOptions = field(repr=False)
    topics: Sequence[Topic] = field(repr=False, default=())
    system: System | None = field(repr=False, default=None)

    @property
    def mean(self) -> dict[str, float]:
        """The first system's mean of each measure, such as `mean["map"]`."""
        return self.systems[0]["mean"]

    @property
    def queries(self) -> list[dict[str, Any]]:
        """Each query's id (as `query`), `group`, `label`, `hot_pixels` and measures."""
        return [query.to_dict() for query in self.scores.queries]

    @cached_property
    def systems(self) -> list[dict[str, Any]]:
        """Each system's `name`, `mean`, `intervals`, `best_threshold` and `curves`.

        All but the first also have their `difference` from the first.
        """
        return [system.to_dict() for system in self.system_results]

    @cached_property
    def studies(self) -> dict[str, Any]:
        """Those of `split`, `feedback` and `assessors` that were made."""
        return self.study_results.to_dict()

    @cached_property
    def unmatched(self) -> list[dict[str, str]]:
        """Each `annotation` that marks nothing, with the `reason`."""
        return [each.to_dict() for each in self.unmatched_annotations]

    @cached_property
    def protocol(self) -> dict[str, Any]:
        """What was ranked and left out, and under which options."""
        return self.setup.to_dict()

    @property
    def hot_queries(self) -> HotQueries | None:
        """The score of the queries that show heat, if any does."""
        return hot_queries(self.scores.queries)

    @property
    def with_heat(self) -> dict[str, float] | None:
        """`hot_queries` as a plain dict, with `queries` and `map`."""
        hot = self.hot_queries
        return hot.to_dict() if hot else None

    @property
    def distance(self) -> Distance:
        """The distance that the archive was ranked by."""
        return Distance(self.options.metric, self.options.weight)

    def breakdown(self, by: BreakdownKey) -> list[Part]:
        """The first system's means for each group or label.

        Args:
            by: "group" or "label".

        Returns:
            The parts by name. There are none if there would be just one or very many, or if the
            groups are only single scenes or queries.
        """
        if by == "group" and self.setup.grouped_by in ("scene", "query"):
            return []
        return break_down(self.scores.queries, by, self.setup.k)

    def broken_down(self, by: BreakdownKey) -> list[dict[str, Any]]:
        """`breakdown` as plain dicts.

        Args:
            by: "group" or "label".
        """
        return [part.to_dict() for part in self.breakdown(by)]

    @property
    def missed_gate(self) -> str | None:
        """A sentence that says that mAP is below `fail_under`, or None if it is not."""
        fail_under = self.options.fail_under
        reached = self.scores.mean["map"]
        if fail_under is not None and reached < fail_under:
            return f"mAP is {reached:.4f}, below the gate of {fail_under}."
        return None

    def to_dict(self) -> dict[str, Any]:
        """Everything, as `imgret evaluate --json` prints it."""
        baselines = [system for system in self.systems if system["name"] in BASELINES]
        return {
            "mean": self.mean,
            "with_heat": self.with_heat,
            "baselines": {system["name"]: system["mean"] for system in baselines},
            "protocol": self.protocol,
            "groups": self.broken_down("group"),
            "labels": self.broken_down("label"),
            **self.studies,
            "unmatched": self.unmatched,
            "systems": self.systems,
            "queries": self.queries,
        }

    def save(self, path: PathLike) -> None:
        """Write the results to a file.

        Args:
            path: A .json file for everything, or a .csv file for each query's measures.

        Raises:
            InputError: The name has another ending, or the file cannot be written.
        """
        check_suffix(path, (".json", ".csv"))
        if Path(path).suffix.lower() == ".csv":
            write_csv(path, self.queries)
        else:
            with output_file(path) as temporary:
                temporary.write_text(json.dumps(self.to_dict()), encoding="utf-8")

    def write_run(self, path: PathLike) -> None:
        """Write each scored query's whole ranking as a TREC run.

        Args:
            path: The file to write.

        Raises:
            InputError: No archive was evaluated, or the file cannot be written.
        """
        trec.write_run(path, self._ranked_ids())

    def write_qrels(self, path: PathLike) -> None:
        """Write as TREC qrels the relevant items that each scored query is allowed to find.

        Args:
            path: The file to write.

        Raises:
            InputError: No archive was evaluated, or the file cannot be written.
        """
        judgements = (
            (query.id, topic.items.ids[item], topic.grades[item])
            for topic in self._scored_topics()
            for query in topic.queries
            for item in np.setdiff1d(topic.relevant, topic.excluded(query)).tolist()
        )
        trec.write_qrels(path, judgements)

    def _ranked_ids(self) -> Iterator[tuple[str, list[str]]]:
        for topic in self._scored_topics():
            assert self.system
            by_query = self.system(topic.items, topic.queries)
            for query, distances in zip(topic.queries, by_query, strict=True):
                ranked = topic.ranked_items(query, distances).tolist()
                yield query.id, [topic.items.ids[item] for item in ranked]

    def _scored_topics(self) -> list[Topic]:
        """The topics without the queries that had nothing to find."""
        if not self.topics:
            raise InputError(
                "Only an evaluation of an archive can be written as TREC files. Give --archive."
            )
        scored = {query.id for query in self.scores.queries}
        return [
            replace(topic, queries=[query for query in topic.queries if query.id in scored])
            for topic in self.topics
        ]
