"""Whether an archive is being kept up, for a monitoring probe."""

import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from imgret.archive.catalogue import is_archive
from imgret.archive.snapshot import Snapshot
from imgret.archive.spare import HOLDER
from imgret.options.receivers import shown
from imgret.options.spelling import spelled

# Holds why the last run of a config failed, for as long as that is the last.
_FAILURE = ".failure.txt"
_UNITS = (("days", 86_400), ("hours", 3600), ("minutes", 60))


@dataclass(frozen=True, kw_only=True)
class Status:
    """An archive's health.

    Attributes:
        ok: Whether there is no problem.
        problems: A sentence for each, by its kind: run, stale, places, sources, alerts, watches or
            damage.
        newest_scene: The latest date of any.
        last_arrival: When a new scene last came, in UTC.
        age_seconds: How long ago that was.
    """

    ok: bool
    problems: dict[str, str]
    scenes: int
    newest_scene: str | None
    last_arrival: str | None
    age_seconds: float | None
    failed_sources: int
    stuck_alerts: int


def status_of(snapshot: Snapshot, max_age: float | None) -> Status:
    catalogue = snapshot.catalogue
    totals = catalogue.scenes.totals()
    arrived = catalogue.state.arrived()
    age = None if arrived is None else max(0.0, time.time() - arrived)
    failed = catalogue.sources.failed()
    waiting = catalogue.alerts.undelivered()
    stuck = len({one.alert["id"] for one in waiting})

    problems = {}
    with suppress(FileNotFoundError):
        cause = (snapshot.folder / _FAILURE).read_text("utf-8", "replace")
        problems["run"] = f"A run failed: {cause}"
    if max_age is not None and (age is None or age > max_age):
        problems["stale"] = f"No new scene has come {f'for {span_words(age)}' if age else 'yet'}."
    if totals.scenes and (unseen := _unseen_places(snapshot)):
        problems["places"] = f"No dated scene shows these watched places: {unseen}."
    if failed:
        first = failed[0]
        source = first.source.partition("?")[0]  # the rest of a URL may be its signature
        problems["sources"] = (
            f"{len(failed):,} sources have failed, such as {source}: {spelled(first.reason or '')}."
        )
    if waiting:
        receivers = ", ".join(dict.fromkeys(shown(one.receiver) for one in waiting))
        problems["alerts"] = f"{stuck:,} alerts have yet to reach {receivers}."
    is_being_written = (snapshot.folder / HOLDER).exists()
    if (behind := _watches_behind(snapshot)) and not is_being_written:
        problems["watches"] = f"These watches have not tested the latest scenes: {behind}."
    if snapshot.damaged:
        problems["damage"] = f"{len(snapshot.damaged):,} scenes are damaged. See: imgret check"
    return Status(
        ok=not problems,
        problems=problems,
        scenes=totals.scenes,
        newest_scene=totals.last_date,
        last_arrival=None if arrived is None else _in_utc(arrived),
        age_seconds=age and round(age, 1),
        failed_sources=len(failed),
        stuck_alerts=stuck,
    )


def note_run(folder: Path, failure: str | None) -> None:
    """Where that cannot be written, the run has failed on it already."""
    with suppress(OSError):
        if failure and is_archive(folder):
            (folder / _FAILURE).write_text(failure, "utf-8", "replace")
        else:
            (folder / _FAILURE).unlink(missing_ok=True)


def span_words(seconds: float) -> str:
    for unit, length in _UNITS:
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} seconds"


def _in_utc(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def _watches_behind(snapshot: Snapshot) -> str:
    """One that still has its backlog before it has not been asked yet."""
    watches = snapshot.catalogue.watches.all()
    return ", ".join(one.name for one in watches if 0 < one.last_scene < snapshot.last_scene)


def _unseen_places(snapshot: Snapshot) -> str:
    watches = snapshot.catalogue.watches.all()
    names = {name for watch in watches for name in watch.definition.get("places", ())}
    if not names:
        return ""
    from imgret.monitoring.sites import Site

    sites = (Site.at(snapshot, snapshot.places.named(name)) for name in sorted(names))
    return "; ".join(site.name for site in sites if not len(site.rows))
