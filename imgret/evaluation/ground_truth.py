"""From annotations to tasks: for each label, what is ranked, what is relevant and who asks."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from imgret.archive.names import SceneNames
from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.evaluation.items import Items, grades_by, judged_by, majority
from imgret.evaluation.matching import Match, match_all
from imgret.evaluation.protocol import (
    Barriers,
    Query,
    Task,
    example_query,
    file_queries,
    item_queries,
)
from imgret.io.files import PathLike
from imgret.io.tables import column_name
from imgret.io.text import folded
from imgret.labels.annotations import ALIASES, read_annotations
from imgret.options.evaluate import EvaluateOptions
from imgret.search.rankers import Ranker


@dataclass(frozen=True, eq=False)
class Labelled:
    """One label's items, and each assessor's grades of them."""

    label: str
    barriers: Barriers
    grades: dict[str, np.ndarray]
    given: list[Query] | None


@dataclass(frozen=True)
class GroundTruth:
    labels: list[Labelled]
    level: str
    grouped_by: str
    unjudged: str
    annotations: int
    unmatched: list[dict[str, str]]
    undated: int

    @property
    def assessors(self) -> list[str]:
        return list(self.labels[0].grades)

    def tasks(self, assessor: str | None = None) -> list[Task]:
        """Under one assessor, or the majority."""
        tasks = []
        for entry in self.labels:
            items = entry.barriers.items
            grades = majority(list(entry.grades.values())) if assessor is None else entry.grades[assessor]
            grades = grades if self.unjudged == "skip" else np.nan_to_num(grades)
            queries = entry.given
            if queries is None:
                prefix = f"{entry.label}:" if len(self.labels) > 1 else ""
                queries = item_queries(items, entry.label, np.flatnonzero(grades > 0).tolist(), prefix)
            tasks.append(
                Task(
                    items, grades, [entry.barriers.grouped(query, self.grouped_by) for query in queries], entry.barriers
                )
            )
        return tasks


def read_ground_truth(snapshot: Snapshot, source: PathLike, options: EvaluateOptions) -> GroundTruth:
    snapshot.require_tiles()
    names = SceneNames(snapshot)
    annotations = read_annotations(source, names, options.label)
    if options.assessor is not None:
        assessors = sorted({annotation.assessor for annotation in annotations})
        if not (annotations := [a for a in annotations if a.assessor == folded(options.assessor)]):
            raise InputError(f"{source} has no assessor {options.assessor!r}. It has: {', '.join(assessors)}.")
    matches, unmatched = match_all(annotations, snapshot, names)
    if not matches:
        raise InputError(
            f"No annotation of {source} matches the archive ({unmatched[0]['annotation']}: "
            f"{unmatched[0]['reason']}). Compare with: imgret list"
        )
    by_label = defaultdict(list)
    for match in matches:
        by_label[match.annotation.label].append(match)
    given = _given_queries(snapshot, source, options, by_label, names)
    labels = sorted(given or ([folded(options.label)] if options.label else by_label))
    if missing := [label for label in labels if label not in by_label]:
        raise InputError(
            f"No matched annotation of {source} has the label {missing[0]!r}. "
            f"Use one of: {', '.join(sorted(by_label)[:20])}."
        )
    kinds = {match.kind for match in matches}
    level = options.level or ("object" if "shape" in kinds else "tile" if "tile" in kinds else "scene")
    column = ALIASES.get(column_name(options.hold_out or "site"), column_name(options.hold_out or "site"))
    entries: list[Labelled] = []
    for label in labels:
        if level == "object" or not entries:
            items = Items.at_level(snapshot, level, [match for match in by_label[label] if match.annotation.grade > 0])
            groups, judged = items.values(column, matches), judged_by(items, matches)
            if groups is None and options.hold_out:
                raise InputError(
                    f"Neither {source} nor the archive has a column {options.hold_out!r} to hold out. Check its name."
                )
            grouped_by = column if groups else "scene"
            groups = groups or [scene.source for scene in snapshot.scenes_of(items.serials.tolist())]
            barriers = Barriers(
                items,
                [group or "" for group in groups],
                bool(options.hold_out),
                options.hold_out_days,
                options.hold_out_km,
            )
        entries.append(
            Labelled(label, barriers, grades_by(items, by_label[label], judged), given[label] if given else None)
        )
    undated = sum(not (annotation.scene or annotation.tile or annotation.period) for annotation in annotations)
    return GroundTruth(entries, level, grouped_by, options.unjudged, len(annotations), unmatched, undated)


def _given_queries(
    snapshot: Snapshot, source: PathLike, options: EvaluateOptions, by_label: dict[str, list[Match]], names: SceneNames
) -> dict[str, list[Query]] | None:
    """The queries of a file; or those of qrels whose query ids are themselves scenes or tiles."""
    queries = []
    if options.queries:
        for query in file_queries(options.queries, snapshot, options.label):
            label = query.label or (next(iter(by_label)) if len(by_label) == 1 else folded(query.id))
            if not query.label and label not in by_label:
                raise InputError(
                    f"{options.queries} does not say what {query.id} should find. Give --label, or a label column."
                )
            if not options.label or label == folded(options.label):
                queries.append(replace(query, label=label))
    elif "qrel" in str(source).lower() and not options.label:
        examples = {label: label.rpartition(":")[2].partition("#")[0] for label in by_label}
        if all(snapshot.find_tile(example) is not None or names.find(example) for example in examples.values()):
            queries = [example_query(example, snapshot, label, label, {}) for label, example in examples.items()]
    given = defaultdict(list)
    for query in queries:
        given[query.label].append(query)
    return given or None


def threshold_from(source: PathLike, label: str | None) -> Callable[[Snapshot, Ranker], tuple[float, str]]:
    """A way to propose a watch's threshold: the one with the best F over the annotated scenes."""

    def propose(snapshot: Snapshot, ranker: Ranker) -> tuple[float, str]:
        truth = read_ground_truth(snapshot, source, EvaluateOptions(label=label, level="scene"))
        if len(truth.labels) > 1:
            raise InputError(f"{source} has several labels. Name the one to watch for with --label.")
        (task,) = truth.tasks()
        distances = task.items.least(ranker.distances(task.items.vectors, precise=True))
        order = np.argsort(distances)
        order = order[distances[order] > 0]  # the examples themselves prove nothing
        right = np.cumsum(task.grades[order] > 0)
        if not len(order) or not right[-1]:
            raise InputError(f"{source} marks no relevant scene but the examples. Annotate more, or give --within.")
        scores = 2 * right / (np.arange(1, len(order) + 1) + right[-1])
        best = int(scores.argmax())
        return float(distances[order[best : best + 2]].mean()), f"the annotations, where it has F {scores[best]:.2f}"

    return propose
