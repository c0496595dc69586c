"""From annotations to topics: for each label, what is ranked, what is relevant and what asks."""

import logging
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from imgret.archive.names import SceneNames
from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.evaluation.exclusions import Exclusions
from imgret.evaluation.grades import grades_by_assessor, judged_by_assessor, majority
from imgret.evaluation.groups import groups_in_column
from imgret.evaluation.items import Items
from imgret.evaluation.matching import Marking, Unmatched, match_annotations
from imgret.evaluation.queries import Query, example_query, item_query, read_queries
from imgret.evaluation.topics import Topic
from imgret.io.paths import PathLike
from imgret.io.text import folded
from imgret.labels.annotations import Annotation
from imgret.labels.columns import standard_name
from imgret.labels.reading import read_annotations
from imgret.options.evaluate import ScoringOptions
from imgret.options.spelling import spelled

log = logging.getLogger(__name__)

# A search for matches takes a thousand times as long as one for tiles, so of each label's objects
# at most this many are queries.
MATCH_QUERIES = 20
# The column that groups the items when none is held out.
DEFAULT_GROUP_COLUMN = "site"
# How many labels a message lists. Qrels have one for every query.
MAX_LABELS_LISTED = 20


@dataclass(frozen=True, eq=False, kw_only=True)
class LabelTruth:
    """What the assessors said of one label.

    Attributes:
        label: The label.
        exclusions: Its items, with their groups.
        grades: Each assessor's grade of each item, or NaN.
        given_queries: The queries that the user gave. None makes every relevant item a query.
    """

    label: str
    exclusions: Exclusions
    grades: Mapping[str, np.ndarray]
    given_queries: Sequence[Query] | None

    @property
    def majority_grades(self) -> np.ndarray:
        return majority(list(self.grades.values()))


