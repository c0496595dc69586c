"""The record of how an evaluation was made. Its fields are the JSON's keys, in their order."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class ArchiveProtocol:
    """How an archive was scored. The fields from `unjudged` on repeat the options.

    Attributes:
        archive: The archive's folder.
        metric_version: The fit of the metric that the distances belong to.
        annotations: Where the annotations were read from.
        annotation_count: How many there are.
        undated_shapes: How many of them apply to every date of their place.
        labels: The labels that were scored.
        level: What was ranked: "tile", "scene", "object" or "match".
        items: How many items there are, for the first label.
        unjudged_items: How many of those nobody judged.
        queries: How many queries were scored.
        queries_with_nothing_to_find: How many more were not.
        grouped_by: The column whose values are the groups.
        ties: Always "worst": against the system.
    """

    archive: str
    metric_version: str | None
    annotations: str
    annotation_count: int
    undated_shapes: int
    labels: list[str]
    level: str
    items: int
    unjudged_items: int
    queries: int
    queries_with_nothing_to_find: int
    grouped_by: str
    ties: str = "worst"
    unjudged: str
    hold_out: str | None
    hold_out_days: float | None
    hold_out_km: float | None
    k: int
    within: float | None
    metric: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, kw_only=True)
class RunProtocol:
    """How a TREC run was scored. The fields from `ties` on repeat the options.

    Attributes:
        run: The run's file.
        annotations: The qrels file.
        queries: How many queries the qrels have.
        queries_missing_from_run: How many of them the run lacks. They score zero.
        map_with_worst_ties: The mAP with every tie broken against the run.
        grouped_by: Always "query": each is a group of its own.
    """

    run: str
    annotations: str
    queries: int
    queries_missing_from_run: int
    map_with_worst_ties: float
    grouped_by: str = "query"
    ties: str
    unjudged: str
    k: int
    within: float | None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
