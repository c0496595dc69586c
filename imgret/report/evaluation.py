"""The evaluation report: one HTML file that needs nothing else."""

import base64
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from imgret.evaluation.result import Evaluation
from imgret.evaluation.studies import pick_cases
from imgret.io.files import PathLike, output_file
from imgret.pictures.tiles import png, tile_pictures
from imgret.report.plots import evaluation_plots
from imgret.report.summary import protocol_lines, tables
from imgret.search.hits import make_hits


def write_report(evaluation: Evaluation, path: PathLike, *, note: str = "") -> None:
    """`note` stands at the top, for what a reader must know about the data."""
    environment = Environment(loader=PackageLoader("imgret.report", "."), autoescape=True, undefined=StrictUndefined)
    page = environment.get_template("evaluation.html").render(
        note=note,
        protocol=evaluation.protocol,
        lines=protocol_lines(evaluation),
        tables=tables(evaluation, full=True),
        plots={title: _embedded(svg, "svg+xml") for title, svg in evaluation_plots(evaluation.systems).items()},
        **_gallery(evaluation),
    )
    with output_file(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _embedded(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _gallery(evaluation: Evaluation) -> dict[str, Any]:
    if not evaluation.tasks:
        return {"cases": None, "cards": {}}
    cases, snapshot = (
        pick_cases(evaluation.tasks, evaluation.scores, evaluation.options.yardstick),
        evaluation.tasks[0].items.snapshot,
    )
    shown = {*cases.false_alarms, *cases.misses}
    for case in (*cases.typical, *cases.worst):
        shown |= {case.query.row, *(row for row, _, _ in case.hits)} - {None}  # type: ignore[arg-type]
    rows = sorted(shown)
    hits, pictures = make_hits(snapshot, [[row] for row in rows], None), tile_pictures(snapshot, np.array(rows, int))
    cards = {
        row: {"hit": hit, "picture": _embedded(png(picture), "png")}
        for row, hit, picture in zip(rows, hits, pictures, strict=True)
    }
    return {"cases": cases, "cards": cards}
