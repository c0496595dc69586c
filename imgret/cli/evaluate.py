"""imgret evaluate."""

import sys
from typing import TYPE_CHECKING, Any

import click

import imgret
from imgret.cli.parameters import json_option, options_of
from imgret.cli.printing import print_json, print_table, say, say_written
from imgret.options.evaluate import EvaluateOptions

if TYPE_CHECKING:
    from imgret.evaluation.result import Evaluation


@click.command()
@options_of(EvaluateOptions)
@json_option
def evaluate(as_json: bool, **options: Any) -> None:
    """Score an archive against annotations, or a TREC run against qrels."""
    evaluation = imgret.evaluate(**options)
    if as_json:
        print_json(evaluation.to_dict())
    else:
        print_evaluation(evaluation)
    say_written(evaluation.options.written)
    if evaluation.missed_gate:
        say(evaluation.missed_gate, err=True)
        sys.exit(1)


def print_evaluation(evaluation: "Evaluation") -> None:
    from imgret.report.summary import protocol_lines, tables

    say("\n".join(protocol_lines(evaluation)))
    for table in tables(evaluation, full=False):
        say(f"\n{table.title}")
        print_table(table.header, table.rows)
        if table.note:
            say(table.note)
