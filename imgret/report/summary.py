"""An evaluation in words and tables, for the terminal, the report and Prefect's artifact alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from imgret.evaluation.assessors import AssessorStudy
from imgret.evaluation.breakdowns import Part
from imgret.evaluation.feedback import FeedbackRound
from imgret.evaluation.ground_truth import MATCH_QUERIES
from imgret.evaluation.matching import Unmatched
from imgret.evaluation.measures import Confusion, Measures
from imgret.evaluation.protocol import ArchiveProtocol, RunProtocol
from imgret.evaluation.result import Evaluation
from imgret.evaluation.scores import Difference, SetScores, SystemResult
from imgret.evaluation.statistics import Interval

# How many unmatched annotations the terminal lists, so that they do not bury the scores.
MAX_UNMATCHED = 20


@dataclass(frozen=True)
class Table:
    """Cells of text under a title, with a note to follow them."""

    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""


def protocol_lines(evaluation: Evaluation) -> list[str]:
    """Sentences that say what was ranked, what was left out and what was not scored."""
    if isinstance(evaluation.setup, RunProtocol):
        return _run_lines(evaluation.setup)
    lines = _archive_lines(evaluation.setup)
    if hot := evaluation.hot_queries:
        lines.append(f"Over the {hot.queries} examples that show heat, mAP is {hot.map:.3f}.")
    return lines


def tables(evaluation: Evaluation, *, full: bool) -> list[Table]:
    """The headline tables, and those of any study that was made.

    Args:
        evaluation: The evaluation.
        full: Whether to give every measure and every unmatched annotation too.
    """
    found = [_ranking_table(evaluation), _cutoff_table(evaluation)]
    if groups := evaluation.breakdown("group"):
        found.append(_breakdown_table(evaluation.setup.grouped_by, groups))
    if labels := evaluation.breakdown("label"):
        found.append(_breakdown_table("label", labels))
    studies = evaluation.study_results
    if studies.feedback is not None:
        found.append(_feedback_table(studies.feedback))
    if studies.assessors is not None:
        found.append(_assessor_table(studies.assessors))
        found.append(_agreement_table(studies.assessors))
    if full:
        found.append(_every_measure_table(evaluation.system_results))
    if evaluation.unmatched_annotations:
        found.append(_unmatched_table(evaluation.unmatched_annotations, full=full))
    return found


def _run_lines(protocol: RunProtocol) -> list[str]:
    missing = protocol.queries_missing_from_run
    ties = "as trec_eval does" if protocol.ties == "trec" else "against the run"
    return [
        f"{protocol.queries} queries; the run lacks {missing}, which score zero.",
        f"Unjudged items {_fate_of_unjudged(protocol.unjudged)}.",
        f"Ties are broken {ties}; against the run, mAP is {protocol.map_with_worst_ties:.3f}.",
    ]


def _archive_lines(protocol: ArchiveProtocol) -> list[str]:
    labels = protocol.labels
    sought = repr(labels[0]) if len(labels) == 1 else f"{len(labels)} labels"
    lines = [
        f"{protocol.queries:,} queries for {sought} rank {protocol.items:,} items at "
        f"{protocol.level} level. Each leaves out {_what_is_excluded(protocol)}."
    ]
    if protocol.level == "match":
        lines.append(
            "A match is right if its middle lies in an annotated object, and a second match on "
            f"one object is passed over. Up to {MATCH_QUERIES} objects of a label are queries, "
            "unless --queries names them."
        )
    if protocol.unjudged_items:
        fate = _fate_of_unjudged(protocol.unjudged)
        lines.append(f"{protocol.unjudged_items:,} items are unjudged, and {fate}.")
    else:
        lines.append("Every item is judged.")
    if unscored := protocol.queries_with_nothing_to_find:
        lines.append(f"{unscored} more queries had nothing left to find, and are not scored.")
    if undated := protocol.undated_shapes:
        lines.append(f"{undated} shapes have no date, and so apply to every scene of their place.")
    return lines


def _fate_of_unjudged(unjudged: str) -> str:
    if unjudged == "skip":
        return "are left out"
    return "count as irrelevant (--unjudged skip leaves them out)"


def _what_is_excluded(protocol: ArchiveProtocol) -> str:
    excluded = ["itself", "whatever overlaps it"]
    if protocol.hold_out:
        excluded.append(f"its whole {protocol.hold_out}")
    if protocol.hold_out_days is not None:
        excluded.append(f"everything within {protocol.hold_out_days:g} days")
    if protocol.hold_out_km is not None:
        excluded.append(f"everything within {protocol.hold_out_km:g} km")
    return f"{', '.join(excluded[:-1])} and {excluded[-1]}"


def _ranking_table(evaluation: Evaluation) -> Table:
    k = evaluation.setup.k
    measures = {f"P@{k}": f"P_{k}", f"R@{k}": f"recall_{k}", "break-even": "Rprec", "nDCG": "ndcg"}
    rows = [
        [
            system.name,
            _score_cell(system.mean["map"]),
            _interval_cell(system.intervals["map"]),
            *(_score_cell(system.mean.get(measure)) for measure in measures.values()),
            _difference_cell(system.difference),
        ]
        for system in evaluation.system_results
    ]
    return Table(
        title="Ranking",
        header=["system", "mAP", "95% interval", *measures, "mAP difference"],
        rows=rows,
        note=f"Intervals and paired tests resample by {evaluation.setup.grouped_by}.",
    )


def _cutoff_table(evaluation: Evaluation) -> Table:
    protocol = evaluation.setup
    own = evaluation.system_results[0]
    k = protocol.k
    first_k = SetScores(own.mean[f"P_{k}"], own.mean[f"recall_{k}"], own.mean[f"F_{k}"])
    first_k_counts = {name: own.mean[f"{name}_{k}"] for name in Confusion._fields}
    rows = [_cutoff_row(f"first {k}", first_k, first_k_counts)]
    if protocol.within is not None:
        within = SetScores.from_measures(own.mean)
        rows.append(_cutoff_row(f"within {protocol.within:g}", within, own.mean))
    if best := own.best_threshold:
        rows.append(_cutoff_row(f"within {best.threshold:.3g} (best F)", best.scores))

    note = ""
    if split := evaluation.study_results.split:
        taken = f"within {split.threshold:.3g}"
        rows.append(_cutoff_row(f"{taken}, development part", split.development))
        rows.append(_cutoff_row(f"{taken}, test part", split.test, split.test_counts))
    elif isinstance(protocol, ArchiveProtocol):
        note = (
            "The best threshold is chosen on the data that scores it; "
            "--dev 0.5 keeps the two apart."
        )
    header = ["hits taken", "precision", "recall", "F", "TP", "FP", "FN", "TN"]
    return Table("Cut-offs", header, rows, note)


def _cutoff_row(taken: str, scores: SetScores, counts: Measures | None = None) -> list[str]:
    count_cells = [f"{counts[name]:.1f}" if counts else "" for name in Confusion._fields]
    return [taken, *_set_cells(scores), *count_cells]


def _breakdown_table(column: str, parts: Sequence[Part]) -> Table:
    rows = [
        [
            part.name,
            str(part.queries),
            _score_cell(part.map),
            _score_cell(part.precision),
            _score_cell(part.r_precision),
        ]
        for part in parts
    ]
    return Table(f"By {column}", [column, "queries", "mAP", f"P@{parts[0].k}", "break-even"], rows)


def _feedback_table(rounds: Sequence[FeedbackRound]) -> Table:
    rows = [
        [
            str(each.judged),
            _score_cell(each.with_feedback["map"]),
            _score_cell(each.without["map"]),
            _score_cell(each.hot_pixel_count["map"]),
        ]
        for each in rounds
    ]
    return Table(
        title="Simulated feedback",
        header=["hits judged", "mAP with feedback", "without", "hot-pixel count"],
        rows=rows,
        note="All are scored on the items not yet judged.",
    )


def _assessor_table(study: AssessorStudy) -> Table:
    rows = [
        [name or "(unnamed)", _score_cell(mean["map"]), *_set_cells(study.ceiling.get(name))]
        for name, mean in study.means.items()
    ]
    return Table(
        title="Assessors",
        header=["judged by", "imgret's mAP", "precision", "recall", "F"],
        rows=rows,
        note=(
            "Precision, recall and F are each assessor's against the others: "
            "a ceiling for any system."
        ),
    )


def _agreement_table(study: AssessorStudy) -> Table:
    rows = [
        [" and ".join(pair.assessors), str(pair.items), _score_cell(pair.kappa)]
        for pair in study.agreement
    ]
    return Table("Agreement", ["assessors", "items both judged", "Cohen's kappa"], rows)


def _every_measure_table(systems: Sequence[SystemResult]) -> Table:
    # The report draws interpolated precision as a curve instead.
    measures = [name for name in systems[0].mean if not name.startswith("iprec")]
    rows = [
        [measure, *(_score_cell(system.mean.get(measure)) for system in systems)]
        for measure in measures
    ]
    return Table("Every measure", ["measure", *(system.name for system in systems)], rows)


def _unmatched_table(unmatched: Sequence[Unmatched], *, full: bool) -> Table:
    shown = unmatched if full else unmatched[:MAX_UNMATCHED]
    hidden = len(unmatched) - len(shown)
    return Table(
        title=f"Annotations that match nothing: {len(unmatched)}",
        header=["annotation", "reason"],
        rows=[[each.annotation, each.reason] for each in shown],
        note=f"And {hidden} more, in --json and --report." if hidden else "",
    )


def _score_cell(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def _set_cells(scores: SetScores | None) -> list[str]:
    if scores is None:
        return ["", "", ""]
    return [_score_cell(scores.precision), _score_cell(scores.recall), _score_cell(scores.f)]


def _interval_cell(interval: Interval | None) -> str:
    if interval is None:
        return ""
    low, high = interval
    return f"{low:.3f} to {high:.3f}"


def _difference_cell(difference: Difference | None) -> str:
    return "" if difference is None else f"{difference.map:+.3f} (p {difference.p:.3f})"
