"""What a bulletin says of each place."""

import datetime
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from imgret.archive.gazetteer import RADIUS_METRES
from imgret.archive.place_table import NamedPlace
from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.heat.wording import heat_words
from imgret.io.dates import today
from imgret.monitoring.changes import Change, changes_in
from imgret.monitoring.history import History, Observation, history_of
from imgret.monitoring.precedents import Precedent, precedents_of
from imgret.monitoring.sites import Site
from imgret.options.bulletin import BulletinOptions
from imgret.search.events import Events

# The most notable first.
_TRENDS = ("onset", "surge", "rising", "steady", "falling", "ended")
_ALARMING = _TRENDS[:2]
# Without a period, a place with no pass in so many days comes after those that have one.
_LATELY_DAYS = 30


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One place.

    Attributes:
        state: That of its last clear pass in the period; else "cloudy" if it had only such passes,
            and otherwise "unknown".
        trend: An onset or a surge, if the period had one; else how its last clear pass differs from
            the one before. None without such a pass.
        words: All that in a sentence.
        passes: How many dates of the period have a scene.
        last_pass: Its latest date over the vent, up to the period's end, as `last_clear` is its
            latest clear one.
        similar: The past episodes most like its last two months.
    """

    place: str
    state: str
    trend: str | None
    words: str
    lon: float
    lat: float
    passes: int
    last_pass: Observation
    last_clear: Observation | None
    similar: Sequence[Precedent]
    history: History = field(repr=False)

    def notability(self) -> tuple[int, float, str]:
        """Lower for what a duty officer should see first. Heat that is now hidden is of note."""
        area = (self.last_clear.hot_area or 0) if self.last_clear else 0
        if self.trend in _TRENDS:
            rank = max(_TRENDS.index(self.trend), len(_ALARMING) - 1)
        else:
            rank = len(_TRENDS) + (0 if area else 2 if self.state == "quiet" else 1)
        return rank, -area, self.place

    def to_dict(self) -> dict[str, Any]:
        clear = self.last_clear.to_dict() if self.last_clear else {}
        figures = ("hot_area", "power_mw", "temperature_k", "lower_bound", "reach_km")
        return {
            **{name: getattr(self, name) for name in ("place", "state", "trend", "words")},
            **{name: getattr(self, name) for name in ("lon", "lat", "passes")},
            "last_pass": self.last_pass.date,
            "last_clear": clear.get("date"),
            **{name: clear.get(name) for name in figures},
            "similar": [asdict(precedent) for precedent in self.similar],
        }


@dataclass(frozen=True, kw_only=True)
class Bulletin:
    """The `places`, the most notable first.

    Attributes:
        start: The period's first day; None if each place is told by its latest pass.
        end: Its last.
        unseen: The places that were asked for by name, and have no scene.
        path: The page, if one was written.
        undelivered: Why any receiver did not take it.
        missed: Those receivers.
    """

    start: str | None
    end: str
    places: Sequence[Entry]
    unseen: Sequence[str] = ()
    path: str | None = None
    undelivered: Sequence[str] = ()
    missed: Sequence[str] = field(default=(), repr=False)

    @property
    def title(self) -> str:
        return f"Volcano bulletin, {f'{self.start} to' if self.start else 'as of'} {self.end}"

    def summary(self) -> str:
        states = [entry.state for entry in self.places]
        words = {"hot": "hot", "quiet": "quiet", "cloudy": "under cloud", "unknown": "not seen"}
        counts = [f"{states.count(state)} {words[state]}" for state in words if state in states]
        unseen = f" No scene shows {'; '.join(self.unseen)}." if self.unseen else ""
        return f"{len(states)} place{'' if len(states) == 1 else 's'}: {', '.join(counts)}.{unseen}"

    def to_dict(self) -> dict[str, Any]:
        """What `imgret bulletin --json` prints."""
        names = ("start", "end", "unseen", "path", "undelivered")
        shown = {name: getattr(self, name) for name in names}
        return {"places": [entry.to_dict() for entry in self.places], **shown}


def bulletin_of(snapshot: Snapshot, options: BulletinOptions) -> Bulletin:
    snapshot.require_tiles()
    first, last = options.days()
    events = Events(snapshot)
    is_past = snapshot.days[snapshot.column("scene")] <= np.datetime64(last or datetime.date.max)
    found = []
    places = _places(snapshot, options.place)
    for place in places:
        history = history_of(snapshot, Site.at(snapshot, place).within(is_past), events)
        # A volcano beside the scenes has tiles near it, but none of its vent.
        is_seen = any(one.state != "unknown" for one in history)
        if history and (is_seen or options.place or snapshot.settings.why_no_heat()):
            found.append((place, history))
    if not found:
        raise InputError(
            "No dated scene shows any of the archive's places"
            f"{f' by {last}' if last else ''}. Add some with: imgret places add"
        )
    start = first.isoformat() if first else None
    similar = precedents_of([history for _, history in found])
    entries = [_entry(*pair, start, own) for pair, own in zip(found, similar, strict=True)]
    newest = max(entry.last_pass.date for entry in entries)
    lately = str(np.datetime64(newest) - _LATELY_DAYS)
    entries.sort(key=Entry.notability)
    if not start:
        entries.sort(key=lambda entry: entry.last_pass.date < lately)
    told = {entry.place for entry in entries}
    return Bulletin(
        start=start,
        end=(last or today()).isoformat() if last or first else newest,
        places=entries,
        unseen=[place.name for place in places if options.place and place.name not in told],
    )


def _places(snapshot: Snapshot, names: Sequence[str]) -> list[NamedPlace]:
    if names:
        return list(dict.fromkeys(map(snapshot.places.named, names)))
    return [
        place
        for place in snapshot.places.places
        if place.outline or len(snapshot.rows_near(place.lon, place.lat, RADIUS_METRES))
    ]


def _entry(
    place: NamedPlace, history: History, start: str | None, similar: Sequence[Precedent]
) -> Entry:
    seen = [one for one in history if one.state != "unknown"] or history
    start = start or seen[-1].date
    passes = [one for one in history if one.date >= start]
    changes = list(changes_in(history))
    recent = [change for change in changes if change.now.date >= start]
    last_clear = changes[-1].now if changes else None
    if recent:
        state = recent[-1].now.state
        news = next((one for one in reversed(recent) if one.trend in _ALARMING), recent[-1])
        trend, words = news.trend, _seen_words(news, recent[-1])
    else:
        state = "cloudy" if any(one.state == "cloudy" for one in passes) else "unknown"
        trend, words = None, _unseen_words(state, passes, last_clear)
    return Entry(
        place=place.name,
        state=state,
        trend=trend,
        words=words,
        lon=place.lon,
        lat=place.lat,
        passes=len(passes),
        last_pass=seen[-1],
        last_clear=last_clear,
        similar=similar,
        history=history,
    )


def _seen_words(news: Change, latest: Change) -> str:
    def told(change: Change) -> str:
        heat = f"{heat_words(vars(change.now))}; " if change.now.hot_area else ""
        return f"{change.now.date}: {heat}{change.words()}."

    return told(news) if news is latest else f"{told(news)} Then, {told(latest)}"


def _unseen_words(state: str, passes: Sequence[Observation], clear: Observation | None) -> str:
    if state == "cloudy":
        cause = "Cloud hid the vent."
    else:
        cause = "Heat could not be measured at the vent." if passes else "No scene in this period."
    if not clear:
        return f"{cause} There has been no clear view."
    heat = heat_words(vars(clear)) if clear.hot_area else "no heat"
    return f"{cause} Last clear on {clear.date}: {heat}."
