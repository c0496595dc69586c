"""`Archive`: everything that can be asked of one archive.

Every verb but `query` loads its code when it is called, so that a query starts quickly.
"""

from __future__ import annotations

import builtins
import logging
import os
from typing import TYPE_CHECKING, Any, Self

from imgret.api.exporting import write_history, write_hits, write_records
from imgret.archive.snapshot import Snapshot
from imgret.io.paths import PathLike, absolute_path
from imgret.options.bulletin import BulletinOptions
from imgret.options.history import EpisodesOptions, HistoryOptions
from imgret.options.kinds import listed
from imgret.options.mapping import MapOptions
from imgret.options.places import AddPlacesOptions, RemovePlacesOptions
from imgret.options.search import ListOptions, QueryOptions, RollUpOptions
from imgret.options.shared import DEFAULT_WAIT
from imgret.options.signatures import verb_on
from imgret.options.spelling import spelled
from imgret.options.upkeep import AttributesOptions, CheckOptions, RemoveOptions, StatusOptions
from imgret.options.watch import AlertsOptions, DismissOptions, RemoveWatchOptions, WatchOptions
from imgret.search.query import run_query
from imgret.search.results import Results

if TYPE_CHECKING:
    from imgret.archive.checking import CheckResult
    from imgret.archive.place_table import NamedPlace
    from imgret.archive.trust import Outside
    from imgret.ingestion.attributes import Joined
    from imgret.monitoring.bulletin import Bulletin
    from imgret.monitoring.episodes import Episode
    from imgret.monitoring.history import History
    from imgret.monitoring.places import AddedPlaces
    from imgret.monitoring.status import Status
    from imgret.monitoring.watches import Watch
    from imgret.search.mapping import Map

log = logging.getLogger(__name__)


