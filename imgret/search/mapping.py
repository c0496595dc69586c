"""From a few judgements to all: a probability for every tile or match, and what to judge next."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.index.scan import Scan
from imgret.metric.model import unit
from imgret.options.examples import Examples
from imgret.options.mapping import MapOptions
from imgret.search.filters import Filter, rows_in
from imgret.search.hits import ids_of, make_hits
from imgret.search.lines import Lines
from imgret.search.matches.asking import Instead, Sought, seek
from imgret.search.matches.lines import ByMatch, lines_of
from imgret.search.matches.peaks import without_duplicates
from imgret.search.odds import NEGLIGIBLE, CutOff
from imgret.search.rankers import Ranker
from imgret.search.resolved import Resolved, ranker_of
from imgret.search.resolving import resolve_all
from imgret.search.results import Results
from imgret.search.tile_odds import odds_of

# The doubtful ones are chosen from this many times as many, so that they can differ.
SHORTLIST = 30
# Enough to tell a probability from the cut-off.
DIGITS = 3


@dataclass(frozen=True, kw_only=True)
class _Survey:
    """All that has a probability, in order of distance.

    Attributes:
        searched: The rows of the tiles that were looked at.
        is_judged: Which are examples or counter-examples.
        lines: Gives the lines at some positions, and `vectors` their unit vectors.
        judged: The unit vectors of the examples and counter-examples.
    """

    probabilities: np.ndarray
    searched: np.ndarray
    is_judged: np.ndarray
    lines: Callable[[np.ndarray], Lines]
    vectors: Callable[[np.ndarray], np.ndarray]
    judged: np.ndarray
    like: tuple[Resolved, ...]
    unlike: tuple[Resolved, ...]
    ranker: Ranker | None = None
    note: str | None = None

    def with_probabilities(self, positions: np.ndarray) -> Lines:
        lines = self.lines(positions)
        shown = self.probabilities[positions].astype(float).round(DIGITS)
        return replace(lines, figures=lines.figures | {"probability": shown})


@dataclass(frozen=True, eq=False, kw_only=True)
class Map:
    """All that is like some examples. The estimates come from the probabilities themselves.

    Attributes:
        cutoff: The probability from which a tile or a match is among the `hits`.
        precision: The share of the hits that is estimated to be right; None without any.
        recall: The share of all that is right that is estimated to be among them.
        doubtful: The hits and misses that it would help most to judge next.
        label: What is mapped.
    """

    cutoff: float
    precision: float | None
    recall: float | None
    doubtful: Results = field(repr=False)
    label: str = ""
    _survey: _Survey = field(repr=False)

    @cached_property
    def hits(self) -> Results:
        """All that reach the cut-off, the likeliest first."""
        lines = self.lines(self.cutoff)
        hits = make_hits(self.doubtful.snapshot, lines, self._survey.ranker)
        return replace(self.doubtful, hits=hits, lines=lines)

    @cached_property
    def probabilities(self) -> dict[str, float]:
        """By id: that of every tile, or of every match that has any."""
        lines = self.lines(0)
        ids = ids_of(self.doubtful.snapshot, lines)
        return dict(zip(ids, lines.figures["probability"].tolist(), strict=True))

    @property
    def count(self) -> int:
        """How many hits there are."""
        return int((self._survey.probabilities >= self.cutoff).sum())

    @property
    def searched(self) -> np.ndarray:
        """The rows of the tiles that passed the filters."""
        return self._survey.searched

    def lines(self, least: float) -> Lines:
        """Those of at least some probability, for imgret's own use."""
        return self._survey.with_probabilities(np.flatnonzero(self._survey.probabilities >= least))

    def to_dict(self) -> dict[str, Any]:
        """What `imgret map --json` prints."""
        estimates = {
            "label": self.label,
            "cutoff": self.cutoff,
            "precision": self.precision,
            "recall": self.recall,
        }
        return estimates | {"doubtful": self.doubtful.records()} | self.hits.to_dict()


