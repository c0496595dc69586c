"""The evaluation report: one HTML file that needs nothing else."""

import base64
from dataclasses import dataclass

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.evaluation.cases import Shown, pick_cases
from imgret.evaluation.protocol import ArchiveProtocol, RunProtocol
from imgret.evaluation.result import Evaluation
from imgret.heat.wording import pixel_words
from imgret.io.files import output_file
from imgret.io.paths import PathLike
from imgret.pictures.rendering import png
from imgret.pictures.tiles import pictures_of
from imgret.pictures.views import tile_views
from imgret.report.pages import render_page
from imgret.report.plots import evaluation_plots
from imgret.report.summary import protocol_lines, tables
from imgret.search.hits import Hit, make_hits
from imgret.search.lines import Lines
from imgret.search.views import view_of_outline


@dataclass(frozen=True)
class _Card:
    """A tile as the page shows it. The picture is a data URL."""

    hit: Hit
    picture: str


def write_report(evaluation: Evaluation, path: PathLike, *, note: str = "") -> None:
    """Write an evaluation as one HTML file: tables, curves and, for an archive, pictures.

    Args:
        evaluation: What `evaluate` returned.
        path: The file to write.
        note: Text for the top of the page, such as what a reader must know about the data.

    Raises:
        InputError: The file cannot be written.
    """
    cases = None
    cards = {}
    if evaluation.system:
        cases = pick_cases(
            evaluation.topics, evaluation.scores, evaluation.system, evaluation.distance
        )
        cards = _cards(evaluation.topics[0].items.snapshot, cases.all_shown())
    plots = evaluation_plots(evaluation.system_results)
    page = render_page(
        "evaluation.html",
        subtitle=_subtitle(evaluation.setup),
        note=note,
        pixel_words=pixel_words,
        lines=protocol_lines(evaluation),
        tables=tables(evaluation, full=True),
        plots={title: _data_url(svg, "image/svg+xml") for title, svg in plots.items()},
        cases=cases,
        cards=cards,
    )
    with output_file(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _subtitle(protocol: ArchiveProtocol | RunProtocol) -> str:
    if isinstance(protocol, RunProtocol):
        return f"{protocol.run} against {protocol.annotations}"
    version = f"; metric version {protocol.metric_version}" if protocol.metric_version else ""
    return f"{protocol.archive} against {protocol.annotations}{version}"


def _cards(snapshot: Snapshot, all_shown: list[Shown]) -> dict[Shown, _Card]:
    rows = np.array([shown.row for shown in all_shown], int)
    hits = make_hits(snapshot, Lines.of_tiles(snapshot, rows), None)
    views = [
        view_of_outline(view.scene, shown.outline) if shown.outline else view
        for shown, view in zip(all_shown, tile_views(snapshot, rows), strict=True)
    ]
    return {
        shown: _Card(hit, _data_url(png(picture), "image/png"))
        for shown, hit, picture in zip(all_shown, hits, pictures_of(snapshot, views), strict=True)
    }


def _data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
