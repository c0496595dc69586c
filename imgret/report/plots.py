"""The plots of an evaluation, drawn without a screen."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from imgret.evaluation.measures import RECALL_LEVELS
from imgret.evaluation.scores import SystemResult
from imgret.evaluation.systems import BASELINES, CHANCE, HOT_PIXELS

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # names from users are drawn as they are, never as formulas
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    "svg.hashsalt": "imgret",  # fixes the SVG's ids, so that the same plot has the same bytes
}
GRID_OPACITY = 0.2

_CHART_INCHES = (4.4, 3.3)
# A little above 1, so that a line at 1 is drawn whole.
_SCORE_RANGE = (0, 1.02)
# A rival's name may be a long path, of which the legend shows the end.
_LEGEND_CHARACTERS = 40
_BASELINE_GREY = "#8a919c"
_BASELINE_DASHES = {CHANCE: ":", HOT_PIXELS: "--"}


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
    with rc_context(STYLE):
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
    axes.grid(alpha=GRID_OPACITY)
    if chart.lines:
        axes.legend(frameon=False)
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()
