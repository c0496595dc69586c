"""imgret evaluate."""

import sys
from typing import TYPE_CHECKING, Any

import click

from imgret.cli import common
from imgret.cli.common import print_json, print_table, say

if TYPE_CHECKING:
    from imgret.evaluation.result import Evaluation


@click.command()
@click.option("--archive", metavar="DIR", help="The archive to score.")
@click.option(
    "--annotations",
    metavar="FILE|folders",
    help="CSV, GeoJSON, GeoPackage, Shapefile, masks, qrels; or the word folders.",
)
@click.option("--run", metavar="FILE", help="Score this TREC run instead of an archive.")
@click.option("--qrels", metavar="FILE", help="The TREC judgements for --run.")
@click.option("--label", help="The label to find.  [default: each in turn]")
@click.option(
    "--level", type=click.Choice(["tile", "scene", "object"]), help="What is ranked.  [default: what is annotated]"
)
@click.option("--queries", metavar="FILE.csv", help="The examples to ask.  [default: every relevant item]")
@click.option("--unjudged", type=click.Choice(["irrelevant", "skip"]), default="irrelevant", show_default=True)
@click.option("--assessor", metavar="NAME", help="Use only this assessor.  [default: the majority]")
@click.option("--hold-out", metavar="COLUMN", help="Leave out all that shares the query's site, date or other column.")
@click.option("--hold-out-days", type=float, metavar="N", help="Leave out all within this many days of the query.")
@click.option("--hold-out-km", type=float, metavar="N", help="Leave out all within this distance of the query.")
@click.option("-k", default=10, show_default=True, help="The cut-off for precision, recall and the confusion matrix.")
@click.option("--within", type=float, metavar="T", help="Also score this distance threshold.")
@click.option(
    "--dev",
    type=float,
    metavar="SHARE",
    help="Choose a threshold on this share of the groups, and score it on the rest.",
)
@click.option("--feedback", type=int, metavar="N", help="Simulate judging N hits and searching again.")
@click.option("--rounds", default=1, show_default=True, help="Rounds of --feedback.")
@common.metric_options
@click.option(
    "--compare",
    multiple=True,
    metavar="RIVAL",
    help="Another archive, a TREC run, or settings such as metric=cosine or heat=0. Repeatable.",
)
@click.option(
    "--ties",
    type=click.Choice(["trec", "worst"]),
    default="trec",
    help="For --run: as trec_eval breaks them, or against the run.  [default: trec]",
)
@click.option("--report", metavar="FILE.html", help="Write a report with curves and pictures.")
@click.option(
    "-o",
    "--output",
    multiple=True,
    metavar="FILE",
    help="Write everything (.json) or each query (.csv). Repeatable.",
)
@click.option("--write-run", metavar="FILE", help="Write the rankings as a TREC run.")
@click.option("--write-qrels", metavar="FILE", help="Write the judgements as TREC qrels.")
@click.option(
    "--fail-under", type=click.FloatRange(0, 1), metavar="MAP", help="Exit with status 1 if mAP is below this."
)
@common.json_option
def evaluate(fail_under: float | None, weight: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Score an archive against annotations, or a TREC run against qrels."""
    from imgret.api import evaluating
    from imgret.options.distance import parse_weights

    evaluation = evaluating.evaluate(weight=parse_weights(weight), **options)
    print_json(evaluation.to_dict()) if as_json else print_evaluation(evaluation)
    for path in filter(None, (*options["output"], options["write_run"], options["write_qrels"], options["report"])):
        say(f"Wrote {path}", err=True)
    if missed := evaluation.missed_gate(fail_under):
        say(missed, err=True)
        sys.exit(1)


def print_evaluation(evaluation: "Evaluation") -> None:
    from imgret.report.summary import protocol_lines, tables

    say("\n".join(protocol_lines(evaluation)))
    for table in tables(evaluation, full=False):
        say(f"\n{table.title}")
        print_table(table.header, table.rows)
        if table.note:
            say(table.note)
