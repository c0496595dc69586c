"""Plots, drawn without a screen."""

import datetime
import io
from collections.abc import Sequence
from typing import Any

from matplotlib import rc_context
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure

from imgret.evaluation.result import CHANCE, HOT_PIXELS
from imgret.io.files import PathLike, check_outputs, output_file
from imgret.monitoring.history import Observation

# Names from users are drawn as they are, never as formulas.
_STYLE: Any = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    "svg.hashsalt": "imgret",
}
_BASELINES: dict[str, Any] = {
    CHANCE: {"color": "#8a919c", "linestyle": ":"},
    HOT_PIXELS: {"color": "#8a919c", "linestyle": "--"},
}
_STATES = {"hot": ("#d1432b", "o"), "quiet": ("#23689b", "o"), "cloudy": ("#9aa1ab", "x")}


def evaluation_plots(systems: Sequence[dict[str, Any]]) -> dict[str, bytes]:
    """SVG pictures by title."""
    scored = [system for system in systems if system["curves"]["threshold"] and system["name"] not in _BASELINES]
    own = systems[0]["curves"]
    lines = {
        ("Precision against recall, by rank", "recall", "interpolated precision"): [
            (s["name"], s["curves"]["recall_levels"], s["curves"]["interpolated_precision"]) for s in systems
        ],
        ("Precision against recall, by threshold", "recall", "precision (0 for a query with no hit)"): [
            (s["name"], s["curves"]["recall"], s["curves"]["precision"]) for s in scored
        ],
        ("ROC curve, by threshold", "false-positive rate", "recall"): [
            *((s["name"], [0, *s["curves"]["false_positive_rate"]], [0, *s["curves"]["recall"]]) for s in scored),
            (CHANCE, [0, 1], [0, 1]),
        ],
        ("What each threshold gives", "distance threshold", "mean over queries"): [
            (name, own["threshold"], own[name]) for name in ("precision", "recall", "F")
        ],
    }
    pictures = {}
    with rc_context(_STYLE):
        for (title, across, up), series in lines.items():
            figure = Figure((4.4, 3.3), layout="constrained")
            axes = figure.subplots()
            for name, xs, ys in series:
                axes.plot(xs, ys, label=name[-40:].lstrip("_"), **_BASELINES.get(name, {}))
            axes.set(xlabel=across, ylabel=up, ylim=(0, 1.02), title=title)
            axes.grid(alpha=0.2)
            if series:
                axes.legend(frameon=False)
            figure.savefig(buffer := io.BytesIO(), format="svg", metadata={"Date": None})
            pictures[title] = buffer.getvalue()
    return pictures


def plot_history(series: Sequence[Observation], path: PathLike) -> None:
    """Hot area over time and, if there is one, the distance to an example."""
    check_outputs([path], (".png", ".svg", ".pdf"))
    panels = {"hot_area": "hot area (m²)"} | (
        {"distance": "distance to the example"} if series[0].distance is not None else {}
    )
    with rc_context(_STYLE):
        figure = Figure((10, 0.8 + 2.6 * len(panels)), layout="constrained")
        for axes, (field, title) in zip(
            figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0], panels.items(), strict=True
        ):
            for state, (colour, marker) in _STATES.items():
                chosen = [observation for observation in series if observation.state == state]
                days: Any = [datetime.date.fromisoformat(observation.date) for observation in chosen]
                values = [getattr(observation, field) for observation in chosen]
                axes.plot(
                    days,
                    values,
                    marker,
                    color=colour,
                    markersize=5,
                    label=f"{state} ({len(chosen)})",
                    clip_on=not chosen,
                )
                if field == "hot_area" and chosen:
                    axes.vlines(days, 0, values, colour, linewidth=0.6, alpha=0.4)
            if field == "hot_area":
                axes.set_yscale("symlog", linthresh=1000, linscale=0.6)
                axes.yaxis.set_major_formatter("{x:,.0f}")
                axes.legend(frameon=False, ncols=3, loc="lower right", bbox_to_anchor=(1, 1))
            axes.set_ylim(bottom=0)
            axes.set_ylabel(title)
            axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))
            axes.grid(alpha=0.2)
        with output_file(path) as temporary:
            figure.savefig(temporary, dpi=130)
