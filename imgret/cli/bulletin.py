"""imgret bulletin and status."""

import sys
from typing import Any

import click

from imgret.cli.parameters import archive_option, json_option, open_archive, options_of
from imgret.cli.printing import print_json, say, say_written
from imgret.options.bulletin import BulletinOptions
from imgret.options.upkeep import StatusOptions


@click.command()
@archive_option
@options_of(BulletinOptions)
@json_option
def bulletin(archive: str, as_json: bool, **options: Any) -> None:
    """Tell the state and trend of each place that has scenes, the most notable first."""
    result = open_archive(archive).bulletin(**options)
    if as_json:
        print_json(result.to_dict())
    else:
        say(f"{result.title}. {result.summary()}")
        for entry in result.places:
            say(f"{entry.place} ({entry.state}): {entry.words}")
    say_written(filter(None, [result.path]))
    for problem in result.undelivered:
        say(problem, err=True)
    sys.exit(1 if result.undelivered else 0)


@click.command()
@archive_option
@options_of(StatusOptions)
@json_option
def status(archive: str, as_json: bool, **options: Any) -> None:
    """For a monitoring probe: exit with 1 if the archive is stale, or anything in it is stuck."""
    from imgret.monitoring.status import span_words

    result = open_archive(archive).status(**options)
    if as_json:
        print_json(result)
    else:
        facts = [f"{result.scenes:,} scenes"]
        facts += [f"the newest of {result.newest_scene}"] if result.newest_scene else []
        if result.age_seconds is not None:
            facts.append(f"the last came {span_words(result.age_seconds)} ago")
        verdict = "OK" if result.ok else f"PROBLEM ({', '.join(result.problems)})"
        say("\n".join([f"{verdict}: {'; '.join(facts)}.", *result.problems.values()]))
    sys.exit(0 if result.ok else 1)
