"""The `imgret` command."""

import sys
from typing import Any

import click

from imgret.errors import ImgretError
from imgret.options.spelling import command_line

NOTHING_DONE = 2
# What a shell reports for a program that Ctrl-C has ended.
INTERRUPTED = 130
# Where each command lives and what the list says of it, in the order in which a newcomer needs
# them. Only the one that is called gets loaded.
COMMANDS = {
    "demo": ("flows:demo", "Run the whole pipeline on a small sample."),
    "ingest": ("ingest:ingest", "Add new and changed scenes to an archive."),
    "query": ("search:query", "Find what is most like an example."),
    "map": ("mapping:map_all", "Go from a few judgements to a map of all."),
    "evaluate": ("evaluate:evaluate", "Score an archive or a TREC run."),
    "explore": ("explore:explore", "Search by eye, in a browser."),
    "list": ("search:list_matches", "List exact matches, or roll them up."),
    "places": ("places:places", "Name volcanoes and other places."),
    "history": ("history:history", "Show a place over time."),
    "watch": ("watch:watch", "Raise alerts on new scenes."),
    "bulletin": ("bulletin:bulletin", "Tell the state of each place, as a page."),
    "status": ("bulletin:status", "Tell whether anything is stale or stuck."),
    "attributes": ("upkeep:attributes", "Join your own columns to scenes."),
    "info": ("upkeep:info", "Show what an archive holds."),
    "remove": ("upkeep:remove", "Remove scenes from an archive."),
    "check": ("upkeep:check", "Verify and mend an archive."),
    "accept": ("upkeep:accept", "Allow an archive's receivers and code."),
    "run": ("flows:run", "Do what a config asks for, as Prefect flows."),
    "schedule": ("flows:schedule", "Do the same on a schedule."),
}


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        from imgret.cli.printing import say

        try:
            with command_line():
                return super().invoke(context)
        except ImgretError as error:
            say(f"Error: {error}", err=True)
            sys.exit(NOTHING_DONE)
        except KeyboardInterrupt:
            say(
                "Interrupted. What was committed is kept; run the command again to go on.", err=True
            )
            sys.exit(INTERRUPTED)

    def list_commands(self, context: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            return None
        from pkgutil import resolve_name

        home, _ = COMMANDS[name]
        return resolve_name(f"imgret.cli.{home}")

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


@click.group(
    cls=_Commands,
    commands=[click.Command(name) for name in COMMANDS],  # for "Did you mean"
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="imgret")
@click.option("-v", "--verbose", is_flag=True, help="Log each step to standard error.")
def main(verbose: bool) -> None:
    """Find the satellite tiles most like an example, above all a volcanic eruption.

    Exit status: 0 done; 1 done, but something failed or is stuck; 2 nothing done.
    """
    if verbose:
        from imgret.io.logs import log_to_standard_error

        log_to_standard_error("imgret")
