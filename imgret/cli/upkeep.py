"""imgret info, attributes, remove and check."""

import sys

import click

from imgret.cli import common
from imgret.cli.common import describe_settings, open_archive, print_json, say


@click.command()
@common.archive_option
@common.json_option
def info(archive: str, as_json: bool) -> None:
    """Show what an archive holds, and which sources failed."""
    facts = open_archive(archive).info()
    if as_json:
        print_json(facts)
        return
    dates = f", {facts['first_date']} to {facts['last_date']}" if facts["first_date"] else ""
    say(
        f"{facts['archive']}: {facts['scenes']:,} scenes, "
        f"{facts['tiles']:,} tiles{dates}; {facts['bytes'] / 1e6:,.1f} MB"
    )
    lines = {
        "Settings": describe_settings(facts),
        "Sensors": ", ".join(f"{name} ({count:,})" for name, count in facts["sensors"].items()),
        "Index": f"{len(facts['segments'])} segments; metric {facts['metric_version']}; format {facts['format']}",
        "Attributes": ", ".join(facts["attributes"]),
        "Watches": ", ".join(facts["watches"]),
    }
    say("\n".join(f"{title}: {text}" for title, text in lines.items() if text))
    for failure in facts["failed"]:
        say(f"Failed: {failure['source']}: {failure['reason']}.")


@click.command()
@click.argument("table", metavar="FILE.csv")
@common.archive_option
@common.wait_option
@common.json_option
def attributes(table: str, archive: str, wait: float, as_json: bool) -> None:
    """Join a table's columns to scenes, for --where and --by.

    The column `scene` names each scene. Attributes never affect a distance.
    """
    joined = open_archive(archive).add_attributes(table, wait=wait)
    print_json(joined) if as_json else say(
        f"Gave {joined.scenes:,} scenes the attributes {', '.join(joined.attributes)}."
    )
    if joined.unmatched:
        say(f"{len(joined.unmatched)} rows match no scene: {', '.join(joined.unmatched[:10])}", err=True)


@click.command()
@click.argument("scenes", nargs=-1, required=True, metavar="SCENE...")
@common.archive_option
@common.wait_option
@common.json_option
def remove(scenes: tuple[str, ...], archive: str, wait: float, as_json: bool) -> None:
    """Remove scenes from an archive, by name, source or folder.

    Source files are not touched, and ingesting them again brings their scenes back.
    """
    removed = open_archive(archive).remove(scenes, wait=wait)
    print_json({"removed": removed}) if as_json else say(f"Removed {len(removed):,} scenes.")


@click.command()
@common.archive_option
@click.option("--repair/--no-repair", default=True, help="Rebuild what is damaged.  [default: repair]")
@common.wait_option
@common.json_option
def check(archive: str, repair: bool, wait: float, as_json: bool) -> None:
    """Verify every file, and rebuild what can be derived."""
    result = open_archive(archive).check(repair=repair, wait=wait)
    if as_json:
        print_json(result)
    else:
        say("\n".join([f"Checked {result.files} files: {len(result.problems) or 'none'} damaged.", *result.problems]))
        if result.repaired:
            say(
                "The archive is whole again."
                + (f" Ingest again to bring back {len(result.lost):,} lost scenes." if result.lost else "")
            )
    sys.exit(1 if result.lost or (result.problems and not result.repaired) else 0)
