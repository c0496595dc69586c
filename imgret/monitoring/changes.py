"""How a place's heat has changed since its earlier clear passes."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from imgret.heat.wording import area_words
from imgret.monitoring.history import Observation

# A place's recent level is the median of so many clear passes, or the last if that is higher. So
# neither a dip under thin cloud nor the second pass of a surge makes a surge. While heat grows from
# pass to pass the level stays, so that a steady climb makes one.
RECENT_PASSES = 3
# Steady vents vary about threefold from pass to pass.
SURGE = 5
# And by a few pixels whatever their size. This is ten of Sentinel-2's, in square metres.
LEAST_SURGE = 4000
# Less than so many times up or down is steady.
CHANGE = 2


@dataclass(frozen=True)
class Change:
    """A clear pass, beside the clear one `before` it.

    Attributes:
        trend: "onset", "surge", "rising", "steady", "falling", "ended" or "quiet".
        level: The recent level that it is held against, in square metres.
        is_surge: An onset may be one too.
    """

    now: Observation
    before: Observation | None
    trend: str
    level: float
    is_surge: bool = False

    @property
    def times(self) -> float | None:
        """How many times the area of the pass before."""
        if not (self.before and self.before.hot_area and self.now.hot_area):
            return None
        return round(self.now.hot_area / self.before.hot_area, 4)

    def words(self) -> str:
        before = self.before
        if self.trend == "quiet":
            return "no heat"
        if not before:
            return "heat at the first clear pass"
        if self.trend == "ended":
            return f"no heat, after {area_words(before.hot_area or 0)} on {before.date}"
        if not (times := self.times):
            return f"heat after a quiet pass on {before.date}"
        if self.is_surge and times < SURGE and self.level:
            return f"{(self.now.hot_area or 0) / self.level:,.0f} times its recent level"
        if self.now.is_partial and times < 1:
            return "seen only in part"
        number = f"{times:,.0f}" if times >= SURGE else f"{times:.2g}"
        return f"{number} times the last clear pass"


def changes_in(history: Sequence[Observation], min_area: float = 0) -> Iterator[Change]:
    """One for each clear pass. Heat below `min_area` counts as none."""
    clear = [observation for observation in history if observation.is_clear]
    recent = deque([0.0], RECENT_PASSES)
    before = None
    level = 0.0
    for now in clear:
        area = now.hot_area if now.hot_area and now.hot_area >= min_area else 0
        last = recent[-1]
        if now.is_partial and area < last:  # the rest may only be out of sight
            yield Change(now, before, "steady", level)
            continue
        is_surge = area >= max(SURGE * level, level + LEAST_SURGE)
        trend = _trend(area, last, is_surge)
        yield Change(now, before, trend, level, is_surge)
        if before is None:
            recent.clear()
        recent.append(area)
        before = now
        is_climbing = area > last and trend in ("rising", "steady")
        if not is_climbing:
            level = max(median(recent), area)


def _trend(area: float, last: float, is_surge: bool) -> str:
    if not area:
        return "ended" if last else "quiet"
    if not last:
        return "onset"
    if is_surge:
        return "surge"
    if area >= CHANGE * last:
        return "rising"
    return "falling" if last >= CHANGE * area else "steady"
