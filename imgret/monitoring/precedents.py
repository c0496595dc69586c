"""The past episodes, at any place, whose hot area ran most as a place's has lately.

A bulletin asks this for every place, so it goes by area alone. `episodes` weighs the kind of heat
and the ground too, for one place at a time.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from imgret.monitoring.history import History

# Two months, at the five days between Sentinel-2's passes.
DAYS = 60
STEP = 5
# What followed an episode is told for so many days.
SEQUEL_DAYS = 30
# Fewer clear passes would match anything.
MIN_PASSES = 2
COUNT = 3
# Areas are compared by their logarithms above this: one of Sentinel-2's pixels, in square metres.
_UNIT_AREA = 400


@dataclass(frozen=True)
class Precedent:
    """A stretch of `DAYS` at a `place`.

    Attributes:
        factor: How many times its areas typically differ from those that it is likened to.
        max_hot_area: Square metres on its hottest date.
        then_hot_area: The same for the `SEQUEL_DAYS` after it; None if none of those was clear.
    """

    place: str
    start: str
    end: str
    factor: float
    max_hot_area: float
    then_hot_area: float | None


class _Series:
    """A place's clear passes, and the course of the stretch that ends on each."""

    def __init__(self, history: History) -> None:
        clear = [observation for observation in history if observation.is_clear]
        self.place = history.place
        self.days = np.array([one.date for one in clear], "datetime64[D]").astype(int)
        self.areas = np.array([one.hot_area or 0 for one in clear], float)
        self.firsts = np.searchsorted(self.days, self.days - DAYS)
        moments = self.days[:, None] - np.arange(0, DAYS + 1, STEP)
        levels = np.log1p(self.areas / _UNIT_AREA)
        # A stretch goes by its own passes alone.
        moments = np.maximum(moments, self.days[self.firsts, None])
        self.courses = np.interp(moments, self.days, levels) if clear else moments.astype(float)
        passes = np.arange(1, len(clear) + 1) - self.firsts
        self.is_episode = (passes >= MIN_PASSES) & self.courses.any(1)

    def precedent(self, index: int, gap: float) -> Precedent:
        end = self.days[index]
        sequel = self.areas[(self.days > end) & (self.days <= end + SEQUEL_DAYS)]
        return Precedent(
            place=self.place,
            start=str(self.days[self.firsts[index]].astype("datetime64[D]")),
            end=str(end.astype("datetime64[D]")),
            factor=round(float(np.exp(gap)), 1),
            max_hot_area=float(self.areas[self.firsts[index] : index + 1].max()),
            then_hot_area=float(sequel.max()) if len(sequel) else None,
        )


def precedents_of(histories: Sequence[History]) -> list[list[Precedent]]:
    """For each history, those of its last stretch; none if that had no heat."""
    if not histories:
        return []
    all_series = [_Series(history) for history in histories]
    indexes = [np.flatnonzero(series.is_episode) for series in all_series]
    owners = np.repeat(np.arange(len(all_series)), [len(own) for own in indexes])
    pairs = list(zip(all_series, indexes, strict=True))
    ends = np.concatenate([series.days[own] for series, own in pairs])
    courses = np.concatenate([series.courses[own] for series, own in pairs])
    within = np.concatenate(indexes)

    def nearest(number: int, series: _Series) -> list[Precedent]:
        if not (len(series.days) and series.is_episode[-1]):
            return []
        gaps = np.sqrt(np.square(courses - series.courses[-1]).mean(1))
        own_start = series.days[series.firsts[-1]]
        gaps[ends >= np.where(owners == number, own_start, series.days[-1])] = np.inf
        found: list[Precedent] = []
        while len(found) < COUNT and np.isfinite(gaps).any():
            best = int(gaps.argmin())
            found.append(all_series[owners[best]].precedent(int(within[best]), gaps[best]))
            gaps[(owners == owners[best]) & (np.abs(ends - ends[best]) <= DAYS)] = np.inf
        return found

    return [nearest(number, series) for number, series in enumerate(all_series)]
