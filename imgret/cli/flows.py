"""imgret demo, run and schedule: the only commands that load Prefect."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from imgret.cli.evaluate import print_evaluation
from imgret.cli.ingest import print_ingest
from imgret.cli.mapping import print_map
from imgret.cli.parameters import json_option
from imgret.cli.printing import print_json, say
from imgret.cli.search import print_hits
from imgret.options.spelling import command_line

if TYPE_CHECKING:
    from imgret.flows import Outcome

config_argument = click.argument("config", metavar="CONFIG.toml", type=Path)


@click.command()
@click.option(
    "--out",
    default="imgret-demo",
    show_default=True,
    metavar="DIR",
    type=Path,
    help="Where the archive and the report go.",
)
@json_option
def demo(out: Path, as_json: bool) -> None:
    """Run the whole pipeline on a small sample, as a Prefect flow."""
    from imgret.flows import run_demo

    _finish(run_demo(out, partial(say, err=True)), as_json)


@click.command()
@config_argument
@json_option
@command_line(False)  # its options are keys of the config
def run(config: Path, as_json: bool) -> None:
    """Ingest, query and evaluate once, as Prefect flows."""
    from imgret.flows import run_once

    _finish(run_once(config), as_json)


@click.command()
@config_argument
@command_line(False)
def schedule(config: Path) -> None:
    """Do the same on a schedule, until stopped."""
    from imgret.flows import run_on_schedule

    run_on_schedule(config, say)


def _finish(outcome: "Outcome", as_json: bool) -> None:
    if as_json:
        print_json(outcome.to_dict())
    else:
        _print_outcome(outcome)
    if outcome.missed_gate:
        say(outcome.missed_gate, err=True)
    for problem in outcome.problems:
        say(f"Error: {problem}", err=True)
    sys.exit(outcome.status)


def _print_outcome(outcome: "Outcome") -> None:
    if outcome.ingest:
        print_ingest(outcome.ingest)
    for results in outcome.queries:
        say()
        print_hits(results)
    for result in outcome.maps:
        say()
        print_map(result)
    if outcome.evaluation:
        say()
        print_evaluation(outcome.evaluation)
    if outcome.bulletin:
        say(f"\n{outcome.bulletin.title}. {outcome.bulletin.summary()}")
    say("".join(f"\nWrote {path}" for path in outcome.written))
