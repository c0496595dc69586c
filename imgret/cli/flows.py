"""imgret demo, run and schedule: the only commands that load Prefect."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from imgret.cli import common
from imgret.cli.common import print_json, say

if TYPE_CHECKING:
    from imgret.flows.outcome import Outcome


@click.command()
@click.option(
    "--out", default="imgret-demo", show_default=True, metavar="DIR", help="Where the archive and the report go."
)
@common.json_option
def demo(out: str, as_json: bool) -> None:
    """Run the whole pipeline on a small sample, as a Prefect flow."""
    from imgret.flows.launch import run_demo

    outcome = run_demo(Path(out), lambda text: say(text, err=True))
    _finish(outcome, as_json)


@click.command()
@click.argument("config", metavar="CONFIG.toml")
@common.json_option
def run(config: str, as_json: bool) -> None:
    """Ingest, query and evaluate once, as Prefect flows."""
    from imgret.flows.launch import run_once

    _finish(run_once(Path(config)), as_json)


@click.command()
@click.argument("config", metavar="CONFIG.toml")
def schedule(config: str) -> None:
    """Do the same on a schedule, until stopped."""
    from imgret.flows.launch import run_on_schedule

    run_on_schedule(Path(config), say)


def _finish(outcome: "Outcome", as_json: bool) -> None:
    from imgret.cli.evaluate import print_evaluation
    from imgret.cli.ingest import print_ingest
    from imgret.cli.search import print_hits

    if as_json:
        print_json(outcome.to_dict())
    else:
        if outcome.ingest:
            print_ingest(outcome.ingest)
        for results in outcome.queries:
            say()
            print_hits(results)
        if outcome.evaluation:
            say()
            print_evaluation(outcome.evaluation)
        say("".join(f"\nWrote {path}" for path in outcome.written))
    if outcome.missed_gate:
        say(outcome.missed_gate, err=True)
    sys.exit(outcome.status)
