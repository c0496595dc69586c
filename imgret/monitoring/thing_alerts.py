"""Finding the matches of a watch on things in a new scene."""

from imgret.archive.database import decoding
from imgret.archive.snapshot import Snapshot
from imgret.archive.watch_table import WatchRecord
from imgret.monitoring.sites import Site, watched_rows
from imgret.monitoring.watches import Watch
from imgret.search.lines import Lines
from imgret.search.matches.finding import peaks_in
from imgret.search.matches.lines import ByMatch, lines_of
from imgret.search.matches.model import Model
from imgret.search.matches.peaks import without_duplicates


class ThingMatcher:
    """One watch's model. Cells do not depend on the metric, so no refit moves its threshold."""

    def __init__(self, snapshot: Snapshot, record: WatchRecord) -> None:
        self._watch = Watch.of(record)
        self._snapshot = snapshot
        with decoding():
            self._model = Model.from_bytes(record.model or b"")
        self._tests = ByMatch(snapshot, self._watch.filter())
        places = map(snapshot.places.named, self._watch.places)
        self._sites = [Site.at(snapshot, place) for place in places]

    def lines_in(self, serial: int) -> Lines:
        """The nearest first."""
        rows = watched_rows(self._snapshot.rows_of(serial), self._tests.allowed, self._sites)
        shape = self._model.shape
        peaks = peaks_in(self._snapshot, self._model, rows, self._watch.threshold)
        matches = self._tests.passing(without_duplicates(peaks, shape), shape)
        return lines_of(self._snapshot, matches, shape)
