"""`evaluate`: an archive against annotations, or a TREC run against qrels."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from imgret.api.archive import Archive
from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.evaluation import studies
from imgret.evaluation.ground_truth import GroundTruth, read_ground_truth
from imgret.evaluation.items import majority
from imgret.evaluation.measures import Outcome, outcome_of
from imgret.evaluation.result import CHANCE, HOT_PIXELS, Evaluation
from imgret.evaluation.scoring import Asked, Scores, by_chance, collect, score, thresholds_for
from imgret.evaluation.systems import by_hot_pixels, by_vectors, rival
from imgret.io.files import PathLike
from imgret.labels import trec
from imgret.options.evaluate import EvaluateOptions

_RUN_OPTIONS = ("k", "within", "compare", "ties", "unjudged")


def evaluate(
    archive: PathLike | Archive | None = None, annotations: PathLike | None = None, *,
    run: PathLike | None = None, qrels: PathLike | None = None, **options: Any,
) -> Evaluation:  # fmt: skip
    """Score an archive against annotations, or a run against qrels. `options` are those of `EvaluateOptions`."""
    settings = EvaluateOptions(**options)
    if run and qrels and not (archive or annotations):
        return _evaluate_run(run, qrels, settings)
    if archive and annotations and not (run or qrels):
        snapshot = (archive if isinstance(archive, Archive) else Archive.open(archive)).snapshot()
        return _evaluate_archive(snapshot, annotations, settings)
    raise InputError(
        "Give --archive with --annotations, or --run with --qrels. To set a run beside an archive, use --compare."
    )


def _evaluate_archive(snapshot: Snapshot, annotations: PathLike, options: EvaluateOptions) -> Evaluation:
    rivals = {name: rival(name) for name in options.rivals}
    truth = read_ground_truth(snapshot, annotations, options)
    tasks, ours, cutoffs = truth.tasks(), by_vectors(options.yardstick), options.cutoffs
    scores = score(tasks, ours, cutoffs, options.within)
    chance = by_chance(scores, cutoffs).summary(CHANCE, scores)
    # Where nothing is hot, counting hot pixels is just chance.
    counting = (
        score(tasks, by_hot_pixels, cutoffs).summary(HOT_PIXELS, scores)
        if snapshot.column("hot_pixels").any()
        else chance
    )
    systems = [
        scores.summary("imgret"),
        *(score(tasks, system, cutoffs).summary(name, scores) for name, system in rivals.items()),
        counting | {"name": HOT_PIXELS, "best_threshold": None},
        chance,
    ]
    extras: dict[str, Any] = {}
    if options.dev:
        extras["split"] = studies.development_split(tasks, ours, options.dev, cutoffs)
    if options.feedback:
        extras["feedback"] = studies.feedback(tasks, options.yardstick, options.feedback, options.rounds, cutoffs)
    if len(truth.assessors) > 1:
        extras["assessors"] = _assessors(truth, scores, options)
    first = truth.labels[0]
    protocol = {
        "archive": str(snapshot.folder),
        "metric_version": snapshot.metric_version,
        "annotations": os.fspath(annotations),
        "annotation_count": truth.annotations,
        "undated_shapes": truth.undated,
        "labels": [entry.label for entry in truth.labels],
        "level": truth.level,
        "items": len(first.barriers.items),
        "unjudged_items": int(np.isnan(majority(list(first.grades.values()))).sum()),
        "queries": len(scores.asked),
        "queries_with_nothing_to_find": sum(len(task.queries) for task in tasks) - len(scores.asked),
        "grouped_by": truth.grouped_by,
        "ties": "worst",
        **{
            name: getattr(options, name)
            for name in ("unjudged", "hold_out", "hold_out_days", "hold_out_km", "k", "within", "metric")
        },
    }
    return Evaluation(protocol, systems, extras, truth.unmatched, scores, options, tasks)


def _assessors(truth: GroundTruth, by_majority: Scores, options: EvaluateOptions) -> dict[str, Any]:
    means = {"majority": by_majority.mean}
    for name in truth.assessors:
        with suppress(InputError):  # this one marked too little to ask anything
            means[name] = score(truth.tasks(name), by_vectors(options.yardstick), options.cutoffs).mean
    return studies.agreement([entry.grades for entry in truth.labels]) | {"scores": means}


def _evaluate_run(run: PathLike, qrels: PathLike, options: EvaluateOptions) -> Evaluation:
    for option in fields(options):
        if option.name not in _RUN_OPTIONS and getattr(options, option.name) not in (option.default, {}):
            raise InputError(
                f"--{option.name.replace('_', '-')} needs an archive, and does not apply to --run. Drop it."
            )
    grades = trec.read_qrels(qrels)
    if not grades:
        raise InputError(f"{qrels} holds no judgement. Check the file.")

    def scored(table: trec.Table, settings: EvaluateOptions) -> Scores:
        outcomes = list(run_outcomes(table, grades, settings))
        return collect(outcomes, thresholds_for(outcome for _, outcome in outcomes), settings.cutoffs, settings.within)

    table = trec.read_run(run)
    scores = scored(table, options)
    rivals = [scored(trec.read_run(name), options).summary(name, scores) for name in options.rivals]
    systems = [scores.summary(Path(run).name), *rivals, by_chance(scores, options.cutoffs).summary(CHANCE, scores)]
    protocol = {
        "run": os.fspath(run),
        "annotations": os.fspath(qrels),
        "queries": len(grades),
        "queries_missing_from_run": len(grades.keys() - table.keys()),
        "map_with_worst_ties": scored(table, replace(options, ties="worst")).mean["map"],
        "grouped_by": "query",
        **{name: getattr(options, name) for name in ("ties", "unjudged", "k", "within")},
    }
    unmatched = [
        {"annotation": query, "reason": "the run has this query and the qrels do not"}
        for query in table
        if query not in grades
    ]
    return Evaluation(protocol, systems, {}, unmatched, scores, options)


def run_outcomes(run: trec.Table, qrels: trec.Table, options: EvaluateOptions) -> Iterator[tuple[Asked, Outcome]]:
    """A query that the run leaves out scores zero, as with trec_eval -c. Distance is minus the score."""
    for query, judged in qrels.items():
        found = run.get(query, {})
        names = sorted(judged if options.unjudged == "skip" else {*found, *judged}, key=trec.token, reverse=True)
        grades = np.array([max(judged.get(name, 0), 0) for name in names], float)
        distances = np.array([-found.get(name, -np.inf) for name in names], float)
        order = np.argsort(distances, kind="stable")[: np.isfinite(distances).sum()]
        outcome = outcome_of(distances, np.flatnonzero(grades), grades, np.empty(0, int))
        if options.ties == "trec":  # by descending id
            outcome = replace(outcome, ranks=np.flatnonzero(grades[order]) + 1, gains=grades[order][grades[order] > 0])
        yield Asked(query, query), outcome
