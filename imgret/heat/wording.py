"""The figures of a hit or an alert in words. Those of format 1's alerts are missing."""

from collections.abc import Mapping
from typing import Any

# From so many megawatts, decimals would claim more than is known.
_WHOLE_MEGAWATTS = 10
HEAT_UNKNOWN = "heat unknown"


def power_words(figures: Mapping[str, Any]) -> str | None:
    """Megawatts, with ">" before a lower bound."""
    power = figures.get("power_mw")
    if power is None:
        return None
    number = f"{power:,.0f}" if power >= _WHOLE_MEGAWATTS else f"{power:.2g}"
    return f">{number}" if figures.get("lower_bound") else number


def pixel_words(hot_pixels: int | None) -> str:
    return HEAT_UNKNOWN if hot_pixels is None else f"{hot_pixels} hot pixels"


def area_words(area: float) -> str:
    """From square metres."""
    if area < 1e3:
        return f"{area:.0f} sq m"
    return f"{area / 1e4:.3g} ha" if area < 1e6 else f"{area / 1e6:,.2f} sq km"


def heat_words(figures: Mapping[str, Any]) -> str:
    """As in "1.89 sq km, 760 K, >38 MW"; of a weak candidate, its confidence."""
    area = figures["hot_area"]
    if area is None:
        return HEAT_UNKNOWN
    if not area:
        confidence = figures.get("confidence")
        return f"faint, confidence {confidence:.2f}" if confidence else ""
    kelvin = figures.get("temperature_k")
    power = power_words(figures)
    words = [area_words(area)]
    words += [f"{kelvin} K"] if kelvin else []
    words += [f"{power} MW"] if power else []
    return ", ".join(words)
