"""Making an evaluation: of an archive against annotations, or of a TREC run against qrels."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.evaluation.assessors import compare_assessors
from imgret.evaluation.feedback import simulate_feedback
from imgret.evaluation.ground_truth import GroundTruth, read_ground_truth
from imgret.evaluation.matching import Unmatched
from imgret.evaluation.protocol import ArchiveProtocol, RunProtocol
from imgret.evaluation.rankings import rankings_of_run
from imgret.evaluation.result import Evaluation, Studies
from imgret.evaluation.scores import Scores, SystemResult
from imgret.evaluation.scoring import score_chance, score_rankings, score_system
from imgret.evaluation.systems import (
    CHANCE,
    HOT_PIXELS,
    IMGRET,
    TILES,
    System,
    by_hot_pixels,
    by_vectors,
    rival,
)
from imgret.evaluation.thresholds import development_split
from imgret.evaluation.topics import Topic
from imgret.io.paths import PathLike
from imgret.labels import trec
from imgret.options.evaluate import EvaluateOptions
from imgret.search.distance import Distance


def evaluate_archive(
    snapshot: Snapshot, annotations: PathLike, options: EvaluateOptions
) -> Evaluation:
    """Score an archive against annotations, beside its rivals and the baselines.

    Args:
        snapshot: The archive.
        annotations: A file or folder of annotations, or the word "folders".
        options: The protocol, the rivals and the studies. No file is written here.

    Raises:
        InputError: The annotations cannot be read, match nothing, or leave nothing to find.
    """
    # First, so that a mistyped rival is refused before the work.
    rivals = {name: rival(name) for name in options.rivals}
    truth = read_ground_truth(snapshot, annotations, options)
    topics = truth.topics()
    distance = Distance(options.metric, options.weight)

    own_system = by_vectors(distance)
    if truth.level == "match":
        from imgret.evaluation.matches import ByMatches

        rivals = {TILES: own_system} | rivals
        own_system = ByMatches()

    scores = score_system(topics, own_system, options.cutoffs, options.within)
    systems = [scores.summary(IMGRET)]
    for name, system in rivals.items():
        systems.append(score_system(topics, system, options.cutoffs).summary(name, scores))
    systems += _baselines(snapshot, topics, scores, options.cutoffs)

    return Evaluation(
        setup=_archive_protocol(snapshot, annotations, truth, topics, scores, options),
        system_results=systems,
        study_results=_studies(truth, topics, own_system, scores, options),
        unmatched_annotations=truth.unmatched,
        scores=scores,
        options=options,
        topics=topics,
        system=own_system,
    )


def evaluate_run(run: PathLike, qrels: PathLike, options: EvaluateOptions) -> Evaluation:
    """Score a TREC run against qrels, beside rival runs and chance.

    Args:
        run: The run's file.
        qrels: The qrels file.
        options: Only `k`, `within`, `compare`, `ties` and `unjudged` apply.

    Raises:
        InputError: A file cannot be read, or the qrels are empty.
    """
    grades = trec.read_qrels(qrels)
    if not grades:
        raise InputError(f"{qrels} holds no judgement. Check the file.")

    def score(ranked: trec.Run, ties: str) -> Scores:
        rankings = rankings_of_run(ranked, grades, ties=ties, unjudged=options.unjudged)
        return score_rankings(dict(rankings), options.cutoffs, options.within)

    ranked = trec.read_run(run)
    scores = score(ranked, options.ties)
    systems = [scores.summary(Path(run).name)]
    for name in options.rivals:
        systems.append(score(trec.read_run(name), options.ties).summary(name, scores))
    systems.append(score_chance(scores, options.cutoffs).summary(CHANCE, scores))

    protocol = RunProtocol(
        run=os.fspath(run),
        annotations=os.fspath(qrels),
        queries=len(grades),
        queries_missing_from_run=len(grades.keys() - ranked.keys()),
        map_with_worst_ties=score(ranked, "worst").mean["map"],
        ties=options.ties,
        unjudged=options.unjudged,
        k=options.k,
        within=options.within,
    )
    unmatched = [
        Unmatched(query_id, "the run has this query and the qrels do not")
        for query_id in ranked
        if query_id not in grades
    ]
    return Evaluation(
        setup=protocol,
        system_results=systems,
        study_results=Studies(),
        unmatched_annotations=unmatched,
        scores=scores,
        options=options,
    )


def _baselines(
    snapshot: Snapshot, topics: Sequence[Topic], scores: Scores, cutoffs: Sequence[int]
) -> list[SystemResult]:
    """The count of hot pixels, and chance."""
    chance = score_chance(scores, cutoffs).summary(CHANCE, scores)
    if not snapshot.column("hot_pixels").any():  # counting hot pixels is then just chance
        return [replace(chance, name=HOT_PIXELS), chance]
    counting = score_system(topics, by_hot_pixels, cutoffs).summary(HOT_PIXELS, scores)
    # Its distances are negated counts, which are of no use as a threshold for a search.
    return [replace(counting, best_threshold=None), chance]


def _studies(
    truth: GroundTruth,
    topics: Sequence[Topic],
    system: System,
    scores: Scores,
    options: EvaluateOptions,
) -> Studies:
    split = None
    if options.dev:
        split = development_split(topics, system, options.dev, options.cutoffs)
    feedback = None
    if options.feedback:
        distance = Distance(options.metric, options.weight)
        feedback = simulate_feedback(
            topics, distance, per_round=options.feedback, rounds=options.rounds
        )
    assessors = None
    if len(truth.assessors) > 1:
        assessors = compare_assessors(truth, system, options.cutoffs, scores.mean)
    return Studies(split, feedback, assessors)


def _archive_protocol(
    snapshot: Snapshot,
    annotations: PathLike,
    truth: GroundTruth,
    topics: Sequence[Topic],
    scores: Scores,
    options: EvaluateOptions,
) -> ArchiveProtocol:
    all_queries = sum(len(topic.queries) for topic in topics)
    return ArchiveProtocol(
        archive=str(snapshot.folder),
        metric_version=snapshot.metric_version,
        annotations=os.fspath(annotations),
        annotation_count=truth.annotation_count,
        undated_shapes=truth.undated_shapes,
        labels=[each.label for each in truth.labels],
        level=truth.level,
        items=len(topics[0].items),
        unjudged_items=int(np.isnan(truth.labels[0].majority_grades).sum()),
        queries=len(scores.queries),
        queries_with_nothing_to_find=all_queries - len(scores.queries),
        grouped_by=truth.grouped_by,
        unjudged=options.unjudged,
        hold_out=options.hold_out,
        hold_out_days=options.hold_out_days,
        hold_out_km=options.hold_out_km,
        k=options.k,
        within=options.within,
        metric=options.metric,
    )