@dataclass(frozen=True, kw_only=True)
class GroundTruth:
    """Annotations as they apply to one archive.

    Attributes:
        labels: The labels to score, in alphabetical order.
        level: What is ranked: "tile", "scene", "object" or "match".
        skip_unjudged: Whether unjudged items are left out. Otherwise they are irrelevant.
        annotation_count: How many annotations were read.
        undated_shapes: How many of them apply to every date of their place.
        unmatched: Those that mark no tile.
    """

    labels: Sequence[LabelTruth]
    level: str
    skip_unjudged: bool
    annotation_count: int
    undated_shapes: int
    unmatched: Sequence[Unmatched]

    @property
    def assessors(self) -> list[str]:
        return list(self.labels[0].grades)

    @property
    def grouped_by(self) -> str:
        return self.labels[0].exclusions.grouped_by

    def topics(self, assessor: str | None = None) -> list[Topic]:
        """A topic for each label, as one assessor grades it or else as the majority does."""
        return [self._topic(truth, assessor) for truth in self.labels]

    def _topic(self, truth: LabelTruth, assessor: str | None) -> Topic:
        grades = truth.majority_grades if assessor is None else truth.grades[assessor]
        if not self.skip_unjudged:
            grades = np.nan_to_num(grades)
        exclusions = truth.exclusions
        queries = truth.given_queries
        if queries is None:
            # An item may be a query for several labels, and each needs an id of its own.
            prefix = f"{truth.label}:" if len(self.labels) > 1 else ""
            relevant = np.flatnonzero(grades > 0).tolist()
            if self.level == "match":
                relevant = relevant[:: -(-len(relevant) // MATCH_QUERIES) or 1]
            queries = [item_query(exclusions.items, item, truth.label, prefix) for item in relevant]
        grouped = [exclusions.with_group(query) for query in queries]
        return Topic(grades=grades, queries=grouped, exclusions=exclusions)


def read_ground_truth(snapshot: Snapshot, source: PathLike, options: ScoringOptions) -> GroundTruth:
    """Read the annotations at `source`, and find what they say of the archive's items."""
    snapshot.require_tiles()
    names = SceneNames(snapshot)
    annotations = read_annotations(source, names, options.label)
    if options.assessor is not None:
        annotations = _by_one_assessor(annotations, options.assessor, source)
    markings, unmatched = match_annotations(annotations, snapshot, names)
    if not markings:
        raise InputError(
            f"No annotation of {source} matches the archive ({unmatched[0].annotation}: "
            f"{unmatched[0].reason}). Compare with: imgret list"
        )

    by_label = defaultdict(list)
    for marking in markings:
        by_label[marking.annotation.label].append(marking)
    given = _given_queries(snapshot, names, source, options, by_label.keys())
    level = _level(markings, snapshot, options, source)

    labels: list[LabelTruth] = []
    for label in _labels_to_score(by_label.keys(), given.keys(), options.label, source):
        # Objects differ from label to label. Tiles and scenes are set up once for all of them.
        if level in ("object", "match") or not labels:
            relevant = [marking for marking in by_label[label] if marking.annotation.grade > 0]
            items = Items.at_level(snapshot, "object" if level == "match" else level, relevant)
            exclusions = _exclusions(items, markings, options, source)
            judged = judged_by_assessor(items, markings)
        grades = grades_by_assessor(items, by_label[label], judged)
        labels.append(
            LabelTruth(
                label=label, exclusions=exclusions, grades=grades, given_queries=given.get(label)
            )
        )
    return GroundTruth(
        labels=labels,
        level=level,
        skip_unjudged=options.unjudged == "skip",
        annotation_count=len(annotations),
        undated_shapes=sum(not (each.target or each.period) for each in annotations),
        unmatched=unmatched,
    )


def _by_one_assessor(
    annotations: Sequence[Annotation], assessor: str, source: PathLike
) -> list[Annotation]:
    own = [annotation for annotation in annotations if annotation.assessor == folded(assessor)]
    if not own:
        known = ", ".join(sorted({annotation.assessor for annotation in annotations}))
        raise InputError(f"{source} has no assessor {assessor!r}. It has: {known}.")
    return own


def _level(
    markings: Sequence[Marking], snapshot: Snapshot, options: ScoringOptions, source: PathLike
) -> str:
    """The one that is asked for, or else that of the annotations."""
    kinds = {marking.kind for marking in markings}
    are_boxes = all(marking.annotation.is_box for marking in markings)
    if options.level == "match" and "shape" not in kinds:
        raise InputError(f"{source} has no box or polygon for a match to find. Drop --level.")
    if options.level == "match" or (are_boxes and not options.level):
        cause = snapshot.settings.why_no_matches()
        if options.needs_tiles:
            cause = "--feedback, --metric and --weight need tiles"
        if not cause:
            return "match"
        log.warning("%s", spelled(f"Whole tiles are scored, not matches: {cause}."))
    elif options.level:
        return options.level
    if "shape" in kinds:
        return "object"
    return "tile" if "tile" in kinds else "scene"


def _labels_to_score(
    annotated: Collection[str], of_queries: Collection[str], chosen: str | None, source: PathLike
) -> list[str]:
    """Those of the given queries, else the chosen one, else all that are annotated."""
    if of_queries:
        labels = sorted(of_queries)
    elif chosen:
        labels = [folded(chosen)]
    else:
        labels = sorted(annotated)
    for label in labels:
        if label not in annotated:
            known = ", ".join(sorted(annotated)[:MAX_LABELS_LISTED])
            raise InputError(
                f"No matched annotation of {source} has the label {label!r}. Use one of: {known}."
            )
    return labels


def _exclusions(
    items: Items, markings: Sequence[Marking], options: ScoringOptions, source: PathLike
) -> Exclusions:
    """Groups are the values of the held-out column, else of site, else scenes."""
    column = standard_name(options.hold_out or DEFAULT_GROUP_COLUMN)
    groups = groups_in_column(items, column, markings)
    if groups is None:
        if options.hold_out:
            raise InputError(
                f"Neither {source} nor the archive has a column {options.hold_out!r} to hold out. "
                "Check its name."
            )
        column = "scene"
        groups = [scene.source for scene in items.scenes]
    return Exclusions(
        items=items,
        groups=groups,
        grouped_by=column,
        hold_out_group=bool(options.hold_out),
        days=options.hold_out_days,
        km=options.hold_out_km,
    )


def _given_queries(
    snapshot: Snapshot,
    names: SceneNames,
    source: PathLike,
    options: ScoringOptions,
    labels: Collection[str],
) -> dict[str, list[Query]]:
    """The queries that the user gave, by label. It is empty if there are none."""
    queries = []
    if options.queries:
        queries = _queries_of_file(options.queries, snapshot, options.label, labels)
    elif "qrel" in str(source).lower() and not options.label:
        queries = _queries_of_qrels(labels, snapshot, names)
    by_label: dict[str, list[Query]] = {}
    for query in queries:
        by_label.setdefault(query.label, []).append(query)
    return by_label


def _queries_of_file(
    path: PathLike, snapshot: Snapshot, chosen: str | None, labels: Collection[str]
) -> list[Query]:
    """The file's queries for the `chosen` label, or for every label."""
    queries = []
    for query in read_queries(path, snapshot, chosen):
        label = query.label or _implied_label(query, labels, path)
        if not chosen or label == folded(chosen):
            queries.append(replace(query, label=label))
    return queries


def _implied_label(query: Query, labels: Collection[str], path: PathLike) -> str:
    """The only label that there is, else the query's own id, as in qrels."""
    if len(labels) == 1:
        return next(iter(labels))
    if folded(query.id) not in labels:
        raise InputError(
            f"{path} does not say what {query.id} should find. Give --label, or a label column."
        )
    return folded(query.id)


def _queries_of_qrels(
    query_ids: Collection[str], snapshot: Snapshot, names: SceneNames
) -> list[Query]:
    """If every query id names a tile or a scene of the archive, those are the examples."""
    # `write_qrels` gives ids of the form [LABEL:]EXAMPLE[#OBJECT].
    examples = {query_id: query_id.rpartition(":")[2].partition("#")[0] for query_id in query_ids}
    for example in examples.values():
        if snapshot.find_tile(example) is None and not names.find(example):
            return []
    return [
        example_query(example, snapshot, query_id=query_id, label=query_id)
        for query_id, example in examples.items()
    ]
