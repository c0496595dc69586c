"""`Archive`: everything that can be asked of one archive."""

import datetime
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from imgret.archive import upkeep
from imgret.archive.catalogue import FORMAT
from imgret.archive.snapshot import Snapshot
from imgret.archive.writer import DEFAULT_WAIT, writing
from imgret.errors import DamagedArchiveError
from imgret.ingestion.removal import remove_scenes
from imgret.io.files import PathLike
from imgret.monitoring import history, watches
from imgret.search import listing
from imgret.search.distance import Distance
from imgret.search.filters import Filter
from imgret.search.hits import Results
from imgret.search.query import Examples, Search, probe_of, resolve_all, run_query
from imgret.search.rankers import Ranker

if TYPE_CHECKING:
    from imgret.ingestion.attributes import Joined
    from imgret.io.areas import AreaLike

Day = str | datetime.date | None
Where = str | Sequence[str]
Place = str | Sequence[float] | None
Records = list[dict[str, Any]]
Observations = list[history.Observation]
Episodes = list[history.Episode]
Watches = list[watches.Watch]
Names = list[str]


class Archive:
    """An open archive. Each call sees the latest commit, and calls may come from several threads."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(os.path.abspath(os.path.expanduser(folder)))
        self._snapshot = Snapshot.open(self.folder)

    @classmethod
    def open(cls, folder: PathLike) -> Self:
        return cls(folder)

    def close(self) -> None:
        self._snapshot.catalogue.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def snapshot(self) -> Snapshot:
        self._snapshot = self._snapshot.current()
        return self._snapshot

    def query(
        self, like: Examples, unlike: Examples = (), k: int | None = None, *, within: float | None = None,
        group: str = "tile", metric: str = "euclidean", weight: Mapping[str, float] | None = None, exact: bool = False,
        other_scenes: bool = False, bbox: "AreaLike | None" = None, after: Day = None, before: Day = None,
        where: Where = (),
    ) -> Results:  # fmt: skip
        """The `k` tiles, scenes or events most like the examples (ten by default), or all `within` a distance."""
        search = Search(
            k, within, group, Distance(metric, weight or {}), Filter(bbox, after, before, where), exact, other_scenes
        )
        return run_query(self.snapshot(), like, unlike, search)

    def list(self, k: int | None = None, *, group: str = "scene", **filters: Any) -> Results:
        """Exact matches of `bbox`, `after`, `before` and `where`, in order of date."""
        return listing.list_matches(self.snapshot(), Filter(**filters), group, k)

    def roll_up(self, by: Where, **filters: Any) -> Records:
        """Totals of the exact matches by scene fields, such as ["site", "year"]."""
        return listing.roll_up(self.snapshot(), Filter(**filters), by.split(",") if isinstance(by, str) else by)

    def history(
        self, place: Place = None, *, radius: float = 1000, like: Examples = (), **filters: Any
    ) -> Observations:
        """Each date's heat within `radius` metres of a (lon, lat), or where the filters say, and distance to `like`."""
        snapshot = self.snapshot()
        examples = resolve_all(like, snapshot)
        probe = probe_of(examples, (), Distance()) if examples else None
        return history.observations(snapshot, history.place_rows(snapshot, place, radius, Filter(**filters)), probe)

    def episodes(self, place: Place = None, *, radius: float = 1000, k: int = 10, **filters: Any) -> Episodes:
        """The stretches of time, anywhere, most like a place between `after` and `before`."""
        snapshot = self.snapshot()
        rows = history.place_rows(snapshot, place, radius, Filter(**filters))
        return history.similar_episodes(snapshot, rows, radius, k)

    def info(self) -> dict[str, Any]:
        snapshot = self.snapshot()
        rows = snapshot.catalogue.rows
        for file in snapshot.files.values():
            file.checked_path(self.folder)
        scenes = "FROM scenes WHERE removed IS NULL"
        count, tiles, first, last = rows(f"SELECT COUNT(*), TOTAL(tiles), MIN(date), MAX(date) {scenes}")[0]
        return {
            "archive": str(self.folder),
            "format": FORMAT,
            "scenes": count,
            "tiles": int(tiles),
            "first_date": first,
            "last_date": last,
            "sensors": dict(rows(f"SELECT COALESCE(sensor, 'unknown'), COUNT(*) {scenes} GROUP BY 1")),
            **snapshot.settings.summary(),
            "metric_version": snapshot.metric_version,
            "segments": [
                {key: asdict(s.record)[key] for key in ("tiles", "search_k", "recall")} for s in snapshot.segments
            ],
            "bytes": sum(path.stat().st_size for path in self.folder.glob("*.sqlite"))
            + sum(f.size for f in snapshot.files.values()),
            "attributes": sorted(snapshot.attributes),
            "watches": [watch.name for watch in self.watches()],
            "failed": [
                {"source": s, "reason": r}
                for s, r in rows("SELECT source, reason FROM sources WHERE reason IS NOT NULL")
            ],
        }

    def remove(self, scenes: PathLike | Sequence[PathLike], *, wait: float = DEFAULT_WAIT) -> Names:
        """Remove scenes by name, source or folder, and return their sources. No source file is touched."""
        names = [scenes] if isinstance(scenes, str | os.PathLike) else scenes
        with writing(self.folder, wait) as catalogue:
            return remove_scenes(catalogue, [os.fspath(name) for name in names])

    def check(self, *, repair: bool = True, wait: float = DEFAULT_WAIT) -> upkeep.CheckResult:
        """Verify every checksum, and rebuild the damaged files that can be derived."""
        snapshot = self.snapshot()
        if (verdict := snapshot.catalogue.value("PRAGMA integrity_check")) != "ok":
            raise DamagedArchiveError(
                f"The catalogue of {self.folder} is damaged ({verdict}). Restore it from a backup, or ingest anew."
            )
        damaged = upkeep.verify(snapshot)
        problems = tuple(f"{name} {problem}" for name, problem in damaged.items())
        if not (damaged and repair):
            return upkeep.CheckResult(len(snapshot.files), problems)
        with writing(self.folder, wait) as catalogue:
            lost = upkeep.repair(Snapshot(catalogue), damaged)
        return upkeep.CheckResult(len(snapshot.files), problems, True, tuple(lost))

    def add_attributes(self, table: PathLike, *, wait: float = DEFAULT_WAIT) -> "Joined":
        """Join the columns of a CSV file to the scenes in its `scene` column."""
        from imgret.ingestion.attributes import join_attributes

        return join_attributes(self.folder, table, wait)

    def add_watch(
        self, name: str, like: Examples, unlike: Examples = (), *,
        within: float | Callable[[Snapshot, Ranker], tuple[float, str]] | None = None,
        bbox: "AreaLike | None" = None, where: Where = (), notify: PathLike | Sequence[PathLike] = (),
        backlog: bool = False, declared: str = "", wait: float = DEFAULT_WAIT,
    ) -> watches.Watch:  # fmt: skip
        """Save a query that each later ingest puts to its new scenes. Without `within`, a threshold is proposed.

        With `backlog`, the next ingest tests the present scenes too. `declared` is for the flows' own use.
        """
        from imgret.io.areas import parse_area

        with writing(self.folder, wait) as catalogue:
            snapshot = Snapshot(catalogue)
            snapshot.require_tiles()
            likes, unlikes = resolve_all(like, snapshot), resolve_all(unlike, snapshot)
            probe = probe_of(likes, unlikes, Distance())
            if within is None or callable(within):
                threshold, origin = (within or watches.propose_threshold)(snapshot, probe)
            else:
                threshold, origin = float(Search(within=within).within or 0), "the user"
            watch = watches.Watch(
                name, threshold, origin, [item.example for item in likes], [item.example for item in unlikes],
                None if bbox is None else parse_area(bbox).wkt, [where] if isinstance(where, str) else [*where],
                [os.fspath(receiver) for receiver in ([notify] if isinstance(notify, str | os.PathLike) else notify)],
                snapshot.metric_version, declared,
            )  # fmt: skip
            return watches.add_watch(snapshot, watch, likes + unlikes, backlog=backlog)

    def remove_watch(self, name: str, *, wait: float = DEFAULT_WAIT) -> None:
        with writing(self.folder, wait) as catalogue:
            watches.remove_watch(catalogue, name)

    def watches(self) -> Watches:
        return watches.list_watches(self._snapshot.catalogue)

    def alerts(self, watch: str | None = None) -> Records:
        return watches.list_alerts(self._snapshot.catalogue, watch)