def make_map(snapshot: Snapshot, like: Examples, unlike: Examples, options: MapOptions) -> Map:
    sought = seek(snapshot, like, unlike, options) if options.group == "match" else None
    if isinstance(sought, Sought):
        survey = _of_matches(snapshot, sought, Filter.of(options))
    else:
        survey = _of_tiles(snapshot, like, unlike, options)
    if isinstance(sought, Instead):
        survey = replace(survey, note=sought.told("tile"))
    probabilities = survey.probabilities
    cut = CutOff.at(options.cutoff, probabilities) if options.cutoff else CutOff.best(probabilities)
    lines = survey.with_probabilities(_most_doubtful(survey, options.ask))
    doubtful = Results(
        hits=make_hits(snapshot, lines, survey.ranker),
        method="exact",
        metric_version=snapshot.metric_version,
        note=survey.note,
        like=survey.like,
        unlike=survey.unlike,
        snapshot=snapshot,
        lines=lines,
    )
    return Map(
        cutoff=cut.probability,
        precision=cut.precision,
        recall=cut.recall,
        doubtful=doubtful,
        _survey=survey,
    )


def _of_tiles(snapshot: Snapshot, right: Examples, wrong: Examples, options: MapOptions) -> _Survey:
    like = resolve_all(right, options, snapshot)
    unlike = resolve_all(wrong, options, snapshot, counter=True)
    ranker = ranker_of(like, unlike, snapshot)
    searched = Filter.of(options).rows(snapshot)
    distances = Scan(snapshot, ranker, searched).distances
    probabilities = odds_of(ranker, snapshot.metric.background).probabilities(distances)
    is_judged = np.zeros(len(searched), bool)
    for verdict, examples in enumerate((unlike, like)):
        own = np.isin(
            searched, [row for one in examples if one.rows is not None for row in one.rows]
        )
        probabilities[own] = verdict
        is_judged |= own
    order = np.lexsort((distances, -probabilities))
    rows = searched[order]
    return _Survey(
        probabilities=probabilities[order],
        searched=searched,
        is_judged=is_judged[order],
        lines=lambda positions: Lines.of_tiles(snapshot, rows[positions]),
        vectors=lambda positions: unit(snapshot.vectors(rows[positions])),
        judged=unit(np.concatenate([ranker.like, ranker.unlike])),
        like=like,
        unlike=unlike,
        ranker=ranker,
    )


def _of_matches(snapshot: Snapshot, sought: Sought, conditions: Filter) -> _Survey:
    finder, odds = sought.finder, sought.finder.odds()
    tests = ByMatch(snapshot, conditions)
    searched = rows_in(tests.allowed, snapshot)
    peaks = finder.peaks_in(searched, within=odds.distance_at(NEGLIGIBLE))
    matches = tests.passing(without_duplicates(peaks, finder.shape), finder.shape)
    return _Survey(
        probabilities=np.where(matches.are_examples, 1, odds.probabilities(matches.distances)),
        searched=searched,
        is_judged=matches.are_examples,
        lines=lambda positions: lines_of(snapshot, matches[positions], finder.shape),
        vectors=lambda positions: finder.vectors(matches[positions]),
        judged=finder.judged_vectors,
        like=sought.like,
        unlike=sought.unlike,
    )


def _most_doubtful(survey: _Survey, count: int) -> np.ndarray:
    """The positions of some that are in doubt, and unlike each other and all that is judged."""
    # Where nothing is in doubt, the nearest misses are the most that can be learnt from.
    doubts = survey.probabilities * (1 - survey.probabilities)
    doubts += 1e-4 * (survey.probabilities == 0) / np.arange(1, len(doubts) + 1)
    open_ones = np.flatnonzero(~survey.is_judged)
    shortlist = open_ones[np.argsort(-doubts[open_ones], kind="stable")[: SHORTLIST * count]]
    vectors = survey.vectors(shortlist)
    novelty = _novelty(vectors @ survey.judged.T).min(1)
    chosen: list[int] = []
    for _ in range(min(count, len(shortlist))):
        worth = doubts[shortlist] * novelty
        worth[chosen] = -1
        chosen.append(int(worth.argmax()))
        novelty = np.minimum(novelty, _novelty(vectors @ vectors[chosen[-1]]))
    return shortlist[chosen]


def _novelty(cosines: np.ndarray) -> np.ndarray:
    return np.asarray(1 - cosines.clip(0, 1) ** 2)