class Archive:
    """An open archive. Each call sees the latest commit, and threads may share it.

    Args:
        folder: The archive's folder.
    """

    def __init__(self, folder: PathLike) -> None:
        self.folder = absolute_path(folder)
        self._snapshot = Snapshot.open(self.folder)
        if set_aside := sum(scene.damage == "tiles" for scene in self._snapshot.damaged):
            log.warning(
                "%d damaged scenes are left out of every answer. See: imgret check", set_aside
            )

    @classmethod
    def open(cls, folder: PathLike) -> Self:
        """Open an archive that an ingest has made.

        Args:
            folder: The archive's folder.
        """
        return cls(folder)

    @classmethod
    def create(cls, folder: PathLike) -> Self:
        """Open an archive, or make an empty one for places and watches that precede any scene.

        Args:
            folder: The archive's folder.
        """
        from imgret.archive.locking import preparing

        with preparing(absolute_path(folder), DEFAULT_WAIT):
            pass
        return cls(folder)

    def close(self) -> None:
        """Release its files. Leaving a `with` block does this too."""
        self._snapshot.catalogue.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __fspath__(self) -> str:
        return str(self.folder)

    def snapshot(self) -> Snapshot:
        """Its latest whole state, for imgret's own use."""
        self._snapshot = self._snapshot.current()
        return self._snapshot

    @verb_on(QueryOptions)
    def query(self, options: QueryOptions) -> Results:
        """Find the tiles, scenes, events or matches most like some examples."""
        results = run_query(self.snapshot(), options)
        write_hits(results, options)
        return results

    @verb_on(MapOptions)
    def map(self, options: MapOptions) -> Map:
        """Go from a few judgements to all: give every tile or match a probability."""
        from imgret.api.mapping import map_of, write_map

        result = map_of(self.snapshot(), options)
        write_map(result, options)
        return result

    @verb_on(ListOptions)
    def list(self, options: ListOptions) -> Results:
        """List the exact matches of some filters, in order of date."""
        from imgret.search.listing import list_matches

        results = list_matches(self.snapshot(), options)
        write_hits(results, options)
        return results

    @verb_on(RollUpOptions)
    def roll_up(self, options: RollUpOptions) -> builtins.list[dict[str, Any]]:
        """Total the exact matches by some fields of their scenes."""
        from imgret.search.listing import roll_up

        totals = roll_up(self.snapshot(), options)
        write_records(totals, options.output)
        return totals

    @verb_on(HistoryOptions)
    def history(self, options: HistoryOptions) -> History:
        """Show a place's heat on each date."""
        from imgret.monitoring.history import history

        series = history(self.snapshot(), options)
        write_history(series, options.output)
        return series

    @verb_on(EpisodesOptions)
    def episodes(self, options: EpisodesOptions) -> builtins.list[Episode]:
        """Find the stretches of time, anywhere, most like a place between two dates."""
        from imgret.monitoring.episodes import similar_episodes

        episodes = similar_episodes(self.snapshot(), options)
        write_records([vars(episode) for episode in episodes], options.output)
        return episodes

    def info(self) -> dict[str, Any]:
        """What it holds, its settings, and the sources that failed."""
        from imgret.archive.info import archive_info

        info = archive_info(self.snapshot())
        for failure in info["failed"]:
            failure["reason"] = spelled(failure["reason"])
        info["heat_unknown"] = info["heat_unknown"] and spelled(info["heat_unknown"])
        return info

    def accept(self) -> Outside:
        """Let its watches reach their receivers, and its features be imported, for this user.

        `info` shows what is waiting for this.

        Returns:
            The `receivers` and `code` that were not accepted before.
        """
        from imgret.io.acceptance import accept

        waiting = self.snapshot().catalogue.unaccepted()
        accept(waiting.names)
        self._snapshot = Snapshot.open(self.folder)
        return waiting

    @verb_on(RemoveOptions)
    def remove(self, options: RemoveOptions) -> builtins.list[str]:
        """Remove scenes. No source file is touched.

        Returns:
            The sources of the scenes.
        """
        from imgret.archive.locking import writing
        from imgret.ingestion.removal import remove_scenes

        with writing(self.folder, options.wait) as catalogue:
            return remove_scenes(catalogue, [os.fspath(name) for name in listed(options.scenes)])

    @verb_on(CheckOptions)
    def check(self, options: CheckOptions) -> CheckResult:
        """Verify every checksum, mend what can be mended, and confine the rest to its scenes."""
        from imgret.archive.checking import check_archive

        return check_archive(
            self.folder, repair=options.repair, drop=options.drop, wait=options.wait
        )

    @verb_on(AttributesOptions)
    def add_attributes(self, options: AttributesOptions) -> Joined:
        """Join a table's columns to scenes, to filter and group by."""
        from imgret.ingestion.attributes import join_attributes

        return join_attributes(self.folder, options.table, options.wait)

    @verb_on(WatchOptions)
    def add_watch(self, options: WatchOptions) -> Watch:
        """Save a query that each later ingest puts to its new scenes."""
        from imgret.api.watching import save_watch

        return save_watch(self.folder, options)

    @verb_on(RemoveWatchOptions)
    def remove_watch(self, options: RemoveWatchOptions) -> None:
        """Delete a watch. Its alerts are kept, but no longer sent."""
        from imgret.archive.locking import writing
        from imgret.monitoring.watches import remove_watch

        with writing(self.folder, options.wait) as catalogue:
            remove_watch(catalogue, options.name)

    def watches(self) -> builtins.list[Watch]:
        """The watches, by name. A receiver's secret is left out."""
        from imgret.monitoring.watches import list_watches

        return [watch.without_secrets() for watch in list_watches(self.snapshot().catalogue)]

    @verb_on(AlertsOptions)
    def alerts(self, options: AlertsOptions) -> builtins.list[dict[str, Any]]:
        """The alerts as their receivers got them, oldest first."""
        from imgret.monitoring.alerts import list_alerts

        return list_alerts(self.snapshot().catalogue, options.watch)

    @verb_on(DismissOptions)
    def dismiss_alerts(self, options: DismissOptions) -> int:
        """Stop trying to send the alerts that a receiver has not taken.

        Returns:
            How many there were.
        """
        from imgret.archive.locking import writing

        with writing(self.folder, options.wait) as catalogue:
            return catalogue.alerts.give_up(options.watch)

    @verb_on(AddPlacesOptions)
    def add_places(self, options: AddPlacesOptions) -> AddedPlaces:
        """Name places, so that hits say where they lie and a history or a watch can name one."""
        from imgret.api.watching import save_places

        return save_places(self.folder, options)

    def places(self) -> builtins.list[NamedPlace]:
        """The named places or, if there are none, the spots where heat has recurred."""
        return [*self.snapshot().places.places]

    @verb_on(RemovePlacesOptions)
    def remove_places(self, options: RemovePlacesOptions) -> builtins.list[str]:
        """Forget places. No scene is touched."""
        from imgret.archive.locking import writing
        from imgret.monitoring.places import remove_places

        with writing(self.folder, options.wait) as catalogue:
            return remove_places(catalogue, options.names)

    @verb_on(BulletinOptions)
    def bulletin(self, options: BulletinOptions) -> Bulletin:
        """Tell the state and the trend of each place, and write or send that as a page."""
        from imgret.api.reporting import make_bulletin

        return make_bulletin(self.snapshot(), options)

    @verb_on(StatusOptions)
    def status(self, options: StatusOptions) -> Status:
        """Tell whether scenes still come, and whether any source or alert is stuck."""
        from imgret.monitoring.status import status_of

        return status_of(self.snapshot(), options.max_age)
