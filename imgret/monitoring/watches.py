"""Saved queries, which test each new scene once.

A watch keeps its examples' descriptors and the metric of the day it was made, so that a refit
cannot move its threshold.
"""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from imgret.archive.catalogue import Catalogue
from imgret.archive.database import decoding
from imgret.archive.fields import SCENE_FIELDS, is_of_lines
from imgret.archive.snapshot import Snapshot
from imgret.archive.watch_table import WatchRecord
from imgret.errors import ImgretError, InputError
from imgret.heat.block import asks_for_heat, heat_block
from imgret.heat.confidence import LIKELY
from imgret.io.acceptance import accept
from imgret.io.remote import is_remote
from imgret.metric.model import LOOK
from imgret.monitoring.thresholds import Proposer
from imgret.options.kinds import listed
from imgret.options.receivers import check_receiver, shown
from imgret.options.watch import CHANGES, WatchOptions
from imgret.search.filters import Filter
from imgret.search.grouping import ByEvent
from imgret.search.rankers import seek_heat
from imgret.search.resolved import Resolved, ranker_of
from imgret.search.resolving import resolve, resolve_all
from imgret.tiles.record import AS_PIXELS, TILE, blank_tiles

log = logging.getLogger(__name__)

# A config's entry is stored with all these keys, and with others only where it gives them.
_ALWAYS_DECLARED = ("name", "like", "unlike", "within", "bbox", "where", "notify")


@dataclass(frozen=True, kw_only=True)
class Watch:
    """A saved query.

    Attributes:
        threshold: A scene with a tile this near raises an alert. None without an example.
        threshold_from: Who or what chose it.
        area: Well-known text, in degrees.
        notify: The receivers of its alerts.
        metric_version: The fit that its threshold belongs to.
        needs_heat: Whether only likely heat raises an alert, however near a tile is.
        declared: Its entry in a config, if it came from one.
        places: The names of those that it is limited to.
        on: The changes that it tells of; none if it tells of every match.
        min_area: The least heat that counts, in square metres.
        group: "match" if it looks for things of its examples' size and shape, else "tile".
        has_background: Whether cold examples are set against ordinary ground. Format 1's were not.
        since: The serial of the last scene that came before it.
    """

    name: str
    threshold: float | None
    threshold_from: str
    like: Sequence[str]
    unlike: Sequence[str]
    area: str | None
    where: Sequence[str]
    notify: Sequence[str]
    metric_version: str | None
    needs_heat: bool = False
    declared: str = ""
    places: Sequence[str] = ()
    on: Sequence[str] = ()
    min_area: float = 0
    since: int = 0
    group: str = "tile"
    has_background: bool = False

    @classmethod
    def of(cls, record: WatchRecord) -> "Watch":
        with decoding():
            return cls(**record.definition)

    def filter(self) -> Filter:
        """Its area and its conditions, but not its places."""
        import shapely

        return Filter(shapely.from_wkt(self.area), where=self.where)

    def without_secrets(self) -> "Watch":
        return replace(self, notify=[shown(receiver) for receiver in self.notify], declared="")


def declaration(options: WatchOptions) -> str:
    """A config's entry for a watch, as a text that changes when the entry does."""
    entry = {name: getattr(options, name) for name in _ALWAYS_DECLARED} | options.given()
    if isinstance(options.bbox, list):
        entry["bbox"] = [float(edge) for edge in options.bbox]
    return json.dumps(entry, separators=(",", ":"), ensure_ascii=False, default=str)


def add_watch(
    catalogue: Catalogue, options: WatchOptions, propose: Proposer, declared: str = ""
) -> Watch:
    """Save a watch. Only a `declared` one replaces another. Needs the writer's lock."""
    snapshot = Snapshot(catalogue)
    earlier = catalogue.watches.named(options.name)
    if earlier and not declared:
        raise InputError(
            f"There is already a watch {options.name!r}. "
            "Choose another name, or: imgret watch remove"
        )
    start = 0 if options.backlog else catalogue.scenes.last_serial()
    watch = Watch(
        name=options.name,
        threshold=None,
        threshold_from="",
        like=[],
        unlike=[],
        area=_well_known_text(options),
        where=list(options.where),
        notify=[check_receiver(receiver) for receiver in listed(options.notify)],
        metric_version=None,
        declared=declared,
        places=[snapshot.places.named(name).name for name in options.place],
        on=list(options.on or (() if options.like else CHANGES)),
        min_area=options.min_area,
        since=earlier.definition["since"] if earlier else start,
    )
    if (watch.on or watch.min_area) and (cause := snapshot.settings.why_no_heat()):
        raise InputError(f"A watch cannot see heat in this archive: {cause}.")
    _check_conditions(watch.filter(), snapshot)
    examples: tuple[Resolved, ...] = ()
    model = None
    if options.like:
        snapshot.require_tiles()
        if options.group == "match":
            watch, model = _with_matches(watch, options, snapshot, propose)
        if not model:
            watch, examples = _with_examples(watch, options, snapshot, propose)
    accept(watch.notify)
    record = _record(watch, examples, snapshot, earlier.last_scene if earlier else start)
    catalogue.watches.put(replace(record, model=model))
    return watch.without_secrets()


