"""`evaluate`, with the files that it is asked to write."""

import os
from collections.abc import Sequence
from typing import Any

from imgret.api.archive import Archive
from imgret.evaluation import run
from imgret.evaluation.result import Evaluation
from imgret.io.files import PathLike, check_outputs


def evaluate(
    archive: PathLike | Archive | None = None, annotations: PathLike | None = None, *,
    report: PathLike | None = None, note: str = "", output: PathLike | Sequence[PathLike] = (),
    write_run: PathLike | None = None, write_qrels: PathLike | None = None, **options: Any,
) -> Evaluation:  # fmt: skip
    """Score an archive against annotations, or a `run` against `qrels`. `options` are those of `EvaluateOptions`."""
    outputs = [output] if isinstance(output, str | os.PathLike) else list(output)
    inputs = [annotations, *(options.get(name) for name in ("run", "qrels", "queries")), *options.get("compare", ())]
    check_outputs(outputs, (".json", ".csv"), inputs)
    check_outputs(filter(None, (report, write_run, write_qrels)), (), inputs)
    evaluation = run.evaluate(archive, annotations, **options)
    for path in outputs:
        evaluation.save(path)
    if write_run:
        evaluation.write_run(write_run)
    if write_qrels:
        evaluation.write_qrels(write_qrels)
    if report:
        from imgret.report.evaluation import write_report

        write_report(evaluation, report, note=note)
    return evaluation
