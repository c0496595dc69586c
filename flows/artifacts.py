"""The tables that Prefect's UI shows beside a run."""

import re
from collections.abc import Iterable, Sequence

from prefect.artifacts import create_markdown_artifact

from imgret.archive.segment import SegmentRecord
from imgret.evaluation.result import Evaluation
from imgret.ingestion.describing import Failure
from imgret.monitoring.bulletin import Bulletin
from imgret.report.summary import protocol_lines, tables
from imgret.search.results import Results

# An artifact is for a glance. `imgret info` and the exports have everything.
MAX_FAILURES = 100
MAX_HITS = 24


def failed_sources(failed: Sequence[Failure]) -> None:
    rows = [(failure.source, failure.reason) for failure in failed[:MAX_FAILURES]]
    table = _table(["source", "reason"], rows)
    create_markdown_artifact(
        table, "imgret-failed-sources", f"Sources that failed: {len(failed):,}"
    )


def index_recall(segments: Sequence[SegmentRecord]) -> None:
    rows = [
        (number, f"{segment.tiles:,}", segment.search_k, f"{segment.recall:.3f}")
        for number, segment in enumerate(segments, 1)
    ]
    table = _table(["segment", "tiles", "Annoy's search_k", "recall of the ten nearest"], rows)
    least = min((segment.recall for segment in segments), default=1.0)
    create_markdown_artifact(table, "imgret-index-recall", f"Annoy's recall is {least:.3f} or more")


def top_hits(results: Results) -> None:
    examples = "; ".join(f"{one.example}: {one.stands_for}" for one in results.like)
    header = ["rank", "distance", "place", "scene", "date", "hot m²", "lon", "lat", "tile"]
    rows = [
        (
            hit.rank,
            f"{hit.distance:.3f}",
            hit.whereabouts,
            hit.scene,
            hit.date,
            hit.hot_area,
            hit.lon,
            hit.lat,
            hit.tile,
        )
        for hit in results.hits[:MAX_HITS]
    ]
    text = f"Like {_plain(examples)}.\n\n{_table(header, rows)}"
    create_markdown_artifact(text, "imgret-top-hits", f"Hits: {len(results):,}")


def places(bulletin: Bulletin) -> None:
    rows = [(entry.place, entry.state, entry.words) for entry in bulletin.places[:MAX_HITS]]
    text = f"{_plain(bulletin.title)}.\n\n{_table(['place', 'state', 'news'], rows)}"
    create_markdown_artifact(text, "imgret-bulletin", bulletin.summary())


def scores(evaluation: Evaluation) -> None:
    parts = [_plain(" ".join(protocol_lines(evaluation)))]
    for table in tables(evaluation, full=False):
        parts += [f"### {_plain(table.title)}", _table(table.header, table.rows)]
    description = f"mAP {evaluation.mean['map']:.3f}"
    create_markdown_artifact("\n\n".join(parts), "imgret-evaluation", description)


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Iterable[object]) -> str:
        return f"| {' | '.join(_plain('' if cell is None else str(cell)) for cell in cells)} |"

    return "\n".join([line(header), line(["---"] * len(header)), *map(line, rows)])


def _plain(text: str) -> str:
    """Text that Markdown leaves as it is, without the query of any URL: it may be a signature."""
    text = re.sub(r"(/[^\s?]*)\?\S*=[^\s)]*", r"\1", " ".join(text.split()))
    return re.sub(r"([\\`*_\[\]<>|!&#~])", r"\\\1", text)