def _with_matches(
    watch: Watch, options: WatchOptions, snapshot: Snapshot, propose: Proposer
) -> tuple[Watch, bytes | None]:
    """It is left as it is, with no model, if its examples cannot be sought as matches."""
    from imgret.search.matches.asking import Instead, seek
    from imgret.search.matches.lines import ByMatch

    sought = seek(snapshot, options.like, options.unlike, options)
    if isinstance(sought, Instead):
        sought.told(sought.group)
        return watch, None
    ByMatch(snapshot, watch.filter())
    if options.within is None:
        threshold, origin = propose.for_matches(snapshot, sought.finder)
    else:
        threshold, origin = float(options.within), "the user"
    watch = replace(
        watch,
        group="match",
        threshold=threshold,
        threshold_from=origin,
        like=[example.example for example in sought.like],
        unlike=[example.example for example in sought.unlike],
        metric_version=snapshot.metric_version,
    )
    return watch, sought.finder.model.to_bytes()


def _with_examples(
    watch: Watch, options: WatchOptions, snapshot: Snapshot, propose: Proposer
) -> tuple[Watch, tuple[Resolved, ...]]:
    like = resolve_all(options.like, options, snapshot)
    if options.within is None and all(one.tiles["confidence"].any() for one in like):
        like = tuple(map(_taken_as_hot, like))
    unlike = resolve_all(options.unlike, options, snapshot, counter=True)
    ranker = ranker_of(like, unlike, snapshot)
    if options.within is None:
        threshold, origin = propose.for_tiles(snapshot, ranker)
    else:
        threshold, origin = float(options.within), "the user"
    _refuse_unseen_heat(options, snapshot, threshold)
    watch = replace(
        watch,
        threshold=threshold,
        threshold_from=origin,
        like=[example.example for example in like],
        unlike=[example.example for example in unlike],
        metric_version=snapshot.metric_version,
        has_background=True,
        needs_heat=options.within is None and not options.annotations and seek_heat(ranker.like),
    )
    return watch, like + unlike


def _refuse_unseen_heat(options: WatchOptions, snapshot: Snapshot, threshold: float) -> None:
    """Such a watch would stay silent through an eruption. A given threshold asks for look."""
    cause = snapshot.settings.why_no_heat()
    if not cause or options.within is not None or options.annotations:
        return
    from imgret.search.patches import shows_heat

    examples = options.examples(options.like)
    if snapshot.settings.has_lost_names or any(shows_heat(one, snapshot) for one in examples):
        raise InputError(
            f"A watch cannot see heat in this archive: {cause}. "
            f"To watch by look alone, give --within {threshold:.3g}."
        )


def _taken_as_hot(example: Resolved) -> Resolved:
    """For a watch, the faintest candidate makes an example of heat: a miss costs it the most."""
    if asks_for_heat(example.tiles).all():
        return example
    tiles = example.tiles.copy()
    tiles["confidence"] = LIKELY
    vectors = np.hstack([example.vectors[:, LOOK], heat_block(tiles)])
    return replace(example, tiles=tiles, vectors=vectors)


def _well_known_text(options: WatchOptions) -> str | None:
    from imgret.io.areas import parse_area

    return None if options.bbox is None else parse_area(options.bbox).wkt


def _check_conditions(conditions: Filter, snapshot: Snapshot) -> None:
    """A bad condition should fail now, not at night."""
    ByEvent(snapshot, conditions)
    for text, condition in zip(conditions.where, conditions.conditions(), strict=True):
        if not (is_of_lines(condition.field, snapshot) or condition.field in SCENE_FIELDS):
            raise InputError(
                f"A new scene has no attributes yet, so a watch cannot test {text!r}. "
                "Give it a --place or a --bbox."
            )


def _record(
    watch: Watch, examples: Sequence[Resolved], snapshot: Snapshot, tested: int
) -> WatchRecord:
    def descriptors(example: Resolved) -> np.ndarray | None:
        return example.descriptors if example.rows is None else snapshot.descriptors(example.rows)

    return WatchRecord(
        name=watch.name,
        definition=asdict(watch),
        metric=snapshot.metric_file if examples else "",
        descriptors=np.concatenate([descriptors(example) for example in examples] or [np.empty(0)]),
        tiles=np.concatenate([blank_tiles(0), *(one.tiles for one in examples)], dtype=TILE),
        last_scene=tested,
    )


def with_whole_counter_examples(record: WatchRecord, catalogue: Catalogue) -> WatchRecord:
    """Format 1 kept one tile of each counter-example. Take all their heat, if they are still there.

    The watch is saved again. Needs the writer's lock.
    """
    watch = Watch.of(record)
    likes = len(watch.like)
    counters = record.tiles[likes:]
    if not counters["hot_pixels"][counters["sought"] == AS_PIXELS].any() or any(
        map(is_remote, watch.unlike)
    ):
        return record
    snapshot = Snapshot(catalogue)
    try:
        unlike = [resolve(example, snapshot, counter=True) for example in watch.unlike]
    except ImgretError as error:
        log.info("The watch %s keeps its stored counter-examples: %s", watch.name, error)
        return record
    fresh = _record(watch, unlike, snapshot, record.last_scene)
    record = replace(
        record,
        descriptors=np.concatenate([record.descriptors[:likes], fresh.descriptors]),
        tiles=np.concatenate([record.tiles[:likes], fresh.tiles]),
    )
    catalogue.watches.put(record)
    return record


def list_watches(catalogue: Catalogue) -> list[Watch]:
    watches = (Watch.of(record) for record in catalogue.watches.all())
    return sorted(watches, key=lambda watch: watch.name)


def remove_watch(catalogue: Catalogue, name: str) -> None:
    if not catalogue.watches.delete(name):
        raise InputError(f"There is no watch {name!r}. See them with: imgret watch list")
    catalogue.alerts.give_up(name)
