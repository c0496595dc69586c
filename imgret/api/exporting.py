"""Writing the files that a verb is asked for. Each writer is loaded only when it is needed."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from imgret.errors import InputError
from imgret.io.paths import PathLike
from imgret.options.kinds import listed
from imgret.options.outputs import ExportOptions, HitFormat, HitOutputs
from imgret.options.shared import Paths
from imgret.options.signatures import verb_on
from imgret.search.results import Results

if TYPE_CHECKING:
    from imgret.monitoring.history import History


@verb_on(ExportOptions)
def export(results: Results, options: ExportOptions) -> None:
    """Write hits to a file, whose ending chooses the format.

    Args:
        results: What a query or a list returned, or a slice of it.
    """
    if not isinstance(results, Results):
        raise InputError(
            "Only the results of a query or a list, or a slice of them, can be exported."
        )
    write_hit_file(results, options.path, options)


def write_hits(results: Results, options: HitOutputs) -> None:
    for path in listed(options.output):
        write_hit_file(results, path, options)


def write_hit_file(results: Results, path: PathLike, how: HitFormat) -> None:
    from imgret.report.exports import write_export

    write_export(results, path, vectors=how.vectors, view=how.view)


def write_records(records: Sequence[Mapping[str, Any]], paths: Paths) -> None:
    from imgret.io.tables import write_csv

    for path in listed(paths):
        write_csv(path, records)


def write_history(series: "History", paths: Paths) -> None:
    for path in listed(paths):
        if Path(path).suffix.lower() == ".csv":
            write_records([observation.to_dict() for observation in series], path)
        else:
            from imgret.report.history_plot import plot_history

            plot_history(series, path)
