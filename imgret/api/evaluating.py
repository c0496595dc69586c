"""`evaluate`, with the files that it is asked to write."""

from imgret.api.archive import Archive
from imgret.evaluation.result import Evaluation
from imgret.evaluation.run import evaluate_archive, evaluate_run
from imgret.options.evaluate import EvaluateOptions
from imgret.options.kinds import listed
from imgret.options.signatures import verb


@verb(EvaluateOptions)
def evaluate(options: EvaluateOptions) -> Evaluation:
    """Score an archive against annotations, or a TREC run against qrels.

    Returns:
        The scores. Its `missed_gate` is a message if mAP is below `fail_under`, and else None.
    """
    evaluation = _scored(options)
    for path in listed(options.output):
        evaluation.save(path)
    if options.write_run:
        evaluation.write_run(options.write_run)
    if options.write_qrels:
        evaluation.write_qrels(options.write_qrels)
    if options.report:
        from imgret.report.evaluation import write_report

        write_report(evaluation, options.report, note=options.note)
    return evaluation


def _scored(options: EvaluateOptions) -> Evaluation:
    archive = options.archive
    if archive and options.annotations:
        opened = archive if isinstance(archive, Archive) else Archive(archive)
        return evaluate_archive(opened.snapshot(), options.annotations, options)
    assert options.run and options.qrels  # the options allow nothing else
    return evaluate_run(options.run, options.qrels, options)
