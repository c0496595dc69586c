"""Whether examples can be sought as matches, and the nearest matches if they can."""

import logging
import sys
from dataclasses import dataclass

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.options.examples import ExampleFiles, Examples
from imgret.options.spelling import spelled
from imgret.search.matches.examples import Thing, things_of
from imgret.search.matches.finding import CLOSE_LOOK, Finder
from imgret.search.matches.lines import ByMatch
from imgret.search.matches.peaks import Matches, without_duplicates
from imgret.search.resolved import Resolved

log = logging.getLogger(__name__)

# A search looks closely at this many pixels for each match that is wanted, at the least.
PIXELS_PER_MATCH = 25_000
# If they hold too few, it looks at this many times more.
WIDENING = 4


@dataclass(frozen=True)
class Instead:
    """The grouping that takes the place of matches, and why."""

    group: str
    cause: str

    def told(self, group: str) -> str:
        """A note in the caller's spelling. It is logged too, since few scripts would look."""
        log.warning("%s", note := spelled(f"These are whole {group}s, not matches: {self.cause}."))
        return note


@dataclass(frozen=True)
class Sought:
    """A search for matches, with its examples as results show them."""

    finder: Finder
    like: tuple[Resolved, ...]
    unlike: tuple[Resolved, ...]


def seek(
    snapshot: Snapshot,
    like: Examples,
    unlike: Examples,
    files: ExampleFiles,
    *,
    by_look: bool = False,
) -> Sought | Instead:
    if cause := snapshot.settings.why_no_matches():
        return Instead("tile", cause)
    right, wrong = (
        [things_of(example, snapshot) for example in files.examples(given)]
        for given in (like, unlike)
    )
    if not all(right + wrong):
        return Instead("event", "an example lacks some of the archive's bands")
    if not by_look and all(thing.is_hot for things in right for thing in things):
        return Instead(
            "event", "the examples hold heat, which a query can pass over with --weight heat=0"
        )
    return sought_things(snapshot, _flat(right), _flat(wrong))


def sought_things(snapshot: Snapshot, like: list[Thing], unlike: list[Thing]) -> Sought:
    return Sought(
        Finder(snapshot, like, unlike),
        tuple(thing.shown(snapshot) for thing in like),
        tuple(thing.shown(snapshot) for thing in unlike),
    )


def _flat(groups: list[list[Thing]]) -> list[Thing]:
    return [thing for things in groups for thing in things]


def nearest_matches(
    finder: Finder,
    tests: ByMatch,
    tiles: np.ndarray,
    *,
    count: int | None,
    within: float | None = None,
    exact: bool = False,
) -> tuple[Matches, bool]:
    """The nearest `count` in some tiles, or all `within`; and whether every tile was looked at."""
    pixels = sys.maxsize if exact else max(CLOSE_LOOK, PIXELS_PER_MATCH * (count or 0))
    found_before = -1
    while True:
        looked_at = finder.most_promising(tiles, pixels)
        peaks = finder.peaks_in(looked_at, within)
        matches = _first_that_pass(peaks, finder, tests, count or len(peaks))
        is_all = len(looked_at) == len(tiles)
        has_run_dry = within is not None and len(matches) <= found_before
        if is_all or len(matches) == count or has_run_dry:
            return matches, is_all
        found_before = len(matches)
        pixels *= WIDENING


def _first_that_pass(peaks: Matches, finder: Finder, tests: ByMatch, count: int) -> Matches:
    """Most peaks are never needed, and their outlines take time."""
    taken = 2 * count
    while True:
        matches = tests.passing(without_duplicates(peaks[:taken], finder.shape), finder.shape)
        if len(matches) >= count or taken >= len(peaks):
            return matches[:count]
        taken *= WIDENING
