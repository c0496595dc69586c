"""The physical figures of an object, a tile, an event or a scene, and how they add up."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np


class Figures(NamedTuple):
    """NaN stands for unknown. All but `confidence` are those of likely heat alone.

    Attributes:
        hot_pixels: On swir22's own grid.
        hot_area: The same in square metres.
        confidence: That of the surest object; zero if there is no candidate.
        temperature_k: That of the incandescent part, by the pixels that are not saturated.
        power_mw: What that part radiates.
        saturated: The share of `hot_area` that is saturated.
        lower_bound: Whether the power is only a lower bound: pixels saturate, or the temperature
            is unknown.
    """

    hot_pixels: float = 0
    hot_area: float = 0
    confidence: float = 0
    temperature_k: float = math.nan
    power_mw: float = math.nan
    saturated: float = math.nan
    lower_bound: bool = False

    def part(self, share: float, power_share: float) -> "Figures":
        """The figures of so much of its area, which radiates so much of its power."""
        return self._replace(
            hot_pixels=self.hot_pixels * share,
            hot_area=self.hot_area * share,
            power_mw=self.power_mw * power_share,
        )


FIGURES = np.dtype([(name, "?" if name == "lower_bound" else "f8") for name in Figures._fields])


def table_of(figures: Iterable[Figures]) -> np.ndarray:
    return np.array(list(figures), FIGURES)


def combine(parts: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    """The `FIGURES` of `count` wholes, from those of their parts and the whole that owns each.

    Areas and powers add. Temperatures are averaged by power or, if a power is unknown, by area.
    """

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(owners, values, count)

    def mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        weights = np.where(np.isnan(values), 0, weights)
        sums = total(np.where(weights > 0, weights * values, 0))
        return sums / np.where(total(weights) > 0, total(weights), np.nan)

    area = parts["hot_area"]
    is_hot = area > 0
    has_power = is_hot & ~np.isnan(parts["power_mw"])
    power = np.where(has_power, parts["power_mw"], 0)
    lacks_power = total(is_hot & ~has_power) > 0

    whole = np.zeros(count, FIGURES)
    whole["hot_pixels"] = total(parts["hot_pixels"])
    whole["hot_area"] = total(area)
    whole["confidence"] = np.nan
    np.fmax.at(whole["confidence"], owners, parts["confidence"])
    weights = np.where(lacks_power[owners], area, power)
    whole["temperature_k"] = mean(parts["temperature_k"], weights)
    whole["power_mw"] = np.where(total(has_power) > 0, total(power), np.nan)
    whole["saturated"] = mean(parts["saturated"], area)
    whole["lower_bound"] = lacks_power | (total(is_hot & parts["lower_bound"]) > 0)
    return whole
