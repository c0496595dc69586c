"""What an evaluation returns."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from imgret.errors import InputError
from imgret.evaluation.protocol import Task
from imgret.evaluation.scoring import Scores, ranked_items
from imgret.evaluation.systems import by_vectors
from imgret.io.files import PathLike, check_outputs, output_file
from imgret.io.tables import write_csv
from imgret.labels import trec
from imgret.options.evaluate import EvaluateOptions

CHANCE, HOT_PIXELS = "chance", "hot-pixel count"
MAX_GROUP_ROWS = 100


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`mean` and `queries` are the first system's. `systems` holds it, its rivals and the baselines."""

    protocol: dict[str, Any]
    systems: list[dict[str, Any]]
    studies: dict[str, Any]
    unmatched: list[dict[str, str]]
    scores: Scores = field(repr=False)
    options: EvaluateOptions = field(repr=False)
    tasks: Sequence[Task] = field(repr=False, default=())

    @property
    def mean(self) -> dict[str, float]:
        return self.systems[0]["mean"]

    @property
    def queries(self) -> list[dict[str, Any]]:
        return [vars(asked) | values for asked, values in zip(self.scores.asked, self.scores.values, strict=True)]

    @property
    def with_heat(self) -> dict[str, float] | None:
        """Mean average precision over the examples that show heat. A cold example rightly finds cold tiles."""
        hot = np.array([bool(asked.hot_pixels) for asked in self.scores.asked])
        return {"queries": int(hot.sum()), "map": float(self.scores.column("map")[hot].mean())} if hot.any() else None

    def missed_gate(self, fail_under: float | None) -> str | None:
        if fail_under is not None and self.mean["map"] < fail_under:
            return f"mAP is {self.mean['map']:.4f}, below the gate of {fail_under}."
        return None

    def broken_down(self, by: str) -> list[dict[str, Any]]:
        """Means for each "group" or "label", unless there is just one or there are very many."""
        parts = defaultdict(list)
        for asked, values in zip(self.scores.asked, self.scores.values, strict=True):
            parts[getattr(asked, by)].append(values)
        if not 1 < len(parts) <= MAX_GROUP_ROWS or (
            by == "group" and self.protocol["grouped_by"] in ("scene", "query")
        ):
            return []
        keys = ("map", f"P_{self.options.k}", "Rprec")
        return [
            {by: name, "queries": len(part)} | {k: float(np.mean([v[k] for v in part])) for k in keys}
            for name, part in sorted(parts.items())
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "mean": self.mean,
            "with_heat": self.with_heat,
            "baselines": {s["name"]: s["mean"] for s in self.systems if s["name"] in (CHANCE, HOT_PIXELS)},
            "protocol": self.protocol,
            "groups": self.broken_down("group"),
            "labels": self.broken_down("label"),
            **self.studies,
            "unmatched": self.unmatched,
            "systems": self.systems,
            "queries": self.queries,
        }

    def save(self, path: PathLike) -> None:
        """Everything as .json, or each query's measures as .csv."""
        check_outputs([path], (".json", ".csv"))
        if Path(path).suffix.lower() == ".csv":
            write_csv(path, self.queries)
        else:
            with output_file(path) as temporary:
                temporary.write_text(json.dumps(self.to_dict()), encoding="utf-8")

    def write_run(self, path: PathLike) -> None:
        def rankings() -> Iterator[tuple[str, list[str]]]:
            for task in self._scored_tasks():
                for query, distances in zip(
                    task.queries, by_vectors(self.options.yardstick)(task.items, task.queries), strict=True
                ):
                    yield query.id, [task.items.ids[item] for item in ranked_items(task, query, distances).tolist()]

        trec.write_run(path, rankings())

    def write_qrels(self, path: PathLike) -> None:
        """Only the relevant items are listed, less those that each query is not allowed to find."""
        trec.write_qrels(
            path,
            (
                (query.id, task.items.ids[item], task.grades[item])
                for task in self._scored_tasks()
                for query in task.queries
                for item in np.setdiff1d(task.relevant, task.barred(query)).tolist()
            ),
        )

    def _scored_tasks(self) -> list[Task]:
        if not self.tasks:
            raise InputError("Only an evaluation of an archive can be written as TREC files. Give --archive.")
        scored = {asked.query for asked in self.scores.asked}
        return [
            Task(t.items, t.grades, [query for query in t.queries if query.id in scored], t.barriers)
            for t in self.tasks
        ]
