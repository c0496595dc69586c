"""The plot of a place's history."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from imgret.io.files import output_file
from imgret.io.paths import PathLike, check_suffix
from imgret.monitoring.history import History, Observation
from imgret.report.plots import GRID_OPACITY, STYLE

_WIDTH_INCHES = 10
_MARGIN_INCHES = 1.0
_DPI = 130
_COLOURS = {"hot": "#d1432b", "quiet": "#23689b", "cloudy": "#9aa1ab", "unknown": "#8a6d1f"}
_MARKERS = "os^Dvp"
_KEY_GREY = "#565f6b"
# A single date is shown with so many days on either side.
_ROOM_DAYS = 3
_ROW_INCHES = 0.2


@dataclass(frozen=True)
class _Panel:
    """One figure of each date, which is left out where no date has it."""

    field: str
    label: str
    inches: float
    is_logarithmic: bool = False
    factor: float = 1


_PANELS = (
    _Panel("hot_area", "hot area (ha)", 2.0, is_logarithmic=True, factor=1e-4),
    _Panel("power_mw", "power (MW)", 1.3, is_logarithmic=True),
    _Panel("temperature_k", "temperature (K)", 1.2),
    _Panel("reach_km", "reach (km)", 1.1),
    _Panel("distance", "distance to\nthe example", 1.3),
)


def plot_history(history: History, path: PathLike) -> None:
    """Plot each figure of a place over time, above a strip with the state of every date.

    Args:
        history: The place's.
        path: A .png, .svg or .pdf file.
    """
    check_suffix(path, (".png", ".svg", ".pdf"))
    panels = [panel for panel in _PANELS if any(_value(one, panel) is not None for one in history)]
    states = [state for state in _COLOURS if any(one.state == state for one in history)]
    sensors = sorted({one.sensor for one in history}, key=lambda sensor: sensor or "")
    markers = {sensor: _MARKERS[n % len(_MARKERS)] for n, sensor in enumerate(reversed(sensors))}
    heights = [*(panel.inches for panel in panels), _ROW_INCHES * (len(states) + 1)]
    content = io.BytesIO()  # Matplotlib's PDF writer cannot report a full disk
    with rc_context(STYLE):
        figure = Figure((_WIDTH_INCHES, _MARGIN_INCHES + sum(heights)), layout="constrained")
        *column, strip = figure.subplots(
            len(heights), sharex=True, squeeze=False, height_ratios=heights
        )[:, 0]
        for axes, panel in zip(column, panels, strict=True):
            _draw_panel(axes, panel, history, markers)
        _draw_states(strip, states, history, markers)
        figure.align_ylabels()
        figure.suptitle(_title(history), x=0.01, ha="left", fontsize="x-large", wrap=True)
        _draw_key(figure, history, markers)
        figure.savefig(content, format=Path(path).suffix[1:].lower(), dpi=_DPI)
    with output_file(path) as temporary:
        temporary.write_bytes(content.getvalue())


def _title(history: History) -> str:
    if not history:
        return f"{history.place}: no date passes the filters"
    return f"{history.place}: heat from {history[0].date} to {history[-1].date}"


def _value(observation: Observation, panel: _Panel) -> float | None:
    value = getattr(observation, panel.field)
    return None if value is None or (panel.is_logarithmic and not value) else value * panel.factor


def _draw_panel(axes: Axes, panel: _Panel, history: History, markers: dict) -> None:
    shown = [one for one in history if _value(one, panel) is not None]
    is_hollow = [panel.field == "power_mw" and bool(one.lower_bound) for one in shown]
    _draw_marks(axes, shown, [_value(one, panel) for one in shown], markers, is_hollow)
    axes.set_ylabel(panel.label)
    if panel.is_logarithmic:
        values = np.array([_value(one, panel) for one in shown], float)
        axes.set_yscale("log")
        # Whole powers of ten at both ends, so that there are always two labels.
        low, high = np.log10([values.min() * 0.8, values.max() * 1.2])
        axes.set_ylim(10 ** np.floor(low), 10 ** np.ceil(high))
        axes.yaxis.set_major_locator(LogLocator(numticks=6))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
    else:
        axes.margins(y=0.15)
        axes.locator_params(axis="y", nbins=4)
        if panel.field != "temperature_k":
            axes.set_ylim(bottom=0)


def _draw_states(axes: Axes, states: list[str], history: History, markers: dict) -> None:
    rows = [states.index(one.state) for one in history]
    _draw_marks(axes, history, rows, markers, [False] * len(rows))
    labels = [f"{state} ({rows.count(row)})" for row, state in enumerate(states)]
    axes.set_yticks(range(len(states)), labels)
    axes.set_ylim(len(states) - 0.3, -0.7)
    if history:
        first, last = _days([history[0], history[-1]])
        room = max(_ROOM_DAYS, (last - first).astype(int) // 50)
        axes.set_xlim(first - room, last + room)
    locator = AutoDateLocator(minticks=3, maxticks=10)
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))


def _draw_marks(
    axes: Axes, dates: Sequence[Observation], values: list, markers: dict, is_hollow: list[bool]
) -> None:
    colours = np.array([_COLOURS[one.state] for one in dates])
    faces = np.where(is_hollow, "#ffffff", colours)
    for sensor, marker in markers.items():
        own = np.array([one.sensor == sensor for one in dates], bool)
        if own.any():
            x, y = _days(dates)[own], np.array(values, float)[own]
            axes.scatter(x, y, 22, faces[own], marker=marker, edgecolors=colours[own], zorder=3)
    axes.grid(alpha=GRID_OPACITY)


def _draw_key(figure: Figure, history: History, markers: dict) -> None:
    def key(label: str, marker: str, face: str = _KEY_GREY) -> Line2D:
        return Line2D([], [], ls="", marker=marker, color=_KEY_GREY, mfc=face, label=label)

    keys = [key(sensor or "unknown sensor", marker) for sensor, marker in markers.items()]
    if any(one.lower_bound for one in history):
        keys.append(key("power is a lower bound", "o", "white"))
    if keys:
        figure.legend(
            handles=keys, loc="outside lower center", ncols=min(len(keys), 5), frameon=False
        )


def _days(dates: Sequence[Observation]) -> np.ndarray:
    return np.array([one.date for one in dates], "datetime64[D]")
