"""An evaluation in words and tables, for the terminal, the HTML report and Prefect's artifact alike."""

from dataclasses import dataclass
from typing import Any

from imgret.evaluation.result import Evaluation

MAX_UNMATCHED = 20
_SET = ("set_P", "set_recall", "set_F")
_COUNTS = ("tp", "fp", "fn", "tn")


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""


def _figure(value: float | None, digits: int = 3) -> str:
    return "" if value is None else f"{value:.{digits}f}"


def _range(ends: Any) -> str:
    return f"{ends[0]:.3f} to {ends[1]:.3f}" if ends else ""


def protocol_lines(evaluation: Evaluation) -> list[str]:
    protocol, heat = evaluation.protocol, evaluation.with_heat
    treated = (
        "are left out" if protocol["unjudged"] == "skip" else "count as irrelevant (--unjudged skip leaves them out)"
    )
    if "run" in protocol:
        return [
            f"{protocol['queries']} queries; the run lacks {protocol['queries_missing_from_run']}, which score zero.",
            f"Unjudged items {treated}.",
            f"Ties are broken {'as trec_eval does' if protocol['ties'] == 'trec' else 'against the run'}; "
            f"against the run, mAP is {protocol['map_with_worst_ties']:.3f}.",
        ]
    held = ["itself", "whatever overlaps it"]
    held += [f"its whole {protocol['hold_out']}"] * bool(protocol["hold_out"])
    held += [
        f"everything within {protocol[f'hold_out_{unit}']:g} {unit}"
        for unit in ("days", "km")
        if protocol[f"hold_out_{unit}"] is not None
    ]
    labels = protocol["labels"]
    lines = [
        f"{protocol['queries']:,} queries for {repr(labels[0]) if len(labels) == 1 else f'{len(labels)} labels'} rank "
        f"{protocol['items']:,} items at {protocol['level']} level. "
        f"Each leaves out {', '.join(held[:-1])} and {held[-1]}.",
        f"{protocol['unjudged_items']:,} items are unjudged, and {treated}."
        if protocol["unjudged_items"]
        else "Every item is judged.",
    ]
    if protocol["queries_with_nothing_to_find"]:
        lines.append(
            f"{protocol['queries_with_nothing_to_find']} more queries had nothing left to find, and are not scored."
        )
    if protocol["undated_shapes"]:
        lines.append(f"{protocol['undated_shapes']} shapes have no date, and so apply to every scene of their place.")
    if heat:
        lines.append(f"Over the {heat['queries']} examples that show heat, mAP is {heat['map']:.3f}.")
    return lines


def tables(evaluation: Evaluation, *, full: bool) -> list[Table]:
    """The headline tables and those of any study asked for; with `full`, every measure too."""
    found = [
        _comparison(evaluation),
        _operating_points(evaluation),
        *_breakdowns(evaluation),
        *_studies(evaluation.studies),
    ]
    if full:
        names = [key for key in evaluation.mean if not key.startswith("iprec")]
        rows = [[key, *(_figure(system["mean"].get(key)) for system in evaluation.systems)] for key in names]
        found.append(Table("Every measure", ["measure", *(system["name"] for system in evaluation.systems)], rows))
    if unmatched := evaluation.unmatched:
        shown = unmatched[: None if full else MAX_UNMATCHED]
        note = f"And {len(unmatched) - len(shown)} more, in --json and --report." if len(shown) < len(unmatched) else ""
        found.append(
            Table(
                f"Annotations that match nothing: {len(unmatched)}",
                ["annotation", "reason"],
                [[*u.values()] for u in shown],
                note,
            )
        )
    return found


def _comparison(evaluation: Evaluation) -> Table:
    k = evaluation.options.k
    rows = [
        [
            system["name"], _figure(system["mean"]["map"]), _range(system["intervals"]["map"]),
            *(_figure(system["mean"].get(key)) for key in (f"P_{k}", f"recall_{k}", "Rprec", "ndcg")),
            f"{system['difference']['map']:+.3f} (p {system['difference']['p']:.3f})" if "difference" in system else "",
        ]
        for system in evaluation.systems
    ]  # fmt: skip
    header = ["system", "mAP", "95% interval", f"P@{k}", f"R@{k}", "break-even", "nDCG", "mAP difference"]
    return Table(
        "Ranking", header, rows, f"Intervals and paired tests resample by {evaluation.protocol['grouped_by']}."
    )


def _operating_points(evaluation: Evaluation) -> Table:
    mean, k, best = evaluation.mean, evaluation.options.k, evaluation.systems[0]["best_threshold"]
    rows = [
        [
            f"first {k}",
            *(_figure(mean[f"{key}_{k}"]) for key in ("P", "recall", "F")),
            *(_figure(mean[f"{key}_{k}"], 1) for key in _COUNTS),
        ]
    ]
    if evaluation.options.within is not None:
        rows.append(
            [
                f"within {evaluation.options.within:g}",
                *(_figure(mean[key]) for key in _SET),
                *(_figure(mean[key], 1) for key in _COUNTS),
            ]
        )
    if best:
        rows.append([f"within {best['threshold']:.3g} (best F)", *(_figure(best[key]) for key in _SET), *[""] * 4])
    if split := evaluation.studies.get("split"):
        name, test = f"within {split['threshold']:.3g}", split["test"]
        rows.append([f"{name}, development part", *(_figure(split["development"][key]) for key in _SET), *[""] * 4])
        rows.append(
            [f"{name}, test part", *(_figure(test[key]) for key in _SET), *(_figure(test[key], 1) for key in _COUNTS)]
        )
    note = (
        ""
        if split or "run" in evaluation.protocol
        else "The best threshold is chosen on the data that scores it; --dev 0.5 keeps the two apart."
    )
    return Table("Cut-offs", ["hits taken", "precision", "recall", "F", "TP", "FP", "FN", "TN"], rows, note)


def _breakdowns(evaluation: Evaluation) -> list[Table]:
    found = []
    for by, name in (("group", evaluation.protocol["grouped_by"]), ("label", "label")):
        if parts := evaluation.broken_down(by):
            rows = [[part[by], str(part["queries"]), *map(_figure, list(part.values())[2:])] for part in parts]
            found.append(Table(f"By {name}", [name, "queries", "mAP", f"P@{evaluation.options.k}", "break-even"], rows))
    return found


def _studies(studies: dict[str, Any]) -> list[Table]:
    found = []
    if "feedback" in studies:
        rows = [
            [str(r["judged"]), *(_figure(r[key]["map"]) for key in ("with_feedback", "without", "hot_pixel_count"))]
            for r in studies["feedback"]
        ]
        header = ["hits judged", "mAP with feedback", "without", "hot-pixel count"]
        found.append(Table("Simulated feedback", header, rows, "All are scored on the items not yet judged."))
    if assessors := studies.get("assessors"):
        rows = [
            [
                name or "(unnamed)",
                _figure(mean["map"]),
                *(_figure(assessors["ceiling"].get(name, {}).get(key)) for key in _SET),
            ]
            for name, mean in assessors["scores"].items()
        ]
        note = "Precision, recall and F are each assessor's against the others: a ceiling for any system."
        found.append(Table("Assessors", ["judged by", "imgret's mAP", "precision", "recall", "F"], rows, note))
        pairs = [
            [" and ".join(pair["assessors"]), str(pair["items"]), _figure(pair["kappa"])]
            for pair in assessors["agreement"]
        ]
        found.append(Table("Agreement", ["assessors", "items both judged", "Cohen's kappa"], pairs))
    return found
