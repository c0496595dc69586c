"""Plots, drawn without a screen."""

import datetime
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from imgret.evaluation.measures import RECALL_LEVELS
from imgret.evaluation.scores import SystemResult
from imgret.evaluation.systems import BASELINES, CHANCE, HOT_PIXELS
from imgret.io.files import output_file
from imgret.io.paths import PathLike, check_suffix
from imgret.monitoring.history import Observation

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # names from users are drawn as they are, never as formulas
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    "svg.hashsalt": "imgret",  # fixes the SVG's ids, so that the same plot has the same bytes
}
_GRID_OPACITY = 0.2

_CHART_INCHES = (4.4, 3.3)
# A little above 1, so that a line at 1 is drawn whole.
_SCORE_RANGE = (0, 1.02)
# A rival's name may be a long path, of which the legend shows the end.
_LEGEND_CHARACTERS = 40
_BASELINE_GREY = "#8a919c"
_BASELINE_DASHES = {CHANCE: ":", HOT_PIXELS: "--"}

_HISTORY_WIDTH_INCHES = 10
_HISTORY_MARGIN_INCHES = 0.8
_PANEL_HEIGHT_INCHES = 2.6
_HISTORY_DPI = 130
# The axis of hot area is logarithmic, but linear below this many m², so that 0 can be shown.
_LINEAR_AREA = 1000
# The height of that linear part, in decades.
_LINEAR_DECADES = 0.6
# The colour and the marker of each state.
_STATE_STYLES = {
    "hot": ("#d1432b", "o"),
    "quiet": ("#23689b", "o"),
    "cloudy": ("#9aa1ab", "x"),
    "unknown": ("#8a6d1f", "$?$"),
}


@dataclass(frozen=True)
class _Line:
    name: str
    x: ArrayLike
    y: ArrayLike


@dataclass(frozen=True, kw_only=True)
class _Chart:
    title: str
    x_label: str
    y_label: str
    lines: Sequence[_Line]


def evaluation_plots(systems: Sequence[SystemResult]) -> dict[str, bytes]:
    """The curves of an evaluation's systems, as SVG pictures by title."""
    with_thresholds = [
        system
        for system in systems
        if len(system.curves.thresholds) and system.name not in BASELINES
    ]
    charts = [
        _precision_by_rank(systems),
        _precision_by_threshold(with_thresholds),
        _roc_curve(with_thresholds),
        _scores_by_threshold(systems[0]),
    ]
    with rc_context(_STYLE):
        return {chart.title: _as_svg(chart) for chart in charts}


def _precision_by_rank(systems: Sequence[SystemResult]) -> _Chart:
    return _Chart(
        title="Precision against recall, by rank",
        x_label="recall",
        y_label="interpolated precision",
        lines=[
            _Line(system.name, RECALL_LEVELS, system.curves.interpolated_precision)
            for system in systems
        ],
    )


def _precision_by_threshold(systems: Sequence[SystemResult]) -> _Chart:
    lines = []
    for system in systems:
        swept = system.curves.by_threshold
        lines.append(_Line(system.name, swept.recall, swept.precision))
    return _Chart(
        title="Precision against recall, by threshold",
        x_label="recall",
        y_label="precision (0 for a query with no hit)",
        lines=lines,
    )


def _roc_curve(systems: Sequence[SystemResult]) -> _Chart:
    lines = []
    for system in systems:
        swept = system.curves.by_threshold
        # Each curve starts at the origin, where nothing is taken.
        lines.append(_Line(system.name, [0, *swept.false_positive_rate], [0, *swept.recall]))
    lines.append(_Line(CHANCE, [0, 1], [0, 1]))
    return _Chart(
        title="ROC curve, by threshold",
        x_label="false-positive rate",
        y_label="recall",
        lines=lines,
    )


def _scores_by_threshold(system: SystemResult) -> _Chart:
    thresholds = system.curves.thresholds
    swept = system.curves.by_threshold
    return _Chart(
        title="What each threshold gives",
        x_label="distance threshold",
        y_label="mean over queries",
        lines=[
            _Line("precision", thresholds, swept.precision),
            _Line("recall", thresholds, swept.recall),
            _Line("F", thresholds, swept.f),
        ],
    )


def _as_svg(chart: _Chart) -> bytes:
    figure = Figure(_CHART_INCHES, layout="constrained")
    axes = figure.subplots()
    for line in chart.lines:
        # Matplotlib's legend leaves out a label that starts with an underscore.
        label = line.name[-_LEGEND_CHARACTERS:].lstrip("_")
        if line.name in BASELINES:
            dashes = _BASELINE_DASHES[line.name]
            axes.plot(line.x, line.y, label=label, color=_BASELINE_GREY, linestyle=dashes)
        else:
            axes.plot(line.x, line.y, label=label)
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label, ylim=_SCORE_RANGE, title=chart.title)
    axes.grid(alpha=_GRID_OPACITY)
    if chart.lines:
        axes.legend(frameon=False)
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()


def plot_history(series: Sequence[Observation], path: PathLike) -> None:
    """Plot a place's hot area over time and, if there is one, its distance to an example.

    Args:
        series: The place's history, with at least one date.
        path: A .png, .svg or .pdf file.
    """
    check_suffix(path, (".png", ".svg", ".pdf"))
    panels = [_draw_hot_area]
    if series[0].distance is not None:
        panels.append(_draw_distance)
    height = _HISTORY_MARGIN_INCHES + _PANEL_HEIGHT_INCHES * len(panels)
    with rc_context(_STYLE):
        figure = Figure((_HISTORY_WIDTH_INCHES, height), layout="constrained")
        column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
        for axes, draw in zip(column, panels, strict=True):
            draw(axes, series)
            axes.set_ylim(bottom=0)
            axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))
            axes.grid(alpha=_GRID_OPACITY)
        with output_file(path) as temporary:
            figure.savefig(temporary, dpi=_HISTORY_DPI)


def _draw_hot_area(axes: Axes, series: Sequence[Observation]) -> None:
    for state, (colour, _) in _STATE_STYLES.items():
        own = [observation for observation in series if observation.state == state]
        if state == "unknown" and not own:
            continue
        areas = [observation.hot_area or 0 for observation in own]
        _draw_markers(axes, state, _days(own), areas)
        if own:
            axes.vlines(_days(own), 0, areas, colour, linewidth=0.6, alpha=0.4)
    axes.set_yscale("symlog", linthresh=_LINEAR_AREA, linscale=_LINEAR_DECADES)
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.legend(frameon=False, ncols=len(_STATE_STYLES), loc="lower right", bbox_to_anchor=(1, 1))
    axes.set_ylabel("hot area (m²)")


def _draw_distance(axes: Axes, series: Sequence[Observation]) -> None:
    for state in _STATE_STYLES:
        own = [observation for observation in series if observation.state == state]
        distances = np.array([observation.distance for observation in own], float)
        _draw_markers(axes, state, _days(own), distances)
    axes.set_ylabel("distance to the example")


def _draw_markers(axes: Axes, state: str, days: np.ndarray, values: ArrayLike) -> None:
    colour, marker = _STATE_STYLES[state]
    axes.plot(
        days,
        values,
        marker=marker,
        linestyle="",
        color=colour,
        markersize=5,
        label=f"{state} ({len(days)})",
        clip_on=not len(days),  # unclipped, a marker on the axis is drawn whole
    )


def _days(series: Sequence[Observation]) -> np.ndarray:
    return np.array([datetime.date.fromisoformat(observation.date) for observation in series])
